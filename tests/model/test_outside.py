import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.stats import loguniform
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import foldwise

RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=200), "colour": RNG.choice(["red", "green", "blue"], 200)})
Y = np.where((X["size"] > 0) ^ (X.colour == "red"), "yes", "no")
QUICK = {"repeats": 1, "jobs": 1}


def test_an_estimator_that_cannot_take_words_gets_the_encoding():
    result = foldwise.compare(X, Y, models=[RandomForestClassifier(10)], **QUICK)
    assert result.summary()["winner"]["score"] > 0.9
    assert result.best_estimator_.score(X, Y) > 0.95


def test_a_pipeline_gets_the_rows_raw():
    with pytest.raises(foldwise.NothingRan, match="could not convert"):
        foldwise.compare(X, Y, models=[make_pipeline(LogisticRegression())], **QUICK)


def test_xgboost_takes_word_labels():
    xgboost = pytest.importorskip("xgboost")
    result = foldwise.compare(X, Y, models=[xgboost.XGBClassifier(n_estimators=10, n_jobs=1)], **QUICK)
    assert result.best_estimator_.score(X, Y) > 0.9


def test_a_grid_may_name_a_parameter_that_the_estimator_does_not_list():
    model = LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
    tuned = foldwise.tune(X[["size"]], X["size"] > 0.6, model=model, grid={"max_bin": [2, 63]}, **QUICK)
    assert tuned.best_params_ == {"max_bin": 63}


@pytest.mark.parametrize("values", [loguniform(1e-3, 10), list(np.geomspace(1e-3, 10, 30))])
def test_trials_sample_a_grid_by_the_seed(values):
    def tried(seed):
        return foldwise.tune(X, Y, model="logistic", grid={"C": values}, trials=4, seed=seed, **QUICK).table.C.tolist()

    assert len(tried(0)) == 4 and tried(0) == tried(0) != tried(1)


@pytest.mark.parametrize("model", ["logistic", LogisticRegression()])
@pytest.mark.parametrize("labels", [(1, 2), (2, 1), ("b", "a"), (True, False), (0.0, -1.0)])
def test_a_class_weight_means_the_label_that_it_names(model, labels):
    y = np.where(np.arange(200) % 2, *labels)
    grid = {"class_weight": [{labels[0]: 50}]}
    tuned = foldwise.tune(X[["size"]], y, model=model, grid=grid, **QUICK)
    assert (tuned.predictions.iloc[:, -1] == labels[0]).all()
