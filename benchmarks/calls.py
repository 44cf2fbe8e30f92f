"""The estimators and drop-ins on the awkward tables of `shapes`, each beside scikit-learn.

`python -m benchmarks.calls [WORD ...]` runs the tables whose names hold a word. A cell is foldwise's seconds, the
peer's, and foldwise's lead in accuracy. A peer that would take minutes is left out. The command fails if
an accuracy is clearly worse than the peer's. `LogisticRegression` is timed at its defaults, and scored once converged.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn import model_selection, neural_network
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import foldwise
from benchmarks import shapes
from benchmarks.harness import JOBS, timed
from benchmarks.shapes import SHAPES

MOST_ROWS = 50_000  # for the methods that are quadratic
MOST_PEER_ROWS = 10_000
TRAINING = {"max_iter": 5, "random_state": 0}


def matrix(table):
    if not isinstance(table, pd.DataFrame):
        return table
    return scale(pd.get_dummies(table.drop(columns="label")).to_numpy(float)), table["label"].to_numpy()


def fit_and_score(estimator, X, y):
    half = len(y) // 2
    return estimator.fit(X[:half], y[:half]).score(X[half:], y[half:])


def search(library, X, y):
    grid = {"n_neighbors": [1, 5, 15]}
    return library.GridSearchCV(KNeighborsClassifier(), grid, cv=2, n_jobs=JOBS).fit(X, y).best_score_


def cross_validate(library, X, y):
    return np.mean(library.cross_val_score(SVC(), X, y, cv=2, n_jobs=JOBS))


def estimators(*pair):
    return [partial(fit_and_score, estimator) for estimator in pair]


def drop_ins(function):
    return [partial(function, library) for library in (foldwise, model_selection)]


CALLS = {
    "SVM": estimators(foldwise.SVMClassifier(), SVC()),
    "Forest": estimators(
        foldwise.ForestClassifier(random_state=0), RandomForestClassifier(random_state=0, n_jobs=JOBS)
    ),
    "Logistic": estimators(foldwise.LogisticClassifier(), LogisticRegression(max_iter=10_000)),
    "MLP": estimators(foldwise.MLPClassifier(**TRAINING), neural_network.MLPClassifier(**TRAINING)),
    "kNN search": drop_ins(search),
    "SVC scores": drop_ins(cross_validate),
}
CONVERGED = {"Logistic": LogisticRegression(tol=1e-10, max_iter=10_000)}
QUADRATIC, DENSE_ONLY = ("SVM", "kNN search", "SVC scores"), ("Forest", "MLP")
RANDOM = ("Forest", "MLP")  # two sound fits differ
TOLERANCE, WORSE = 0.01, "WORSE"
NOT_FOR_CALLS = ("regression", "texts", "levels")  # the calls here take classes, and columns of numbers


def cell(name, X, y):
    if (name in QUADRATIC and len(y) > MOST_ROWS) or (name in DENSE_ONLY and sp.issparse(X)):
        return ""
    ours, peer = (partial(call, X, y) for call in CALLS[name])
    score, seconds = timed(ours, within=0.5)
    if name in (*QUADRATIC, "Forest") and len(y) > MOST_PEER_ROWS:
        return f"{seconds:.2g}"
    peer_score, peer_seconds = timed(peer, within=0.5)
    if name in CONVERGED:
        peer_score = fit_and_score(CONVERGED[name], X, y)
    noise = 2 * np.sqrt(0.5 / len(y)) if name in RANDOM else 0  # two standard errors of an accuracy, at most
    worse = f" {WORSE}" if score < peer_score - TOLERANCE - noise else ""
    return f"{seconds:.2g} / {peer_seconds:.2g} ({score - peer_score:+.3f}{worse})"


def main(words):
    warnings.simplefilter("ignore", ConvergenceWarning)  # five epochs are meant to be too few
    for small in (matrix(SHAPES["100 rows"]()), shapes.words(100, 2000)):
        for name in CALLS:  # compiles, and starts the peer's workers
            cell(name, *small)
    print(f"| Table | {' | '.join(CALLS)} |\n" + "|---" * (1 + len(CALLS)) + "|")
    failed = False
    for table, make in SHAPES.items():
        if (not words or any(word in table for word in words)) and not any(word in table for word in NOT_FOR_CALLS):
            X, y = matrix(make())
            line = f"| {table} | {' | '.join(cell(name, X, y) for name in CALLS)} |"
            print(line, flush=True)
            failed |= WORSE in line
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
