"""The loss for many weights: compiled passes over the rows, and steps by conjugate gradients."""

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, chunks
from foldwise.solvers.compiled import compiled, hot
from foldwise.solvers.logistic.curvature import curvature_of, guide_for, misleads, newton_step
from foldwise.solvers.logistic.problem import LEAST_LOGIT, Point
from foldwise.solvers.packed import Packed, add, dot, pack
from foldwise.workers import Workers

BAND = 8  # rows taken through each stage together: they stay in the cache, and overlap their exponentials
PART = 25_000  # rows for one thread at a time
SPARSE_LEADING = 128
STALE = 24  # a guide only steers, so it is kept for this many passes over the rows, which cost about as much as it


class Iterative:
    def __init__(self, X: Matrix, y: Array, row_weights: Array, on_axes: bool, workers: Workers) -> None:
        self.X, self.y, self.row_weights, self.workers = pack(X), y.astype(np.intp), row_weights.astype(float), workers
        self.width, self._served, self._penalties = self.X.width, STALE, np.empty(0)
        if sp.issparse(X):
            self.leading = X[:, :SPARSE_LEADING].toarray().astype(np.float32)
        else:
            self.leading = X if on_axes else X[:, :0]

    def at(self, weights: Array) -> Point:
        shares = np.empty((len(self.y), len(weights)))

        def assess(rows: slice) -> tuple[float, Array]:
            X, descent = self.X._replace(starts=self.X.starts[rows.start : rows.stop + 1]), np.zeros_like(weights)
            return _assess(X, self.y[rows], self.row_weights[rows], weights, descent, shares[rows]), descent

        parts = chunks(len(self.y), PART)
        losses, descents = zip(*(self.workers.map if len(parts) > 1 else map)(assess, parts), strict=True)
        return Point(weights, sum(losses), sum(descents[1:], descents[0]), shares)

    def step(self, point: Point, penalties: Array, descent: Array) -> Array:
        self._curvature = curvature_of(point.shares, self.row_weights, penalties)
        if self._served >= STALE or penalties is not self._penalties:
            self._guide = guide_for(self.X, self.leading, point.shares, self._curvature)
            self._served, self._penalties = 0, penalties
        step, passes = newton_step(self.X, self._curvature, self._guide, descent, self.workers.flag)
        self._served += passes
        return step

    def may_stop(self) -> bool:
        misled = misleads(self._guide, self.X, self._curvature)
        if misled:
            self._served = STALE
        return not misled


@compiled
def _assess(X: Packed, y: Array, row_weights: Array, weights: Array, descent: Array, shares: Array) -> float:
    """The loss, in one pass that also fills `descent` and `shares`."""
    loss = 0.0
    for first in range(0, len(y), BAND):
        rows = range(first, min(first + BAND, len(y)))
        for c in range(len(weights)):
            for row in rows:
                shares[row, c] = dot(X, row, weights, c)
        for row in rows:
            loss += row_weights[row] * (
                _sigmoid(shares, row, y[row]) if len(weights) == 1 else _softmax(shares, row, y[row])
            )
        for c in range(len(weights)):
            for row in rows:
                miss = (c + (len(weights) == 1) == y[row]) - shares[row, c]
                if abs(miss) > 1e-14:
                    add(X, row, row_weights[row] * miss, descent, c)
    return loss


@hot
def _softmax(shares: Array, row: int, label: int) -> float:
    """Turn a row's logits into probabilities, and return its loss."""
    top, own, total = -np.inf, shares[row, label], 0.0
    for c in range(shares.shape[1]):
        top = max(top, shares[row, c])
    for c in range(shares.shape[1]):
        shares[row, c] = np.exp(max(shares[row, c] - top, LEAST_LOGIT))
        total += shares[row, c]
    for c in range(shares.shape[1]):
        shares[row, c] /= total
    return top - own + np.log(total)


@hot
def _sigmoid(shares: Array, row: int, label: int) -> float:
    """The same for the one logit of two classes."""
    logit = shares[row, 0]
    odds = np.exp(max(-abs(logit), LEAST_LOGIT))
    shares[row, 0] = max(odds, np.float64(logit > 0)) / (1 + odds)
    return max(logit * (1 - 2 * label), 0.0) + np.log(1 + odds)
