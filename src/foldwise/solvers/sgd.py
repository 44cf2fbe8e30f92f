"""Linear SVMs by averaged stochastic gradient descent, with every penalty in one pass over the rows.

The step at time t is 1 / (alpha t + alpha^0.25), the schedule that scikit-learn calls "optimal".
With that schedule the weights are the last step size times a plain sum of rows, so nothing needs shrinking, and
their average over time gives each such row the sum of the steps that were still to come.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix
from foldwise.solvers.compiled import U, compiled
from foldwise.solvers.least_squares import targets_of
from foldwise.solvers.linear import Linear
from foldwise.solvers.packed import Packed, add, dot, pack
from foldwise.workers import Workers

SPARSE_PACE = 0.01  # of the intercept, which every row moves while a sparse column is seldom moved
SEEDS = 2**31 - 1


def visiting_orders(y: Array, epochs: int, random: np.random.RandomState | None) -> Array:
    """(outputs, visits): the rows in the order that scikit-learn draws from `random`, or unshuffled without it.

    The order alone can move accuracy by a point, so only the same one gives a user the same model in both libraries.
    """
    outputs = 1 if y.max() == 1 else y.max() + 1
    orders = np.tile(np.arange(len(y), dtype=np.uint32), (outputs, epochs, 1))
    if random is not None:
        streams = [random] if outputs == 1 else map(np.random.RandomState, random.randint(SEEDS, size=outputs))
        for stream, order in zip(streams, orders, strict=True):
            stream.randint(1, SEEDS)  # a draw that scikit-learn spends on something else
            _shuffle(order[0], stream.randint(SEEDS) or 1)
            for epoch in range(1, epochs):  # it shuffles again with the same seed, which repeats the same moves
                order[epoch] = order[epoch - 1, order[0]]
    return orders.reshape(outputs, -1)


@compiled
def _shuffle(rows: Array, seed: int) -> None:
    """Fisher and Yates's, drawing from Marsaglia's 32-bit xorshift (2003)."""
    for place in range(len(rows) - 1):
        seed ^= seed << 13 & 0xFFFFFFFF
        seed ^= seed >> 17
        seed ^= seed << 5 & 0xFFFFFFFF
        other = place + (seed & SEEDS) % (len(rows) - place)
        rows[place], rows[other] = rows[other], rows[place]


def sgd_path(
    X: Matrix, y: Array, row_weights: Array, alphas: Sequence[float], orders: Array, workers: Workers
) -> list[Linear]:
    """One model for each of `alphas`, from visiting the rows in each output's order."""
    rows, targets, pace = pack(X), targets_of(y).T, SPARSE_PACE if sp.issparse(X) else 1.0
    # Each class of many is learnt against the rest, and only its own rows carry its weight.
    pulls = np.ascontiguousarray(targets * np.where((targets > 0) | (len(targets) == 1), row_weights, 1))
    steps = 1 / (np.outer(np.arange(orders.shape[1]), alphas) + np.power(alphas, 0.25))  # (visits, alphas)
    to_come = np.ascontiguousarray(np.cumsum(steps[::-1], axis=0)[::-1] / len(steps))
    credits, intercepts = np.zeros((*pulls.shape, len(alphas))), np.zeros((len(pulls), 2, len(alphas)))

    def solve(c: int) -> None:
        sums = np.zeros((len(alphas), rows.width))
        _descend(rows, pulls[c], orders[c], steps, to_come, pace, sums, credits[c], intercepts[c], workers.flag)

    workers.map(solve, range(len(pulls)))
    weights = np.hsplit(X.T @ credits.transpose(1, 2, 0).reshape(len(y), -1), len(alphas))
    return [Linear(each, intercepts[:, 1, a]) for a, each in enumerate(weights)]


@compiled
def _descend(
    X: Packed, pulls: Array, order: Array, steps: Array, to_come: Array, pace: float, sums: Array, credits: Array,
    intercepts: Array, flag: Array,
) -> None:  # fmt: skip
    """At each alpha, fill the rows' `credits` in the average weights, and the latest and mean `intercepts`."""
    for t in range(len(order)):
        if flag[0]:
            return
        row, pull = np.int64(order[t]), pulls[order[t]]
        for a in range(U(len(sums))):
            # At t = 0 the sums are 0, so the step that is read does not matter.
            decision = steps[t - 1, a] * dot(X, row, sums, a) + intercepts[0, a]
            if (decision if pull > 0 else -decision) <= 1:
                add(X, row, pull, sums, a)
                credits[row, a] += pull * to_come[t, a]
                intercepts[0, a] += pace * pull * steps[t, a]
            intercepts[1, a] += intercepts[0, a] / len(order)
