"""Does speed cost quality? The default winner against FLAML given 30 seconds, on rows that neither has seen.

`python -m benchmarks.quality [SEED ...]` holds out a quarter of each table, once for each seed. It needs
`pip install flaml xgboost`.
"""

import sys
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import foldwise
from benchmarks.harness import DATA, JOBS
from foldwise.data.load import load
from foldwise.data.options import Selection
from tests.real_tables import TARGETS

PEER_SECONDS = 30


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


def main(seeds):
    print("| Table | Seed | FLAML | foldwise | Winner | Seconds |\n" + "|---" * 6 + "|")
    scores = []
    for table in TARGETS:
        for seed in seeds:
            X, X_test, y, y_test = parts(table, seed)
            start = perf_counter()
            result = foldwise.compare(X, y, metric="accuracy", seed=seed)
            seconds, ours = perf_counter() - start, np.mean(result.best_estimator_.predict(X_test) == y_test)
            scores.append((flaml_accuracy(X, X_test, y, y_test, seed), ours))
            winner = result.summary()["winner"]["model"]
            print(f"| {table} | {seed} | {scores[-1][0]:.4f} | {ours:.4f} | {winner} | {seconds:.0f} |", flush=True)
    print("| Mean | | {:.4f} | {:.4f} | | |".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [0])
