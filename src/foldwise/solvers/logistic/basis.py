"""The rows in the coordinates that suit Newton's method, and the way back to the caller's columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy import linalg

from foldwise.arrays import Array, Matrix
from foldwise.solvers.blocks import gram_of, over_blocks
from foldwise.solvers.linear import Linear
from foldwise.workers import Workers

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
    def of(cls, X: Matrix, intercept: bool, dtype: type, workers: Workers) -> tuple[Self, Matrix]:
        """The basis, and `X` in it. Dense rows come as `dtype`."""
        columns = X.shape[1]
        if sp.issparse(X) and columns <= MOST_ROTATED and X.shape[0] * columns <= MOST_MADE_DENSE:
            X = X.toarray()
        if sp.issparse(X):
            used = _heaviest_first(X)
            X, centre = X[:, used], np.zeros(len(used))
            scales = _scales(abs(X).max(axis=0).toarray().ravel() if len(used) else centre)
            ones = np.full((X.shape[0], 1), intercept, np.float32)
            return cls(columns, used, centre, None, scales), sp.hstack([ones, X.multiply(scales)], format="csr")
        idle = X[0] if intercept else 0  # a column that only ever holds this tells nothing
        used = np.flatnonzero(np.any(over_blocks(lambda rows: (X[rows] != idle).any(axis=0), X, workers), axis=0))
        # One wild row would drag a mean so far off that float32 lost the other rows' differences.
        centre = intercept * np.median(X[:: 1 + len(X) // 100, used], axis=0).astype(float)
        axes, turned = _turned(X, used, centre, workers)
        scales = _scales(np.max(over_blocks(lambda rows: np.abs(turned[rows]).max(axis=0), turned, workers), axis=0))
        out: Array = np.empty((len(X), 1 + len(scales)), dtype)
        out[:, 0] = intercept
        over_blocks(lambda rows: np.multiply(turned[rows], scales, out=out[rows, 1:]), out, workers)
        return cls(columns, used, centre, axes, scales), out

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


def _turned(X: Array, used: Array, centre: Array, workers: Workers) -> tuple[Array | None, Array]:
    """The principal axes of the used columns, if they are worth finding, and the centred rows along them."""

    def centred(rows: slice) -> Array:
        return X[rows].take(used, axis=1) - centre

    if not 0 < min(len(X), len(used)) <= MOST_ROTATED:
        return None, centred(slice(None))
    if len(used) > len(X):  # the weights lie in the span of the rows
        span, triangle = linalg.qr(centred(slice(None)).T, mode="economic", check_finite=False)
        axes = _principal_axes(triangle @ triangle.T)
        return span @ axes, triangle.T @ axes
    axes, turned = _principal_axes(gram_of(centred, X, workers)), np.empty((len(X), len(used)))
    over_blocks(lambda rows: np.matmul(centred(rows), axes, out=turned[rows]), X, workers)
    return axes, turned


def _principal_axes(gram: Array) -> Array:
    return np.ascontiguousarray(np.linalg.eigh(gram)[1][:, ::-1])
