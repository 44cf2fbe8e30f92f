"""Does speed cost quality? The default winner against FLAML given 30 seconds, on rows that neither has seen.

`python -m benchmarks.against_flaml` holds out a quarter of each table at random. A small table is split again, with the
next seed, until enough rows have been scored. It needs `pip install flaml xgboost`.
"""

import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.model_selection import train_test_split

import foldwise
from benchmarks.harness import DATA, JOBS
from foldwise.data.load import load
from foldwise.data.options import Selection
from tests.real_tables import TARGETS

PEER_SECONDS = 30
ENOUGH_ROWS, MOST_SEEDS = 2000, 6


def parts(table, seed):
    """Training rows, test rows and the labels of each. Both sides get the same typed columns, less identifiers."""
    data = load(DATA / "tables" / table, selection=Selection(target=TARGETS[table]))
    X = data.schema.decode(data.features)
    return train_test_split(X, data.y, test_size=0.25, stratify=data.y, random_state=seed)


def flaml_accuracy(X, X_test, y, y_test, seed):
    from flaml import AutoML

    words = {name: pd.CategoricalDtype(X[name].dropna().unique()) for name in X.select_dtypes(exclude="number")}
    X, X_test = (each.astype(words).set_axis([f"x{n}" for n in range(X.shape[1])], axis=1) for each in (X, X_test))
    peer = AutoML(task="classification", metric="accuracy", time_budget=PEER_SECONDS, n_jobs=JOBS, seed=seed, verbose=0)
    peer.fit(X, y)
    return np.mean(peer.predict(X_test) == y_test)


def accuracies(table):
    """FLAML's and foldwise's, for each seed."""
    for seed in range(MOST_SEEDS):
        X, X_test, y, y_test = parts(table, seed)
        winner = foldwise.compare(X, y, metric="accuracy", seed=seed).best_estimator_
        yield flaml_accuracy(X, X_test, y, y_test, seed), winner.score(X_test, y_test)
        if (seed + 1) * len(y_test) >= ENOUGH_ROWS:
            return


def main():
    print("| Table | Seeds | FLAML | foldwise |\n" + "|---" * 4 + "|")
    means = []
    for table in TARGETS:
        scores = list(accuracies(table))
        means.append(np.mean(scores, axis=0))
        print("| {} | {} | {:.4f} | {:.4f} |".format(table, len(scores), *means[-1]), flush=True)
    print("| Mean | | {:.4f} | {:.4f} |".format(*np.mean(means, axis=0)))
    print(f"The standard error of the difference, over tables, is {sem(np.diff(means).ravel()):.4f}.")


if __name__ == "__main__":
    main()
