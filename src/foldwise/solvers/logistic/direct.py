"""The loss for a small table, whose whole Hessian is cheap. A first run then has nothing to compile."""

import numpy as np
from scipy.linalg.lapack import dpotrs

from foldwise.arrays import Array
from foldwise.solvers.logistic.problem import LEAST_LOGIT, NEGLIGIBLE, Point


class Direct:
    """Arrays here have a column for each row."""

    def __init__(self, X: Array, y: Array, row_weights: Array, outputs: int) -> None:
        self.X, self.row_weights, self.width = np.ascontiguousarray(X.T), row_weights, X.shape[1]
        self.members = (np.arange(outputs)[:, np.newaxis] + (outputs == 1) == y).astype(float)  # (outputs, rows)
        self._weighted = self.X * np.sqrt(row_weights)
        self._misled = self._trimmed = False

    def at(self, weights: Array) -> Point:
        losses, shares = (_sigmoid if len(weights) == 1 else _softmax)(weights @ self.X, self.members)
        descent = (self.members - shares) * self.row_weights @ self.X.T
        return Point(weights, float(losses @ self.row_weights), descent, shares.T)

    def step(self, point: Point, penalties: Array, descent: Array) -> Array:
        self._shares, self._penalties, outputs = point.shares.T, penalties, len(descent)
        self._trimmed, self._misled = self._misled, False
        shares = self._without_negligible() if self._trimmed else self._shares
        hessian = (_hessian_of_two if outputs == 1 else _hessian_of_many)(self._weighted, shares)
        # Moving every class alike changes no probability, so the Hessian needs a little more to be definite.
        self._diagonal = hessian.diagonal().reshape(outputs, -1) * (1 + 1e-9) + (penalties + 1e-30)
        hessian.flat[:: len(hessian) + 1] = self._diagonal
        step = dpotrs(np.linalg.cholesky(hessian).T, descent.ravel())[0].reshape(outputs, -1)
        return step if outputs == 1 else step - step.sum(axis=0) / outputs

    def may_stop(self) -> bool:
        """Not if rows that are already fitted bend some coordinate most. The next step then leaves them out."""
        if not self._trimmed:
            shares = self._without_negligible()
            others = 1 - shares if len(shares) == 1 else shares.sum(axis=0) - shares
            diagonal = shares * others @ np.square(self._weighted).T + self._penalties + 1e-30
            self._misled = bool((self._diagonal > 10 * diagonal).any())
        return not self._misled

    def _without_negligible(self) -> Array:
        shares, bends = self._shares, self._shares * (1 - self._shares)
        least = NEGLIGIBLE / self.row_weights.sum() * (bends @ self.row_weights)[:, np.newaxis]
        return shares * ((bends if len(shares) == 1 else shares) > least)


def _sigmoid(logits: Array, members: Array) -> tuple[Array, Array]:
    """Each row's loss, and its probability of the second class."""
    odds = np.exp(np.maximum(-np.abs(logits), LEAST_LOGIT))
    losses = np.maximum(logits, 0) - members * logits + np.log(1 + odds)
    return losses[0], np.maximum(odds, logits > 0) / (1 + odds)


def _softmax(logits: Array, members: Array) -> tuple[Array, Array]:
    """The same for (classes, rows) logits."""
    logits -= logits.max(axis=0)
    odds = np.exp(np.maximum(logits, LEAST_LOGIT))
    totals = odds.sum(axis=0)
    return np.log(totals) - (members * logits).sum(axis=0), odds / totals


def _hessian_of_two(X: Array, shares: Array) -> Array:
    Z = X * np.sqrt(shares * (1 - shares))
    return Z @ Z.T


def _hessian_of_many(X: Array, shares: Array) -> Array:
    """Each pair of classes bends the loss along their difference, so every row of blocks adds up to zero."""
    outputs, width = len(shares), len(X)
    Z = (shares[:, np.newaxis] * X).reshape(outputs * width, -1)
    blocks = (Z @ Z.T).reshape(outputs, width, outputs, width)
    for c in range(outputs):
        blocks[c, :, c] = 0
        blocks[c, :, c] = -blocks[c].sum(axis=1)
    return -blocks.reshape(len(Z), len(Z))
