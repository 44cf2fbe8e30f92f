"""The drop-ins beside scikit-learn: five stratified folds, the search alone, on the same cores and grid."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import foldwise
from benchmarks.harness import DATA, JOBS, Row, timed
from foldwise.data.load import load

FOLDS = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
COSTS = [0.1, 1, 10, 100, 1000]
MNIST_GRID = {"C": COSTS, "gamma": [0.001, 0.003, 0.01, 0.03, 0.1]}
SOLVER_TOLERANCE = 0.002  # in a cell's mean accuracy


def mnist(rows, part="train"):
    data = load(DATA / "mnist" / f"{part}-images-idx3-ubyte.gz", None)
    return np.asarray(data.raw[:rows], float) / 255, data.y[:rows]


def table(name, target, rows=None):
    frame = pd.read_csv(DATA / "tables" / name, nrows=rows)
    X = pd.get_dummies(frame.drop(columns=target)).to_numpy(float)
    return np.ascontiguousarray(X), np.unique(frame[target], return_inverse=True)[1]


def standardised(X, y):
    return scale(X), y


def means(library, estimator, grid, X, y):
    search = library.GridSearchCV(estimator, grid, cv=FOLDS, n_jobs=JOBS, refit=False, error_score="raise")
    return search.fit(X, y).cv_results_["mean_test_score"]


def timed_search(library, estimator, grid, X, y):
    """Each setting's mean accuracy and the time, after a small search has started the workers and compiled."""
    few = np.concatenate([np.flatnonzero(y == label)[:25] for label in np.unique(y)])
    means(library, estimator, grid, X[few], y[few])
    return timed(lambda: means(library, estimator, grid, X, y))


def row(name, peer, theirs, ours, target, tolerance):
    gap = np.abs(theirs[0] - ours[0]).max()
    agreement = f"{len(ours[0])} mean accuracies differ by at most {gap:.2g}; {tolerance:.2g} is allowed"
    return Row(name, peer, theirs[1], ours[1], target, agreement, bool(gap <= tolerance))


def against_scikit_learn(name, estimator, grid, data, target, tolerance=SOLVER_TOLERANCE, *, peer=None):
    peer = estimator if peer is None else peer
    theirs, ours = timed_search(model_selection, peer, grid, *data), timed_search(foldwise, estimator, grid, *data)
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


def svm_on_table(name, X, y, target):
    grid = {"C": COSTS, "gamma": [multiple / X.shape[1] for multiple in (0.1, 0.3, 1, 3, 10)]}
    return against_scikit_learn(f"RBF SVM, {name}", SVC(), grid, standardised(X, y), target)


def svm_letter():
    return svm_on_table("letter 5,000", *table("letter.csv", "lettr", 5000), 20)


def svm_spambase():
    return svm_on_table("spambase", *table("spambase.csv", "type"), 15)


def svm_noisy():
    X, y = make_classification(5000, 8, n_informative=5, n_redundant=0, flip_y=0.2, random_state=0)
    return svm_on_table("5,000 noisy rows of 8 columns", X, y, 8)


def knn():
    grid = {"n_neighbors": [1, 3, 5, 7, 11, 15, 21, 31], "weights": ["uniform", "distance"]}
    return against_scikit_learn("kNN, MNIST 2,000", KNeighborsClassifier(), grid, mnist(2000), 30, 1e-12)


def ridge():
    grid, data = {"alpha": np.logspace(-3, 3, 13)}, table("spambase.csv", "type")
    return against_scikit_learn("Ridge, spambase", RidgeClassifier(), grid, data, 20, 1e-6)


def logistic():
    """The peer runs to convergence. At its default tolerance it stops well short of the optimum for large C."""
    grid, ours = {"C": np.logspace(-3, 3, 7)}, foldwise.LogisticClassifier()
    cases = {
        "MNIST 2,000": (mnist(2000), "newton-cg"),
        "spambase": (standardised(*table("spambase.csv", "type")), "newton-cholesky"),
    }
    for name, (data, solver) in cases.items():
        peer = LogisticRegression(solver=solver, tol=1e-7, max_iter=10_000)
        yield against_scikit_learn(f"LogisticClassifier, {name}, against {solver}", ours, grid, data, 5, peer=peer)


def forest():
    """Two forests draw different trees, so the peer must be as near foldwise's mean as another seed would be."""
    grid = {"n_estimators": [50, 100, 200], "max_depth": [4, 8, None]}
    for name, data in {"spambase": table("spambase.csv", "type"), "adult": table("adult.csv.gz", "income")}.items():
        theirs, peer_seconds = timed_search(model_selection, RandomForestClassifier(random_state=0), grid, *data)
        first, seconds = timed_search(foldwise, foldwise.ForestClassifier(random_state=0), grid, *data)
        others = [means(foldwise, foldwise.ForestClassifier(random_state=seed), grid, *data) for seed in range(1, 8)]
        gaps, spreads = np.abs(theirs - np.mean([first, *others], axis=0)), np.std([first, *others], axis=0, ddof=1)
        agreement = f"within {gaps.max():.2g} of the mean of 8 seeds, and {np.max(gaps / spreads):.1f} of their SD"
        agrees = bool(np.all(gaps <= np.maximum(4 * spreads, SOLVER_TOLERANCE)))
        yield Row(f"ForestClassifier, {name}", "RandomForestClassifier", peer_seconds, seconds, 20, agreement, agrees)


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
]
