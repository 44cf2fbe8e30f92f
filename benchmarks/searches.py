"""The drop-ins beside scikit-learn: five folds (stratified for classes), the search alone, same cores and grid."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.base import is_regressor
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import foldwise
from benchmarks.harness import DATA, JOBS, Row, timed
from foldwise.data.load import load

FOLDS = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
PLAIN_FOLDS = model_selection.KFold(5, shuffle=True, random_state=0)
COSTS = [0.1, 1, 10, 100, 1000]
MNIST_GRID = {"C": COSTS, "gamma": [0.001, 0.003, 0.01, 0.03, 0.1]}
KNN_GRID = {"n_neighbors": [1, 3, 5, 7, 11, 15, 21, 31], "weights": ["uniform", "distance"]}
RIDGE_GRID = {"alpha": np.logspace(-3, 3, 13)}
SOLVER_TOLERANCE = 0.002  # in a cell's mean accuracy or R²


def mnist(rows, part="train"):
    data = load(DATA / "mnist" / f"{part}-images-idx3-ubyte.gz", None)
    return np.asarray(data.raw[:rows], float) / 255, data.y[:rows]


def table(name, target, rows=None):
    frame = pd.read_csv(DATA / "tables" / name, nrows=rows)
    X = pd.get_dummies(frame.drop(columns=target)).to_numpy(float)
    return np.ascontiguousarray(X), np.unique(frame[target], return_inverse=True)[1]


def regression_tables(rows=5000):
    """By name, with the columns and the target standardised."""
    for name in ("diamonds", "bike_sharing"):
        frame = pd.read_csv(DATA / "suite" / f"{name}.csv.gz", nrows=rows)
        X = pd.get_dummies(frame.drop(columns="target")).to_numpy(float)
        yield f"{name} {rows:,}", (np.ascontiguousarray(scale(X)), scale(frame["target"].to_numpy(float)))


def standardised(X, y):
    return scale(X), y


def means(library, estimator, grid, X, y):
    folds = PLAIN_FOLDS if is_regressor(estimator) else FOLDS
    search = library.GridSearchCV(estimator, grid, cv=folds, n_jobs=JOBS, refit=False, error_score="raise")
    return search.fit(X, y).cv_results_["mean_test_score"]


def timed_search(library, estimator, grid, X, y):
    """Each setting's mean score and the time, after a small search has started the workers and compiled."""
    if is_regressor(estimator):
        few = np.arange(100)
    else:
        few = np.concatenate([np.flatnonzero(y == label)[:25] for label in np.unique(y)])
    means(library, estimator, grid, X[few], y[few])
    return timed(lambda: means(library, estimator, grid, X, y))


def row(name, peer, theirs, ours, target, tolerance):
    gap = np.abs(theirs[0] - ours[0]).max()
    agreement = f"{len(ours[0])} mean scores differ by at most {gap:.2g}; {tolerance:.2g} is allowed"
    return Row(name, peer, theirs[1], ours[1], target, agreement, bool(gap <= tolerance))


def against_scikit_learn(name, estimator, grid, data, target, tolerance=SOLVER_TOLERANCE, *, peer=None, peer_grid=None):
    peer = estimator if peer is None else peer
    theirs = timed_search(model_selection, peer, peer_grid or grid, *data)
    ours = timed_search(foldwise, estimator, grid, *data)
    return row(name, f"scikit-learn's {type(peer).__name__}", theirs, ours, target, tolerance)


def precomputed(X, y):
    """What a careful scikit-learn user can do by hand: one distance matrix, and one kernel for each gamma."""
    distances = euclidean_distances(X, squared=True)
    kernels = (np.exp(-gamma * distances) for gamma in MNIST_GRID["gamma"])
    return np.transpose(
        [means(model_selection, SVC(kernel="precomputed"), {"C": COSTS}, K, y) for K in kernels]
    ).ravel()


def svm_mnist():
    data = mnist(3000)
    ours = timed_search(foldwise, SVC(), MNIST_GRID, *data)
    peers = {
        "scikit-learn's SVC": (timed_search(model_selection, SVC(), MNIST_GRID, *data), 80),
        "scikit-learn with precomputed kernels": (timed(lambda: precomputed(*data)), None),
    }
    if find_spec("sklearnex"):
        intel = import_module("sklearnex.svm").SVC()
        peers["scikit-learn-intelex"] = timed_search(model_selection, intel, MNIST_GRID, *data), None
    name = "RBF SVM, MNIST 3,000"
    return [row(name, peer, theirs, ours, target, SOLVER_TOLERANCE) for peer, (theirs, target) in peers.items()]


def svm_breast_cancer():
    tens, data = np.logspace(-3, 2, 6), standardised(*load_breast_cancer(return_X_y=True))
    return against_scikit_learn("RBF SVM, breast cancer", SVC(), {"C": tens, "gamma": tens}, data, 30)


def rbf_grid(X, costs=COSTS):
    return {"C": costs, "gamma": [multiple / X.shape[1] for multiple in (0.1, 0.3, 1, 3, 10)]}


def svm_on_table(name, X, y, target):
    return against_scikit_learn(f"RBF SVM, {name}", SVC(), rbf_grid(X), standardised(X, y), target)


def svm_letter():
    return svm_on_table("letter 5,000", *table("letter.csv", "lettr", 5000), 20)


def svm_spambase():
    return svm_on_table("spambase", *table("spambase.csv", "type"), 15)


def svm_noisy():
    X, y = make_classification(5000, 8, n_informative=5, n_redundant=0, flip_y=0.2, random_state=0)
    return svm_on_table("5,000 noisy rows of 8 columns", X, y, 8)


def svr():
    for name, (X, y) in regression_tables():
        yield against_scikit_learn(f"RBF SVR, {name}", SVR(), rbf_grid(X, [0.01, 0.1, 1, 10, 100]), (X, y), 15)


def knn_regression():
    """Whole-numbered columns put rows at equal distances, of which each library takes its own."""
    for name, data in regression_tables():
        yield against_scikit_learn(f"KNeighborsRegressor, {name}", KNeighborsRegressor(), KNN_GRID, data, 15)


def ridge_regression():
    for name, data in regression_tables():
        yield against_scikit_learn(f"Ridge, {name}", Ridge(), RIDGE_GRID, data, 15, 1e-6)


def knn():
    return against_scikit_learn("kNN, MNIST 2,000", KNeighborsClassifier(), KNN_GRID, mnist(2000), 30, 1e-12)


def ridge():
    data = table("spambase.csv", "type")
    return against_scikit_learn("Ridge, spambase", RidgeClassifier(), RIDGE_GRID, data, 20, 1e-6)


def logistic():
    """The peer runs to convergence. At its default tolerance it stops well short of the optimum for large C."""
    grid, ours = {"C": np.logspace(-3, 3, 7)}, foldwise.LogisticClassifier()
    cases = {
        "MNIST 2,000": (mnist(2000), "newton-cg"),
        "spambase": (standardised(*table("spambase.csv", "type")), "newton-cholesky"),
    }
    for name, (data, solver) in cases.items():
        peer = LogisticRegression(solver=solver, tol=1e-7, max_iter=10_000)
        workload = f"LogisticClassifier, {name}, against {solver}"
        yield against_scikit_learn(workload, ours, grid, data, 5, peer=peer, peer_grid={"alpha": 1 / grid["C"]})


def against_forest(name, kind, peer, data, target):
    """Two forests draw different trees, so the peer must be as near foldwise's mean as another seed would be."""
    grid = {"n_estimators": [50, 100, 200], "max_depth": [4, 8, None]}
    theirs, peer_seconds = timed_search(model_selection, peer(random_state=0), grid, *data)
    first, seconds = timed_search(foldwise, kind(random_state=0), grid, *data)
    others = [means(foldwise, kind(random_state=seed), grid, *data) for seed in range(1, 8)]
    gaps, spreads = np.abs(theirs - np.mean([first, *others], axis=0)), np.std([first, *others], axis=0, ddof=1)
    agreement = f"within {gaps.max():.2g} of the mean of 8 seeds, and {np.max(gaps / spreads):.1f} of their SD"
    agrees = bool(np.all(gaps <= np.maximum(4 * spreads, SOLVER_TOLERANCE)))
    return Row(f"{kind.__name__}, {name}", peer.__name__, peer_seconds, seconds, target, agreement, agrees)


def forest():
    for name, data in {"spambase": table("spambase.csv", "type"), "adult": table("adult.csv.gz", "income")}.items():
        yield against_forest(name, foldwise.ForestClassifier, RandomForestClassifier, data, 20)


def forest_regression():
    for name, data in regression_tables():
        yield against_forest(name, foldwise.ForestRegressor, RandomForestRegressor, data, 15)


def svm_predict():
    """`SVC.predict` has no `n_jobs`, so the peer's rows are spread over threads, which libsvm lets run."""
    train, (X, _) = mnist(3000), mnist(10_000, "t10k")
    ours, peer = foldwise.SVMClassifier(C=10, n_jobs=JOBS).fit(*train), SVC(C=10).fit(*train)
    ours.predict(X[:600])
    with ThreadPoolExecutor(JOBS) as pool:
        expected, peer_seconds = timed(lambda: np.concatenate([*pool.map(peer.predict, np.array_split(X, JOBS))]))
    labels, seconds = timed(lambda: ours.predict(X))
    differing = np.count_nonzero(labels != expected)
    agreement, agrees = f"{differing} of {len(X):,} labels differ", differing <= SOLVER_TOLERANCE * len(X)
    name = "SVMClassifier.predict, MNIST 10,000, trained on 3,000"
    return Row(name, "SVC.predict on every core", peer_seconds, seconds, 20, agreement, agrees)


def no_fast_sweep():
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4, 8, None], "min_samples_leaf": [1, 5]}
    return against_scikit_learn("No fast sweep, spambase", tree, grid, table("spambase.csv", "type"), 0.95, 0)


WORKLOADS = [
    *(svm_mnist, svm_breast_cancer, svm_letter, svm_spambase, svm_noisy),
    *(knn, ridge, logistic, forest, svm_predict, no_fast_sweep),
    *(svr, knn_regression, ridge_regression, forest_regression),
]
