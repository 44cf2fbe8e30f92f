"""The rows in the coordinates that suit Newton's method, and the way back to the caller's columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy import linalg

from foldwise.arrays import Array, Matrix
from foldwise.solvers.linear import Linear

MOST_ROTATED = 1200  # past this many rows and columns, finding the principal axes costs more than it saves
MOST_MADE_DENSE = 20_000_000  # cells of a sparse table, so that it can be rotated


@dataclass(frozen=True)
class Basis:
    """The intercept's column, then the principal axes from the widest down, each scaled to at most 1.

    A rotation leaves an L2 penalty as it was. It parts columns that are nearly collinear, so float32 can hold
    them, and it leaves most of the curvature's cross terms among the first few.
    """

    columns: int
    used: Array  # the columns that vary
    centre: Array
    axes: Array | None  # (used, coordinates); None for the columns themselves
    scales: Array

    @classmethod
    def of(cls, X: Matrix, intercept: bool) -> tuple[Self, Matrix]:
        """The basis, and `X` in it."""
        ones, columns, axes = np.full((X.shape[0], 1), intercept, np.float32), X.shape[1], None
        if sp.issparse(X) and columns <= MOST_ROTATED and X.shape[0] * columns <= MOST_MADE_DENSE:
            X = X.toarray()
        if sp.issparse(X):
            used = _heaviest_first(X)
            X, centre = X[:, used], np.zeros(len(used))
            scales = _scales(abs(X).max(axis=0).toarray().ravel() if len(used) else centre)
            return cls(columns, used, centre, axes, scales), sp.hstack([ones, X.multiply(scales)], format="csr")
        used = np.flatnonzero((X[0] != X).any(axis=0) if intercept else X.any(axis=0))
        # One wild row would drag a mean so far off that float32 lost the other rows' differences.
        centre = intercept * np.median(X[:: 1 + len(X) // 100, used], axis=0).astype(float)
        X = X.take(used, axis=1).astype(float, copy=False)
        X -= centre
        if 0 < min(X.shape) <= MOST_ROTATED:
            X, axes = _rotated(X)
        scales = _scales(np.maximum(X.max(axis=0), -X.min(axis=0)))
        X *= scales
        return cls(columns, used, centre, axes, scales), np.hstack([ones, X], dtype=np.float32)

    def penalties(self, width: int, intercept: bool) -> Array:
        """The penalty on each coordinate's squared weight, at C = 1."""
        return np.concatenate([[not intercept], self.scales**2, np.ones(width - 1 - len(self.scales))])

    def model(self, weights: Array) -> Linear:
        """From `weights` of shape (outputs, coordinates)."""
        slopes = (weights[:, 1 : 1 + len(self.scales)] * self.scales).T
        full = np.zeros((self.columns, len(weights)))
        full[self.used] = slopes if self.axes is None else self.axes @ slopes
        return Linear(full, weights[:, 0] - self.centre @ full[self.used], logits=True)


def _heaviest_first(X: Matrix) -> Array:
    """A sparse table's columns in use. Like principal axes, the heavy ones hold most of the cross terms."""
    masses = np.bincount(X.indices, np.square(X.data, dtype=float))
    return np.argsort(-masses, kind="stable")[: np.count_nonzero(masses)]


def _scales(largest: Array) -> Array:
    return 1 / np.maximum(largest, 1e-100)


def _rotated(X: Array) -> tuple[Array, Array]:
    if X.shape[1] > len(X):  # the weights lie in the span of the rows
        span, triangle = linalg.qr(X.T, mode="economic", check_finite=False)
        X, axes = _rotated(triangle.T)
        return X, span @ axes
    axes = np.ascontiguousarray(np.linalg.eigh(X.T @ X)[1][:, ::-1])
    return X @ axes, axes
