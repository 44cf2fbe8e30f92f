"""However the cells are scaled, kernels and distances are worked out properly, or left to scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import model_selection
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

import foldwise
from foldwise.solvers.kdtree import Tree
from foldwise.solvers.neighbours import Index
from foldwise.workers import Workers

ROWS, TRAINED = 120, 90
HARMS = ["one cell", "a new row's cell", "sentinel", "offset", "one offset", "clusters", "huge", "tiny", "one column"]
each_harm = pytest.mark.parametrize("harm", HARMS)
drawn = {
    "seed": st.integers(0, 999),
    "columns": st.sampled_from([3, 20, 70]),
    "size": st.sampled_from([1e2, 1e4, 1e6, 1e9, 1e11, 1e15, 1e22, 1e45, 1e120]),
    "form": st.sampled_from([np.asarray, sp.csr_matrix]),
}
few = settings(max_examples=8, phases=[Phase.generate])


def table(harm, seed, columns, size):
    """The first column holds the answer."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROWS, columns)) / np.sqrt(columns)
    y = (X[:, 0] > 0.2 / np.sqrt(columns)).astype(int)
    X[:, 0] *= np.sqrt(columns)
    match harm:
        case "one cell":
            X[1, 1] = size
        case "a new row's cell":
            X[-1, 1] = -size
        case "sentinel":
            X[rng.random(ROWS) < 0.1, 1] = size
        case "offset":
            X += min(size, 1e12)  # beyond which the cells themselves lose the answer
        case "one offset":
            X[:, 1] += size
        case "clusters":
            X[:, 1] += size * rng.integers(-1, 2, ROWS)
        case "huge":
            X *= size
        case "tiny":
            X /= size
        case "one column":
            X[:, 1] *= size
    return X, y


def gamma_for(harm, size):
    return {"huge": 1 / size**2, "tiny": size**2}.get(harm, 1.0)


@each_harm
@few
@given(**drawn, by_scale=st.booleans())
def test_a_gaussian_machine_is_that_of_the_exact_kernel(harm, seed, columns, size, form, by_scale):
    X, y = table(harm, seed, columns, size)
    gamma = 1 / (columns * X[:TRAINED].var()) if by_scale else gamma_for(harm, size)
    K = np.exp(-gamma * cdist(X, X[:TRAINED], "sqeuclidean"))
    exact = SVC(kernel="precomputed", tol=1e-6).fit(K[:TRAINED], y[:TRAINED]).decision_function(K)
    ours = foldwise.SVMClassifier(gamma="scale" if by_scale else gamma, tol=1e-6, n_jobs=1)
    np.testing.assert_allclose(ours.fit(form(X[:TRAINED]), y[:TRAINED]).decision_function(form(X)), exact, atol=2e-3)


@pytest.mark.parametrize("harm", ["offset", "one offset"])
@few
@given(**drawn)
def test_a_linear_machine_is_the_same_from_any_origin(harm, seed, columns, size, form):
    X, y = table(harm, seed, columns, size)
    exact = SVC(kernel="linear", tol=1e-6).fit(X - X[0], y).decision_function(X - X[0])
    ours = foldwise.SVMClassifier(kernel="linear", tol=1e-6, n_jobs=1)
    np.testing.assert_allclose(ours.fit(form(X), y).decision_function(form(X)), exact, atol=2e-3)
    swept = foldwise.cross_val_score(ours, form(X), y, cv=2)
    np.testing.assert_allclose(swept, model_selection.cross_val_score(ours, form(X), y, cv=2))


@pytest.mark.parametrize("harm", ["huge", "tiny"])
@few
@given(**drawn)
def test_a_polynomial_machine_is_the_same_at_any_scale(harm, seed, columns, size, form):
    (X, y), (plain, _) = table(harm, seed, columns, size), table(harm, seed, columns, 1)
    exact = SVC(kernel="poly", coef0=1, tol=1e-6).fit(plain, y).decision_function(plain)
    ours = foldwise.SVMClassifier(kernel="poly", coef0=1, tol=1e-6, n_jobs=1).fit(form(X), y)
    np.testing.assert_allclose(ours.decision_function(form(X)), exact, atol=5e-3)


@each_harm
@few
@given(**drawn)
def test_neighbours_are_exact(harm, seed, columns, size, form):
    X, _ = table(harm, seed, columns, size)
    exact = cdist(X, X[:TRAINED], "sqeuclidean")
    nearest = np.sort(exact)[:, :5]
    for index in (Index.over(form(X[:TRAINED])), Tree.over(X[:TRAINED])):
        found, distances = index.search(form(X), 5, Workers())
        np.testing.assert_allclose(np.take_along_axis(exact, found, 1), nearest, rtol=1e-6)
        np.testing.assert_allclose(distances, nearest, rtol=1e-3)


ESTIMATORS = [
    KNeighborsClassifier(weights="distance"),
    SVC(),
    SVC(gamma="auto"),
    SVC(gamma=1, C=100),
    # Far from the origin, libsvm would not end.
    SVC(kernel="linear", max_iter=1_000_000),
    SVC(kernel="poly", coef0=1, max_iter=1_000_000),
]


@pytest.mark.filterwarnings("ignore")
@each_harm
@few
@given(**drawn, estimator=st.sampled_from(ESTIMATORS), scoring=st.sampled_from(["accuracy", "roc_auc"]))
def test_a_drop_in_scores_as_scikit_learn_does(harm, seed, columns, size, form, estimator, scoring):
    X, y = table(harm, seed, columns, size)

    def score(library):
        try:
            return library.cross_val_score(estimator, form(X), y, cv=3, scoring=scoring).mean()
        except ValueError:  # every fit failed
            return np.nan

    np.testing.assert_allclose(score(foldwise), score(model_selection), atol=1.01 / ROWS)


REGRESSORS = [KNeighborsRegressor(weights="distance"), SVR(), SVR(gamma=1, C=10), Ridge()]


@pytest.mark.filterwarnings("ignore")
@each_harm
@few
@given(**drawn, estimator=st.sampled_from(REGRESSORS))
def test_so_does_one_with_a_regressor(harm, seed, columns, size, form, estimator):
    (X, _), (plain, _) = table(harm, seed, columns, size), table("none", seed, columns, size)
    y = plain[:, 0] + np.sin(3 * plain[:, 2])

    def score(library):
        try:
            return library.cross_val_score(estimator, form(X), y, cv=3).mean()
        except ValueError:
            return np.nan

    np.testing.assert_allclose(score(foldwise), score(model_selection), atol=2e-3, rtol=2e-3)
