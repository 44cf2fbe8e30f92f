import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

import foldwise
from foldwise.cli import run

QUICK = {"models": "ridge,boosting,ensemble", "repeats": 1, "jobs": 1}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc")).assign(kind=rng.choice(list("pq"), rows))
    return X, 500 + 100 * (X.a + np.abs(X.b) + (X.kind == "p") + 0.5 * rng.normal(size=rows)).to_numpy()


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return foldwise.compare(*table(600), **QUICK, out=tmp_path_factory.mktemp("run"))


def test_a_continuous_target_needs_no_option(result):
    summary, held_out = result.summary(), result.predictions
    assert (summary["task"], summary["metric"], summary["winner"]["model"]) == ("regression", "r2", "ensemble")
    expected = {
        "r2": metrics.r2_score(held_out.truth, held_out.ensemble),
        "neg_root_mean_squared_error": -metrics.root_mean_squared_error(held_out.truth, held_out.ensemble),
        "neg_mean_absolute_error": -metrics.mean_absolute_error(held_out.truth, held_out.ensemble),
    }
    assert {name: each["score"] for name, each in summary["winner"]["metrics"].items()} == pytest.approx(expected)
    assert summary["winner"]["low"] < result.best_estimator_.score(*table(5000, seed=1)) < summary["winner"]["high"]


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_prediction_intervals_cover_new_rows(result, coverage):
    X, y = table(5000, seed=1)
    lows, highs = result.best_estimator_.predict_interval(X, coverage=coverage).T
    assert np.mean((lows <= y) & (y <= highs)) == pytest.approx(coverage, abs=0.05)


def test_the_model_is_stored_pickled_and_fitted_again(result, tmp_path):
    (X, y), model = table(600), result.best_estimator_
    for same in (foldwise.load(result.folder).best_estimator_, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(same.predict_interval(X), model.predict_interval(X))
    np.testing.assert_allclose(clone(model).fit(X, y).predict(X), model.predict(X))
    X.to_csv(tmp_path / "rows.csv", index=False)
    assert run(["predict", str(result.folder), str(tmp_path / "rows.csv"), "--out", str(tmp_path / "out.csv")]) == 0
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["prediction", "low", "high"]
    np.testing.assert_allclose(written.prediction, model.predict(X), rtol=1e-5)


def test_a_users_regressor_scores_as_in_scikit_learns_nested_loop():
    (X, y), folds, grid = table(200), KFold(5, shuffle=True, random_state=0), {"alpha": [1.0]}
    X = X[list("abc")]
    ours = foldwise.compare(X, y, models=[(Ridge(), grid)], cv=folds, jobs=1).summary()["winner"]["score"]
    assert ours == pytest.approx(metrics.r2_score(y, cross_val_predict(GridSearchCV(Ridge(), grid), X, y, cv=folds)))


def test_a_skewed_target_is_learned_on_a_log_scale_and_scored_on_its_own():
    X, _ = table(400)
    y = np.exp(X.a + 0.1 * np.random.default_rng(1).normal(size=400)).to_numpy()
    tuned = foldwise.tune(X, y, model="ridge", repeats=1, jobs=1)
    assert tuned.best_params_["log_target"] and tuned.nested_score > 0.95
    assert tuned.best_estimator_.predict(X.assign(a=1e6)).max() <= 1.25 * y.max() + 1e-9


def test_noise_scores_no_better_than_the_mean():
    rng = np.random.default_rng(0)
    studies = (foldwise.compare(rng.normal(size=(100, 20)), rng.normal(size=100), **QUICK) for _ in range(4))
    assert np.mean([each.summary()["winner"]["score"] for each in studies]) <= 0.01


def test_a_curve_follows_a_regression():
    scores = foldwise.curve(*table(600), models="ridge", sizes=[12, 400], jobs=1).table.score
    assert scores[0] < scores[1] > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "lda"}, "--task classification"),
        ({"cost": {1: 5}}, "holds numbers"),
        ({"metric": "auc"}, "no metric"),
    ],
)
def test_what_is_for_classes_is_refused(options, message):
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.compare(*table(100), **options)
