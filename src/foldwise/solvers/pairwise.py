"""Squared distances and dot products between rows, by matrix products."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Rows, chunks, dense
from foldwise.solvers.compiled import compiled
from foldwise.workers import Workers

TILE = 512
NARROW = 64  # up to this many columns, a float64 product costs little more than writing its result


@dataclass(frozen=True)
class Points:
    """Rows made ready for products with each other."""

    rows: Matrix
    norms: Array | None  # (rows,) squared lengths, for distances; None for dot products

    def __len__(self) -> int:
        return self.rows.shape[0]

    def __getitem__(self, at: Rows | slice) -> "Points":
        return Points(self.rows[at], None if self.norms is None else self.norms[at])

    def against(self, other: "Points", dtype: Any = np.float32) -> Array:
        """(len(self), len(other)) squared distances or dot products."""
        products = np.ascontiguousarray(dense(self.rows @ other.rows.T))
        if self.norms is not None:
            _to_distances(products, self.norms, other.norms)
        with np.errstate(over="ignore"):
            return products.astype(dtype, copy=False)

    def among(self, workers: Workers) -> Array:
        """`against` themselves, for half the arithmetic."""
        out = np.empty((len(self), len(self)), np.float32)

        def fill(tiles: tuple[slice, slice]) -> None:
            first, second = tiles
            tile = self[first].against(self[second])
            out[first, second] = tile
            if first != second:
                out[second, first] = tile.T

        workers.map(fill, combinations_with_replacement(chunks(len(self), TILE), 2))
        if self.norms is not None:
            np.fill_diagonal(out, 0)
        return out


@dataclass(frozen=True)
class Space:
    """Turns rows into `Points`. For distances it centres them, since a far origin wastes precision."""

    distances: bool
    centre: Array | None
    dtype: Any

    @classmethod
    def around(cls, X: Matrix, *, distances: bool, longest: float = np.inf) -> Self:
        """Float32 serves wide rows, unless one has a squared length over `longest`."""
        if sp.issparse(X):
            return cls(distances, None, np.float64)
        centre = X.mean(axis=0, dtype=np.float64).astype(X.dtype) if distances else None
        single = X.shape[1] > NARROW and squared_lengths(X if centre is None else X - centre).max() <= longest
        return cls(distances, centre, np.float32 if single else np.float64)

    def __call__(self, X: Matrix) -> Points:
        if self.centre is None:
            rows = X.astype(self.dtype, copy=False)
        else:
            wide = np.result_type(X.dtype, self.dtype)
            rows = np.subtract(dense(X), self.centre, dtype=wide).astype(self.dtype, copy=False)
        return Points(rows, squared_lengths(rows) if self.distances else None)


def squared_lengths(X: Matrix) -> Array:
    return np.ravel(X.multiply(X).sum(axis=1)) if sp.issparse(X) else np.einsum("ij,ij->i", X, X)


@compiled
def _to_distances(products: Array, left: Array, right: Array) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            distance = left[i] + right[j] - (products[i, j] + products[i, j])
            products[i, j] = distance if distance > 0 else 0
