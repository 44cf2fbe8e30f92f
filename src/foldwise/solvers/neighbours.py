"""Nearest neighbours, searched once at the largest k."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Prediction, chunks, dense
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.kdtree import Tree
from foldwise.solvers.pairwise import CANCELLED, Points, Space, between_pairs, exact_distance
from foldwise.solvers.spread import middle, spacing
from foldwise.workers import Workers

ROUNDING = 2e-6  # allows for the error of a float32 matrix product, as a share of the squared lengths
TREE_ROWS, TREE_COLUMNS = 2000, 16  # a tree is considered from this many rows, and up to this many columns
TREE_SHARE = 0.15  # a row costs a tree several times what it costs a search of all of them


def index_for(X: Matrix) -> Tree | Index:
    """Whichever searches these rows for less. Both find the same neighbours."""
    if not sp.issparse(X) and len(X) >= TREE_ROWS and X.shape[1] <= TREE_COLUMNS:
        tree = Tree.over(X)
        if tree.share_visited() < TREE_SHARE:
            return tree
    return Index.over(X)


def space_around(X: Matrix) -> Space:
    """One precise enough that its rough distances leave few rows in doubt."""
    near = spacing(X)
    if 1e-20 < near < 1e24:
        return Space.around(X, distances=True, longest=1e4 * near)
    return Space(True, None if sp.issparse(X) else middle(X), np.float64, far=True)


@dataclass(frozen=True)
class Index:
    """Rows to search among, by measuring all of them."""

    X: Matrix
    space: Space
    points: Points

    @classmethod
    def over(cls, X: Matrix) -> Index:
        space = space_around(X)
        return cls(X, space, space(X))

    def search(self, X: Matrix, k: int, workers: Workers) -> tuple[Array, Array]:
        """The positions and squared distances of each row's neighbours, both (rows, k), nearest first."""

        def search_part(rows: slice) -> tuple[Array, Array]:
            queries = self.space(X[rows])
            rough = queries.against(self.points, queries.rows.dtype)
            return self.pick(rough, X[rows], queries.norms, k)

        parts = workers.map(search_part, chunks(X.shape[0], max(64, 1_000_000 // len(self.points))))
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    def pick(self, rough: Array, X: Matrix, norms: Array | None, k: int) -> tuple[Array, Array]:
        """`search`, given the `rough` distances of `X` to all the rows, with infinity for those to pass over."""
        assert norms is not None
        found, distances = np.zeros((len(rough), k + 1), np.intp), np.empty((len(rough), k + 1))
        if sp.issparse(self.X):  # its products are float64, and mended if need be, so they are ranked but once
            queries = known = np.empty((0, 0))
        else:
            known = np.ascontiguousarray(self.X)
            queries = np.ascontiguousarray(dense(X), np.float64)
        _pick(Rough.of(rough, k + 1), _errors(norms, rough.dtype), queries, known, found, distances)
        if sp.issparse(self.X):  # a product leaves a row a little way from its copy, and a vote by distance needs 0
            rows, ranks = np.nonzero(distances < CANCELLED * norms[:, np.newaxis])
            distances[rows, ranks] = between_pairs(X, rows, self.X, found[rows, ranks])
        return found[:, :k], distances[:, :k]


def _errors(norms: Array, dtype: Any) -> Array:
    """The part of a rough distance's error that comes of the row's own length. Infinite if it may have overflowed."""
    rounding = ROUNDING * float(np.finfo(norms.dtype).eps / np.finfo(np.float32).eps)
    errors = 3 * rounding * norms.astype(float) + 1000 * float(np.finfo(dtype).tiny)
    return np.where(norms < np.finfo(dtype).max / 100, errors, np.inf)


class Rough(NamedTuple):
    """Rough distances, dealt into groups whose minima say where the least can be.

    Vector instructions find the minima without a branch, and most groups then need no second look.
    """

    distances: Array  # (rows, others); the last few may be in no group
    minima: Array  # (rows, groups)
    bounds: Array  # (rows,) a distance with at least `count` others within it, and not many more

    @classmethod
    def of(cls, distances: Array, count: int) -> Rough:
        rows, groups = len(distances), 6 * count + 64
        if (each := distances.shape[1] // groups) < 2:
            return cls(distances, np.empty((rows, 0), distances.dtype), np.full(rows, np.inf))
        minima = distances[:, : each * groups].reshape(rows, each, groups).min(axis=1)
        return cls(distances, minima, np.partition(minima, count - 1)[:, count - 1].astype(float))


@dataclass(frozen=True)
class Neighbours:
    X: Matrix
    y: Array  # class numbers, or floats in a regression
    k: int
    by_distance: bool

    @cached_property
    def _index(self) -> Tree | Index:
        return index_for(self.X)

    @cached_property
    def _ballots(self) -> Ballots:
        return Ballots.of(self.y)

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        found, distances = self._index.search(X, self.k, workers)
        return self._ballots.count(found, distances, self.k, self.by_distance)


@dataclass(frozen=True)
class Ballots:
    """What each known row adds to a prediction: 1 to its class's column, or its target to a regression's only one."""

    columns: Array  # (rows,)
    amounts: Array  # (rows,)
    classes: int  # 0 in a regression

    @classmethod
    def of(cls, y: Array) -> Ballots:
        if y.dtype.kind == "f":
            return cls(np.zeros(len(y), np.intp), y.astype(float), 0)
        return cls(y.astype(np.intp), np.ones(len(y)), int(y.max()) + 1)

    def count(self, found: Array, distances: Array, k: int, by_distance: bool) -> Prediction:
        """From the first `k` of each row's neighbours."""
        means, nearest = np.zeros((len(found), max(1, self.classes))), map(np.ascontiguousarray, (found, distances))
        _average(self.columns, self.amounts, *nearest, int(k), by_distance, means)
        return Prediction.from_probabilities(means) if self.classes else Prediction(means[:, 0])


@compiled
def _average(
    columns: Array, amounts: Array, found: Array, distances: Array, k: int, by_distance: bool, means: Array
) -> None:
    """As in scikit-learn, neighbours at distance 0 take the whole of a vote by distance."""
    for row in range(len(found)):
        total = 0.0
        for rank in range(k):
            weight = 1.0
            if by_distance:
                weight = 1 / np.sqrt(distances[row, rank]) if distances[row, 0] else distances[row, rank] == 0
            other = U(found[row, rank])
            means[row, U(columns[other])] += weight * amounts[other]
            total += weight
        for c in range(means.shape[1]):
            means[row, c] /= total


@compiled
def _pick(rough: Rough, errors: Array, queries: Array, known: Array, found: Array, distances: Array) -> None:
    """Rank by the rough distances, and again by exact ones wherever rounding could have mattered."""
    last = found.shape[1] - 1
    groups, near = np.empty(rough.minima.shape[1], U), np.empty(rough.distances.shape[1], np.intp)
    for row in range(len(found)):
        distances[row, :] = np.inf
        for other in near[: _within(rough, row, rough.bounds[row], groups, near)]:
            if rough.distances[row, other] < distances[row, last]:
                _insert(found, distances, row, other, np.float64(rough.distances[row, other]))
        error, overflowed = errors[row] + 2 * ROUNDING * distances[row, last - 1], errors[row] == np.inf
        doubtful = overflowed or distances[row, 0] < 1000 * error
        for rank in range(last):
            doubtful |= distances[row, rank + 1] - distances[row, rank] <= error
        if doubtful and len(known):
            reach = np.inf if overflowed else min(distances[row, last - 1] + error, 1e308)
            distances[row, :] = np.inf
            for other in near[: _within(rough, row, reach, groups, near)]:
                if distances[row, last - 1] > 0:
                    _insert(found, distances, row, other, exact_distance(queries, row, known, other))


@hot
def _within(rough: Rough, row: int, reach: float, groups: Array, near: Array) -> int:
    """List in `near`, in order, the others within `reach` of a row, and return their count. `groups` is room."""
    live = count = start = 0
    for group in range(len(groups)):
        groups[U(live)] = group
        live += rough.minima[U(row), group] <= reach
    while 0 < len(groups) <= len(near) - start:
        for at in range(live):
            near[U(count)] = other = U(start) + groups[at]
            count += rough.distances[U(row), other] <= reach
        start += len(groups)
    for spare in range(start, len(near)):
        near[U(count)] = spare
        count += rough.distances[U(row), U(spare)] <= reach
    return count


@hot
def _insert(found: Array, distances: Array, row: int, other: int, distance: float) -> None:
    rank = found.shape[1] - 1
    while rank > 0 and distances[row, np.uint64(rank - 1)] > distance:
        here, ahead = np.uint64(rank), np.uint64(rank - 1)
        found[row, here], distances[row, here] = found[row, ahead], distances[row, ahead]
        rank -= 1
    found[row, rank], distances[row, rank] = other, distance
