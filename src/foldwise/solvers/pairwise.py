"""Squared distances and dot products between rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Rows, chunks, dense
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.lanes import WIDTH, Lanes, load, spread, store
from foldwise.solvers.spread import middle, squared_lengths
from foldwise.workers import Workers

TILE = 512
PANEL, RUN = 8 * WIDTH, 4  # rows that are measured side by side, and panels that stay in the cache
NARROW = 64  # up to this many columns, summing squared differences costs little more than writing their sum
FORGIVING = 64  # differences do not cancel as products do, so float32 serves squared lengths this many times as long
FAR = 1e4  # float64 serves squared lengths this many times as long, with digits to spare; beyond, distances are mended
CANCELLED = 1e-7  # a distance under this share of the squared lengths has lost too many of float64's digits


@dataclass(frozen=True)
class Points:
    """Rows made ready for products with each other."""

    rows: Matrix
    norms: Array | None  # (rows,) squared lengths, for distances; None for dot products
    given: Matrix | None = None  # the rows uncentred, if some lie so far out that their products cancel

    def __len__(self) -> int:
        return self.rows.shape[0]

    def __getitem__(self, at: Rows | slice) -> Points:
        return Points(*(None if part is None else part[at] for part in (self.rows, self.norms, self.given)))

    @property
    def cost(self) -> float:
        """Rough nanoseconds for one distance or product."""
        rows, columns = self.rows.shape
        if sp.issparse(self.rows):
            return 5 + 3 * (self.rows.nnz / rows) ** 2 / columns
        return 0.2 + 0.04 * columns if self.rows.dtype == np.float32 else 2 + 0.07 * columns

    @property
    def _by_differences(self) -> bool:
        return self.norms is not None and self.rows.shape[1] <= NARROW and self.rows.dtype == np.float32

    @cached_property
    def _panels(self) -> Array:
        """(panels, columns, PANEL) the rows side by side, with zeros after the last."""
        padded = np.zeros((-(-len(self) // PANEL), PANEL, self.rows.shape[1]), np.float32)
        padded.reshape(len(padded) * PANEL, self.rows.shape[1])[: len(self)] = self.rows
        return np.ascontiguousarray(padded.mT)

    def against(self, other: Points, dtype: Any = np.float32) -> Array:
        """(len(self), len(other)) squared distances or dot products."""
        if self._by_differences:
            distances = np.empty((len(self), len(other)), np.float32)
            _sum_differences(np.ascontiguousarray(self.rows), other._panels, distances)
            return distances
        with np.errstate(over="ignore", invalid="ignore"):
            products = np.ascontiguousarray(dense(self.rows @ other.rows.T))
            if self.norms is not None:
                _to_distances(products, self.norms, other.norms)
            if self.given is not None:
                self._mend(products, other)
            return products.astype(dtype, copy=False)

    def _mend(self, distances: Array, other: Points) -> None:
        """Work out again, from the rows' differences, the distances that cancelled or overflowed."""
        assert self.norms is not None and other.norms is not None
        left, right = np.nonzero(~(distances > CANCELLED * np.add.outer(self.norms, other.norms)))
        distances[left, right] = between_pairs(self.given, left, other.given, right)

    def among(self, workers: Workers) -> Array:
        """`against` themselves, for half the arithmetic."""
        out = np.empty((len(self), len(self)), np.float32)
        if self._by_differences:  # which are quicker to work out again than to mirror
            rows, panels = np.ascontiguousarray(self.rows), self._panels
            workers.map(lambda part: _sum_differences(rows[part], panels, out[part]), chunks(len(self), TILE))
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
    far: bool = False  # whether some rows lie so far out that their distances must be mended
    scale: float = 1.0  # what the rows are multiplied by first

    @classmethod
    def around(cls, X: Matrix, *, distances: bool, longest: float = np.inf, scale: float = 1.0) -> Self:
        """Float32 serves unless a product's rounding would matter, as it does past a squared length of `longest`."""
        with np.errstate(over="ignore", invalid="ignore"):
            X = _scaled(X, scale)
            if sp.issparse(X):
                far = distances and squared_lengths(X.astype(float, copy=False)).max() > FAR * longest
                return cls(distances, None, np.float64, far=far, scale=scale)
            centre = X.mean(axis=0, dtype=np.float64).astype(X.dtype) if distances else None
            centred = X if centre is None else X - centre
            reach = squared_lengths(centred).max()
        if distances and not reach <= FAR * longest:
            return cls(distances, middle(X), np.float64, far=True, scale=scale)
        dtype = np.float32 if reach <= _allowed(longest, X.shape[1], distances) else np.float64
        idle = ~centred.any(axis=0)
        return cls(distances, centre, dtype, idle if idle.sum() > max(NARROW, len(idle) // 10) else None, scale=scale)

    def __call__(self, X: Matrix) -> Points:
        with np.errstate(over="ignore"):  # a new row may be too far off for float32, and is then infinitely far
            X = _scaled(X, self.scale)
            if self.centre is None:
                rows = X.astype(self.dtype, copy=False)
            else:
                wide = np.result_type(X.dtype, self.dtype)
                rows = np.subtract(dense(X), self.centre, dtype=wide).astype(self.dtype, copy=False)
            if self.idle is not None:
                rows = _merged(dense(rows), self.idle)
            norms = squared_lengths(rows) if self.distances else None
        return Points(rows, norms, X.astype(float, copy=False) if self.far else None)


def _allowed(longest: float, columns: int, distances: bool) -> float:
    """The longest squared length for float32. A few columns' products cost no more in float64."""
    if columns > NARROW:
        return longest
    return FORGIVING * longest if distances else -1


def _scaled(X: Matrix, scale: float) -> Matrix:
    return X if scale == 1 else X.astype(float) * scale


def between_pairs(X: Matrix, left: Rows, Z: Matrix, right: Rows) -> Array:
    """The squared distance from each `X[left]` to its own `Z[right]`."""
    distances = np.empty(len(left))
    if sp.issparse(X) or sp.issparse(Z):
        X, Z = sp.csr_matrix(X, dtype=float), sp.csr_matrix(Z, dtype=float)
        for part in chunks(len(left), 10_000):
            distances[part] = squared_lengths(X[left[part]] - Z[right[part]])
    else:
        _pair_by_pair(np.ascontiguousarray(X), left.copy(), np.ascontiguousarray(Z), right.copy(), distances)
    return distances


@compiled
def _pair_by_pair(X: Array, left: Rows, Z: Array, right: Rows, out: Array) -> None:
    for pair in range(len(out)):
        out[pair] = exact_distance(X, left[pair], Z, right[pair])


@hot
def exact_distance(X: Array, row: int, Z: Array, other: int) -> float:
    """Squared, and always finite."""
    total = 0.0
    for column in range(Z.shape[1]):
        gap = X[row, column] - Z[other, column]
        total += gap * gap
    return min(total, 1e308)


def _merged(rows: Array, idle: Array) -> Array:
    """One column in place of all the `idle` ones. Against rows that are zero there, only their length matters."""
    merged = rows.take(np.append(np.flatnonzero(~idle), idle.argmax()), axis=1)
    lengths = np.sqrt(squared_lengths(rows.compress(idle, axis=1)))
    merged[:, -1] = np.minimum(lengths, np.finfo(rows.dtype).max)
    return merged


@compiled
def _sum_differences(rows: Array, panels: Array, out: Array) -> None:
    """Over runs of panels that stay in the cache. The last panel may be part empty, so it goes by way of `spare`."""
    count, spare = out.shape[1], np.empty(PANEL, np.float32)
    whole = count // PANEL
    for first in range(0, whole, RUN):
        for row in range(len(rows)):
            for panel in range(first, min(first + RUN, whole)):
                _against_panel(rows, row, panels, panel, out, row * count + panel * PANEL)
    if whole < len(panels):
        for row in range(len(rows)):
            _against_panel(rows, row, panels, whole, spare, 0)
            for other in range(whole * PANEL, count):
                out[row, other] = spare[other - whole * PANEL]


@hot
def _against_panel(rows: Array, row: int, panels: Array, panel: int, out: Array, at: int) -> None:
    """Eight sums, which stay in registers and do not wait for each other. `at` is a flat position in `out`."""
    a = b = c = d = e = f = g = h = spread(np.float32(0))
    for column in range(rows.shape[1]):
        given = spread(rows[U(row), column]), panels, (panel * rows.shape[1] + column) * PANEL
        a, b, c, d = a + _square(*given, 0), b + _square(*given, 1), c + _square(*given, 2), d + _square(*given, 3)
        e, f, g, h = e + _square(*given, 4), f + _square(*given, 5), g + _square(*given, 6), h + _square(*given, 7)
    for part, total in enumerate((a, b, c, d, e, f, g, h)):
        store(out, at + part * WIDTH, total)


@hot
def _square(value: Lanes, panels: Array, start: int, part: int) -> Lanes:
    gap = value - load(panels, start + part * WIDTH)
    return gap * gap


@compiled
def _to_distances(products: Array, left: Array, right: Array) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            distance = left[i] + right[j] - (products[i, j] + products[i, j])
            products[i, j] = np.inf if np.isnan(distance) else max(distance, 0)  # NaN comes of an overflow
