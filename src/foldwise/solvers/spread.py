"""How far rows lie from the origin beside how near they lie to each other, which decides what rounding costs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import pdist, squareform

from foldwise.arrays import Array, Matrix

SAMPLED = 33  # rows; an odd number, so that a median is one of the values
OFF_CENTRE = 1e3  # float32 products of rows this many spacings long keep four digits of a spacing


@dataclass(frozen=True)
class Spread:
    """All three figures are squared."""

    longest: float
    usual_length: float
    spacing: float

    @classmethod
    def of(cls, X: Matrix) -> Self:
        lengths = squared_lengths(X)
        return cls(float(lengths.max()), float(np.median(_sample(lengths))), spacing(X))

    @property
    def off_centre(self) -> bool:
        return self.usual_length > OFF_CENTRE * self.spacing


def squared_lengths(X: Matrix) -> Array:
    return np.ravel(X.multiply(X).sum(axis=1)) if sp.issparse(X) else np.einsum("ij,ij->i", X, X)


def spacing(X: Matrix) -> float:
    """The usual squared distance from a row to the nearest different one in a sample; infinite if all are alike."""
    rows, _ = _dense_sample(X)
    distances = squareform(pdist(rows, "sqeuclidean"))
    return float(np.median(np.where(distances > 0, distances, np.inf).min(axis=1)))


def middle(X: Matrix) -> Array:
    """Each column's median in a sample. Unlike a mean, it stays among the rows when a few cells are huge."""
    rows, columns = _dense_sample(X)
    medians = np.zeros(X.shape[1])
    medians[columns] = np.median(rows, axis=0)
    return medians


def shifted(X: Matrix, origin: Array) -> Matrix:
    """`X - origin`. Sparse rows fill only the columns in which the origin is not 0."""
    if not sp.issparse(X):
        return X - origin
    return X - sp.csr_matrix(np.ones((X.shape[0], 1))) @ sp.csr_matrix(origin)


def _sample(X: Matrix) -> Matrix:
    return X[np.linspace(0, X.shape[0] - 1, min(X.shape[0], SAMPLED)).astype(np.intp)]


def _dense_sample(X: Matrix) -> tuple[Array, Array | slice]:
    """Some rows, in the columns that they use, and those columns."""
    rows = _sample(X)
    if not sp.issparse(rows):
        return rows.astype(float), slice(None)
    used = np.unique(np.append(rows.indices, 0))
    return rows[:, used].toarray().astype(float), used
