"""Drawn estimators, pipelines, grids, splitters, scorers and data give scikit-learn's results."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn import ensemble, model_selection
from sklearn.datasets import make_classification
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC

import foldwise

pytestmark = pytest.mark.filterwarnings("ignore")

WEIGHTS = {"class_weight": [None, "balanced", {"a": 3}]}
SVMS = {"C": [0.3, 1, 30], "gamma": ["scale", "auto", 0.2], "kernel": ["rbf", "poly", "linear"], **WEIGHTS}
FOREST = {"max_depth": [2, None], "min_samples_split": [2, 10], **WEIGHTS}


@dataclass
class Model:
    estimator: object
    values: dict
    count: str | None = None  # a parameter that every grid varies, so that there is something to share
    exact: bool = True
    sparse: bool = True


MODELS = {
    "svc": Model(SVC(), SVMS, exact=False),
    "knn": Model(KNeighborsClassifier(), {"n_neighbors": [1, 4, 9], "weights": ["uniform", "distance"]}),
    "ridge": Model(
        RidgeClassifier(), {"alpha": [0.01, 1, 100], "fit_intercept": [True, False], **WEIGHTS}, sparse=False
    ),
    "logistic": Model(LogisticRegression(max_iter=8), WEIGHTS, "alpha"),
    "forest": Model(ensemble.RandomForestClassifier(random_state=0), FOREST, "n_estimators"),
    "extra": Model(ensemble.ExtraTreesClassifier(random_state=np.random.RandomState(1)), FOREST, "n_estimators"),
    "gradient": Model(ensemble.GradientBoostingClassifier(random_state=0), {"subsample": [0.6, 1.0]}, "n_estimators"),
    "ada": Model(ensemble.AdaBoostClassifier(random_state=0), {"learning_rate": [0.5, 1.0]}, "n_estimators"),
    "histogram": Model(
        ensemble.HistGradientBoostingClassifier(min_samples_leaf=4, n_iter_no_change=1, random_state=0),
        {"early_stopping": [False, True]},
        "max_iter",
        sparse=False,
    ),
    "lightgbm": Model(
        LGBMClassifier(min_child_samples=4, subsample_freq=1, random_state=0, n_jobs=1, verbose=-1),
        {"subsample": [0.7, 1.0], **WEIGHTS},
        "n_estimators",
    ),
    "own svm": Model(foldwise.SVMClassifier(n_jobs=1), SVMS, exact=False),
    "own logistic": Model(foldwise.LogisticClassifier(), {"C": [0.01, 1, 100], **WEIGHTS}, exact=False),
    "own forest": Model(foldwise.ForestClassifier(random_state=0, n_jobs=1), FOREST, "n_estimators", sparse=False),
}
SPLITTERS = [
    3,
    model_selection.KFold(2, shuffle=True, random_state=0),
    model_selection.ShuffleSplit(2, train_size=0.5, test_size=0.3, random_state=0),
    model_selection.GroupKFold(2),
    model_selection.TimeSeriesSplit(2),
]
SCORINGS = [
    "balanced_accuracy",
    "f1_macro",
    "neg_log_loss",
    "roc_auc",
    "roc_auc_ovr",
    make_scorer(fbeta_score, beta=2, average="weighted"),
    ["accuracy", "matthews_corrcoef"],
]


@st.composite
def tables(draw, sparse):
    classes, seed = draw(st.integers(2, 3)), draw(st.integers(0, 999))
    rows, columns = draw(st.integers(70, 110)), draw(st.sampled_from([6, 70]))
    X, y = make_classification(
        rows, columns, n_informative=4, n_classes=classes, weights=[0.45, 0.3][: classes - 1], random_state=seed
    )
    wrap = draw(st.sampled_from([np.asarray, pd.DataFrame, sp.csr_array][: 2 + sparse]))
    return wrap(X), draw(st.sampled_from([np.asarray, list, pd.Series]))(np.array(list("cab"))[y])


@st.composite
def searches(draw, model):
    some = {
        name: st.lists(st.sampled_from(each), min_size=1, max_size=2, unique_by=repr)
        for name, each in model.values.items()
    }
    grid = {name: draw(some[name]) for name in draw(st.lists(st.sampled_from(list(some)), max_size=2, unique=True))}
    grid |= {model.count: [2, 5, 1]} if model.count else {}
    if isinstance(model.estimator, LogisticRegression) or draw(st.booleans()):
        steps = [("scale", StandardScaler(with_mean=False)), ("svd", TruncatedSVD(3, random_state=0))]
        earlier = draw(st.sampled_from([{}, {"svd__n_components": [2, 4]}, {"scale": [MaxAbsScaler(), "passthrough"]}]))
        return Pipeline([*steps, ("last", model.estimator)]), {f"last__{n}": v for n, v in grid.items()} | earlier
    return model.estimator, grid


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=5, phases=[Phase.generate])
@given(data=st.data())
def test_a_search_gives_the_same_results(name, data):
    model = MODELS[name]
    (X, y), (estimator, grid) = data.draw(tables(model.sparse)), data.draw(searches(model))
    options = {
        "cv": data.draw(st.sampled_from(SPLITTERS)),
        "scoring": data.draw(st.sampled_from([None, *SCORINGS] if model.exact else [None, "accuracy"])),
        "return_train_score": data.draw(st.booleans()),
        "refit": False,
    }
    ours, theirs = (
        library.GridSearchCV(estimator, grid, **options).fit(X, y, groups=np.arange(len(y)) % 7)
        for library in (foldwise, model_selection)
    )
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    assert all(leg.why is None or "scoring raised" in leg.why or "rounding" in leg.why for leg in ours.route), (
        ours.route
    )
    for key, expected in theirs.cv_results_.items():
        if not model.exact and key.startswith("mean_t"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, atol=one_row(options["cv"], X, y))
        elif model.exact and key.startswith(("split", "mean_t", "std_t")):
            np.testing.assert_allclose(
                ours.cv_results_[key], expected, atol=1e-6 if name in ("ridge", "knn") else 0, rtol=1e-12
            )


def one_row(cv, X, y):
    """The most that one row's label can move a mean accuracy."""
    splits = list(model_selection.check_cv(cv, y, classifier=True).split(X, y, np.arange(len(y)) % 7))
    return 1 / min(len(rows) for split in splits for rows in split) / len(splits) + 1e-12


@given(data=st.data(), name=st.sampled_from(["knn", "ridge"]), cv=st.sampled_from(SPLITTERS), shuffle=st.booleans())
@settings(max_examples=8)
def test_the_functions_give_the_same_results(data, name, cv, shuffle):
    model, (X, y) = MODELS[name], data.draw(tables(sparse=False))
    parameter, values = next(iter(model.values.items()))
    common = {"groups": np.arange(len(y)) % 7, "cv": cv, "scoring": data.draw(st.sampled_from([None, *SCORINGS[:-1]]))}
    for function, options in {
        "cross_val_score": {},
        "validation_curve": {"param_name": parameter, "param_range": values},
        "learning_curve": {"train_sizes": [0.1, 0.6, 1.0], "shuffle": shuffle, "random_state": 0},
    }.items():
        ours, theirs = (
            getattr(m, function)(model.estimator, X, y, **common, **options) for m in (foldwise, model_selection)
        )
        for got, expected in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-6, strict=True)
