"""Linear SVMs by averaged stochastic gradient descent, with every class in one pass over the rows.

The step at time t is 1 / (alpha t + alpha^0.25), the schedule that scikit-learn calls "optimal".
With that schedule the weights are the last step size times a plain sum of rows, so nothing needs shrinking, and
their average over time gives each such row the sum of the steps that were still to come.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix
from foldwise.solvers.compiled import compiled
from foldwise.solvers.linear import Linear, signed_targets
from foldwise.solvers.packed import Packed, add, dot, pack
from foldwise.workers import Workers

SPARSE_PACE = 0.01  # of the intercept, which every row moves while a sparse column is seldom moved


def sgd_path(
    X: Matrix, y: Array, row_weights: Array, alphas: Sequence[float], order: Array, workers: Workers
) -> list[Linear]:
    """One model for each of `alphas`, from visiting the rows in `order`."""
    rows, targets, pace = pack(X), signed_targets(y), SPARSE_PACE if sp.issparse(X) else 1.0
    # Each class of many is learnt against the rest, and only its own rows carry its weight.
    pulls = targets * (row_weights[:, np.newaxis] if y.max() == 1 else np.where(targets > 0, row_weights[:, None], 1))

    def solve(alpha: float) -> Linear:
        steps = 1 / (alpha * np.arange(len(order)) + alpha**0.25)
        to_come = np.cumsum(steps[::-1])[::-1] / len(order)
        sums, credits = np.zeros((targets.shape[1], rows.width)), np.zeros_like(targets)
        intercepts = np.zeros((2, targets.shape[1]))
        _descend(rows, pulls, order, steps, to_come, pace, sums, credits, intercepts, workers.flag)
        return Linear(X.T @ credits, intercepts[1])

    return workers.map(solve, alphas)


@compiled
def _descend(
    X: Packed, pulls: Array, order: Array, steps: Array, to_come: Array, pace: float, sums: Array, credits: Array,
    intercepts: Array, flag: Array,
) -> None:  # fmt: skip
    """Fill each row's `credits` in the average weights, and the latest and the average `intercepts`."""
    for t in range(len(order)):
        if flag[0]:
            return
        row = order[t]
        for c in range(len(sums)):
            pull, decision = pulls[row, c], steps[t - 1] * dot(X, row, sums, c) + intercepts[0, c]
            if (decision if pull > 0 else -decision) <= 1:
                add(X, row, pull, sums, c)
                credits[row, c] += pull * to_come[t]
                intercepts[0, c] += pace * pull * steps[t]
            intercepts[1, c] += intercepts[0, c] / len(order)
