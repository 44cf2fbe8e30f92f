"""Regressors share their work as classifiers do, and give scikit-learn's scores."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from sklearn import ensemble, model_selection
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_pinball_loss, mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

import foldwise
from foldwise.families.svm import SVMRegressor
from foldwise.families.trees import ForestRegressor

pytestmark = pytest.mark.filterwarnings("ignore")

X, y = make_friedman1(90, 6, noise=1, random_state=0)
TREES = {"n_estimators": [2, 5, 1]}
MODELS = {  # the estimator, its grid, and how far a score may differ
    "svr": (SVR(), {"C": [0.1, 10], "epsilon": [0.1, 1], "kernel": ["rbf", "linear", "poly"]}, 2e-3),
    "knn": (KNeighborsRegressor(), {"n_neighbors": [1, 6], "weights": ["uniform", "distance"]}, 1e-6),
    "ridge": (Ridge(), {"alpha": [0.01, 10], "fit_intercept": [True, False]}, 1e-6),
    "forest": (ensemble.RandomForestRegressor(random_state=0), TREES, 0),
    "extra": (ensemble.ExtraTreesRegressor(random_state=0), TREES, 0),
    "gradient": (ensemble.GradientBoostingRegressor(subsample=0.7, random_state=0), TREES, 0),
    "ada": (ensemble.AdaBoostRegressor(random_state=0), TREES, 0),
    "histogram": (ensemble.HistGradientBoostingRegressor(min_samples_leaf=4, random_state=0), {"max_iter": [2, 5]}, 0),
    "lightgbm": (LGBMRegressor(min_child_samples=4, n_jobs=1, verbose=-1), TREES, 0),
    "own svm": (SVMRegressor(n_jobs=1), {"C": [0.1, 10]}, 2e-3),
    "own forest": (ForestRegressor(random_state=0, n_jobs=1), TREES, 1e-6),
}
SCORINGS = [
    None,
    "neg_mean_squared_error",
    ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"],
    ["r2", "explained_variance"],
    make_scorer(mean_squared_error),
    make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False),
]
TARGETS = [np.asarray, list, pd.Series, lambda y: np.rint(y).astype(int)]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a busy machine, OpenMP's threads spend far longer waiting for each other than these fits take."""
    with threadpool_limits(1):
        yield


def searched(estimator, grid, X, y, tolerance, **options):
    """The paths taken, once the results are seen to agree."""
    ours, theirs = (
        library.GridSearchCV(estimator, grid, **{"cv": 3, "refit": False} | options).fit(X, y)
        for library in (foldwise, model_selection)
    )
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key in (key for key in theirs.cv_results_ if key.startswith(("mean_test", "mean_train"))):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], rtol=tolerance, atol=tolerance)
    return {leg.path for leg in ours.route}


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=4, phases=[Phase.generate])
@given(st.integers(0, 999), st.sampled_from(SCORINGS), st.sampled_from(TARGETS), st.booleans(), st.booleans())
def test_a_search_shares_work_and_gives_the_same_results(name, seed, scoring, form, piped, train_scores):
    (estimator, grid, tolerance), (X, y) = MODELS[name], make_friedman1(80, 6, noise=1, random_state=seed)
    if piped:
        estimator = Pipeline([("scale", StandardScaler()), ("last", estimator)])
        grid = {f"last__{name}": values for name, values in grid.items()}
    paths = searched(estimator, grid, X - 0.5, form(y), tolerance, scoring=scoring, return_train_score=train_scores)
    assert "scikit-learn" not in paths


@settings(max_examples=20, phases=[Phase.generate])
@given(st.integers(0, 999), st.sampled_from([1e-9, 1e-3, 0.03, 1, 1e3, 1e9]), st.sampled_from([0, 1e6]), st.booleans())
def test_svr_scores_the_same_in_any_unit_of_the_target(seed, unit, level, skewed):
    X, y = make_friedman1(90, 6, noise=1, random_state=seed)
    y = np.exp(y / 5) if skewed else y
    searched(SVR(), {"C": [0.01, 1, 100], "epsilon": [0.1 * unit, 0.1]}, X, level + unit * y, 2e-3)


@pytest.mark.parametrize("name", ["knn", "ridge", "svr"])
def test_leaving_one_out_where_r2_has_no_value(name):
    estimator, grid, tolerance = MODELS[name]
    options = {"cv": model_selection.LeaveOneOut(), "scoring": ["r2", "neg_mean_absolute_error"]}
    grid = dict([next(iter(grid.items()))])
    assert "scikit-learn" not in searched(estimator, grid, X[:12], y[:12], tolerance, **options)


@pytest.mark.parametrize("name", ["knn", "ridge", "svr"])
def test_a_constant_target(name):
    searched(MODELS[name][0], {}, X, np.full(len(y), 2.0), 0)


@pytest.mark.parametrize(
    ("estimator", "rows", "target"),
    [
        (Ridge(), sp.csr_matrix(X), y),
        (Ridge(), X.astype(np.float32), y),
        (Ridge(), X, np.column_stack([y, -y])),
        (Ridge(), X, y[:, np.newaxis]),
        (Ridge(), X, y > 14),
        (Ridge(positive=True), X, y),
        (SVR(kernel="sigmoid"), X, y),
        (SVR(), X, y / 1e3),
    ],
)
def test_what_is_handed_over(estimator, rows, target):
    assert searched(estimator, {}, rows, target, 0) == {"scikit-learn"}


def test_a_grid_may_swap_in_a_step_for_the_other_task():
    pipeline, grid = Pipeline([("scale", StandardScaler()), ("last", Ridge())]), {"last": [Ridge(), SVC()]}
    assert searched(pipeline, grid, X, (y > 14) * 1, 1e-6) == {"ridge sweep", "scikit-learn"}


def test_the_functions_give_the_same_results():
    for function, options in {
        "cross_val_score": {},
        "validation_curve": {"param_name": "alpha", "param_range": [0.1, 10]},
        "learning_curve": {"train_sizes": [0.02, 0.5, 1.0]},
    }.items():
        ours, theirs = (getattr(each, function)(Ridge(), X, y, **options) for each in (foldwise, model_selection))
        for got, expected in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-6, strict=True)
