"""Put a category's levels in an order that a tree can cut: that of their mean targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.boosting.losses import Targets

ROWS_A_LEVEL = 30  # with fewer on average, a level's mean would give away its rows' own targets
PRIOR_ROWS = 10
MOST_OUTPUTS = 8


@dataclass(frozen=True)
class LevelMeans:
    column: int
    means: Array  # (outputs, levels + 1); the last is for a level that training lacked

    def __call__(self, table: Array) -> Array:
        """(outputs, rows) from (columns, rows)."""
        return self.means[:, np.fmin(table[self.column], self.means.shape[1] - 1).astype(np.intp)]


def fit_level_means(table: Array, categories: Sequence[int], targets: Targets) -> list[LevelMeans]:
    """For those `categories` that need an order and have the rows for one. Their codes count from 0, with no gaps."""
    overall, weighted = targets.means(), targets.values * targets.weights
    commonest = np.argsort(-overall, kind="stable")[:MOST_OUTPUTS]
    fitted = []
    for column in categories:
        codes = table[column].astype(np.intp)
        levels = int(codes.max()) + 1
        if 2 < levels <= len(codes) / ROWS_A_LEVEL:
            sums = [np.bincount(codes, weighted[k], levels + 1) + PRIOR_ROWS * overall[k] for k in commonest]
            means = np.array(sums) / (np.bincount(codes, targets.weights, levels + 1) + PRIOR_ROWS)
            fitted.append(LevelMeans(column, means.astype(np.float32)))
    return fitted
