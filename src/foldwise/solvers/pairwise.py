"""Squared distances and dot products between rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Rows, chunks, dense
from foldwise.solvers.compiled import U, compiled
from foldwise.solvers.spread import squared_lengths
from foldwise.workers import Workers

TILE = 512
NARROW = 64  # up to this many columns, summing squared differences costs little more than writing their sum
FORGIVING = 64  # differences do not cancel as products do, so float32 serves squared lengths this many times as long


@dataclass(frozen=True)
class Points:
    """Rows made ready for products with each other."""

    rows: Matrix
    norms: Array | None  # (rows,) squared lengths, for distances; None for dot products

    def __len__(self) -> int:
        return self.rows.shape[0]

    def __getitem__(self, at: Rows | slice) -> "Points":
        return Points(self.rows[at], None if self.norms is None else self.norms[at])

    @property
    def _by_differences(self) -> bool:
        return self.norms is not None and self.rows.shape[1] <= NARROW and self.rows.dtype == np.float32

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(self.rows.T)

    def against(self, other: "Points", dtype: Any = np.float32) -> Array:
        """(len(self), len(other)) squared distances or dot products."""
        if self._by_differences:
            distances = np.empty((len(self), len(other)), np.float32)
            _sum_differences(np.ascontiguousarray(self.rows), other._columns, distances)
            return distances
        products = np.ascontiguousarray(dense(self.rows @ other.rows.T))
        if self.norms is not None:
            _to_distances(products, self.norms, other.norms)
        with np.errstate(over="ignore"):
            return products.astype(dtype, copy=False)

    def among(self, workers: Workers) -> Array:
        """`against` themselves, for half the arithmetic."""
        out = np.empty((len(self), len(self)), np.float32)
        if self._by_differences:  # which are quicker to work out again than to mirror
            rows, columns = np.ascontiguousarray(self.rows), self._columns
            workers.map(lambda part: _sum_differences(rows[part], columns, out[part]), chunks(len(self), TILE))
            return out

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
    """Turns rows into `Points`. For distances it centres them, since a far origin wastes precision.

    Of two sets of points that meet, one must come from the rows that the space was made `around`.
    """

    distances: bool
    centre: Array | None
    dtype: Any
    idle: Array | None = None  # a mask of the columns that were all zero once centred, if they are many

    @classmethod
    def around(cls, X: Matrix, *, distances: bool, longest: float = np.inf) -> Self:
        """Float32 serves unless a product's rounding would matter, as it does past a squared length of `longest`."""
        if sp.issparse(X):
            return cls(distances, None, np.float64)
        centre = X.mean(axis=0, dtype=np.float64).astype(X.dtype) if distances else None
        allowed = longest if X.shape[1] > NARROW else FORGIVING * longest if distances else -1
        centred = X if centre is None else X - centre
        dtype, idle = np.float32 if squared_lengths(centred).max() <= allowed else np.float64, ~centred.any(axis=0)
        return cls(distances, centre, dtype, idle if idle.sum() > max(NARROW, len(idle) // 10) else None)

    def __call__(self, X: Matrix) -> Points:
        if self.centre is None:
            rows = X.astype(self.dtype, copy=False)
        else:
            wide = np.result_type(X.dtype, self.dtype)
            rows = np.subtract(dense(X), self.centre, dtype=wide).astype(self.dtype, copy=False)
        if self.idle is not None:
            rows = _merged(dense(rows), self.idle)
        return Points(rows, squared_lengths(rows) if self.distances else None)


def _merged(rows: Array, idle: Array) -> Array:
    """One column in place of all the `idle` ones. Against rows that are zero there, only their length matters."""
    merged = rows.take(np.append(np.flatnonzero(~idle), idle.argmax()), axis=1)
    lengths = np.sqrt(squared_lengths(rows.compress(idle, axis=1)))
    merged[:, -1] = np.minimum(lengths, np.finfo(rows.dtype).max)
    return merged


@compiled
def _sum_differences(rows: Array, columns: Array, out: Array) -> None:
    """Four columns at a time, over runs of the others that stay in the cache."""
    width = len(columns)
    for start in range(0, out.shape[1], TILE):
        first, stop = U(start), U(min(start + TILE, out.shape[1]))
        for i in range(len(rows)):
            for j in range(first, stop):
                out[i, j] = 0
            for k in range(width % 4):
                x = rows[i, k]
                for j in range(first, stop):
                    out[i, j] += (x - columns[k, j]) ** 2
            for k in range(width % 4, width, 4):
                p, q, r, s = U(k), U(k + 1), U(k + 2), U(k + 3)
                w, x, y, z = rows[i, p], rows[i, q], rows[i, r], rows[i, s]
                for j in range(first, stop):
                    a, b, c, d = w - columns[p, j], x - columns[q, j], y - columns[r, j], z - columns[s, j]
                    out[i, j] += a * a + b * b + c * c + d * d


@compiled
def _to_distances(products: Array, left: Array, right: Array) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            distance = left[i] + right[j] - (products[i, j] + products[i, j])
            products[i, j] = distance if distance > 0 else 0
