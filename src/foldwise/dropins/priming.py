"""Compile all of a sweep's paths at its first use.

A long table takes another path than a short one, and scikit-learn may be done with it in less time than that path
takes to compile. So the wait comes once, and no later call is slower than scikit-learn's for it.
"""

from functools import cache

import numpy as np

from foldwise.arrays import Array, TaskKind
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import built_in
from foldwise.solvers.neighbours import TREE_ROWS
from foldwise.solvers.svm.training import FEW_ROWS

LONG_ROWS = {"knn": 2 * TREE_ROWS, "svm": 3 * FEW_ROWS}  # enough for the family's other path


@cache
def prime(name: str, task: TaskKind, dtype: type) -> None:
    """Two distant clusters are quick to solve, by a k-d tree or by kernel rows on demand."""
    if rows := LONG_ROWS.get(name):
        family, y = built_in(task)[name], np.arange(rows) % 2
        X: Array = (np.random.default_rng(0).random((rows, 2)) + 10 * y[:, np.newaxis]).astype(dtype)
        split = EncodedSplit(X, y.astype(float) if task == "regression" else y, np.arange(2, rows), np.arange(2))
        list(family.solver.sweep(Job(family.estimator, [split], [{}])))
