"""Nearest neighbours, searched once at the largest k."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Prediction, chunks
from foldwise.solvers.compiled import compiled, hot
from foldwise.solvers.pairwise import Points, Space
from foldwise.stored import stored
from foldwise.workers import Workers

ROUNDING = 2e-6  # allows for the error of a float32 matrix product, as a share of the squared lengths


@dataclass(frozen=True)
class Index:
    """Rows to search among."""

    X: Matrix
    space: Space
    points: Points

    @classmethod
    def over(cls, X: Matrix) -> "Index":
        space = Space.around(X, distances=True, longest=1e30)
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
        if sp.issparse(self.X):  # its products are float64, so there is no second look
            queries = known = np.empty((0, 0))
        else:
            known = np.ascontiguousarray(self.X)
            queries = np.ascontiguousarray(X, np.float64)
        _pick(rough, norms.astype(float), _bounds(rough, k + 1), queries, known, found, distances)
        return found[:, :k], distances[:, :k]


def _bounds(rough: Array, count: int) -> Array:
    """For each row, a distance with at least `count` others within it, and not many more.

    It is the `count`-th least of some groups' minima, which vector instructions find without a branch.
    """
    groups = 6 * count + 64
    if (each := rough.shape[1] // groups) < 2:
        return np.full(len(rough), np.inf)
    minima = rough[:, : each * groups].reshape(len(rough), each, groups).min(axis=1)
    return np.partition(minima, count - 1)[:, count - 1].astype(float)


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours:
    X: Matrix
    y: Array
    k: int
    by_distance: bool

    @cached_property
    def _index(self) -> Index:
        return Index.over(self.X)

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        found, distances = self._index.search(X, self.k, workers)
        return vote(self.y[found], distances, self.y.max() + 1, self.k, self.by_distance)


def vote(labels: Array, distances: Array, classes: int, k: int, by_distance: bool) -> Prediction:
    shares = np.zeros((len(labels), classes))
    _vote(labels, np.ascontiguousarray(distances), int(k), by_distance, shares)
    return Prediction.from_probabilities(shares)


@compiled
def _vote(labels: Array, distances: Array, k: int, by_distance: bool, shares: Array) -> None:
    """As in scikit-learn, neighbours at distance 0 take the whole of a vote by distance."""
    for row in range(len(labels)):
        total = 0.0
        for rank in range(k):
            weight = 1.0
            if by_distance:
                weight = 1 / np.sqrt(distances[row, rank]) if distances[row, 0] else distances[row, rank] == 0
            shares[row, labels[row, rank]] += weight
            total += weight
        for c in range(shares.shape[1]):
            shares[row, c] /= total


@compiled
def _pick(
    rough: Array, norms: Array, bounds: Array, queries: Array, known: Array, found: Array, distances: Array
) -> None:
    """Rank by the rough distances, and again by exact ones wherever rounding could have mattered."""
    last = found.shape[1] - 1
    for row in range(len(rough)):
        distances[row, :] = np.inf
        bound = bounds[row]
        for other in range(rough.shape[1]):
            if rough[row, other] <= bound and rough[row, other] < distances[row, last]:
                _insert(found, distances, row, other, rough[row, other])
        error = ROUNDING * (3 * norms[row] + 2 * distances[row, last - 1])
        doubtful = distances[row, 0] < 1000 * error
        for rank in range(last):
            doubtful |= distances[row, rank + 1] - distances[row, rank] <= error
        if doubtful and len(known):
            reach = min(distances[row, last - 1] + error, 1e308)
            distances[row, :] = np.inf
            for other in range(rough.shape[1]):
                if rough[row, other] <= reach and distances[row, last - 1] > 0:
                    _insert(found, distances, row, other, _distance(queries, row, known, other))


@hot
def _insert(found: Array, distances: Array, row: int, other: int, distance: float) -> None:
    rank = found.shape[1] - 1
    while rank > 0 and distances[row, np.uint64(rank - 1)] > distance:
        here, ahead = np.uint64(rank), np.uint64(rank - 1)
        found[row, here], distances[row, here] = found[row, ahead], distances[row, ahead]
        rank -= 1
    found[row, rank], distances[row, rank] = other, distance


@hot
def _distance(queries: Array, row: int, known: Array, other: int) -> float:
    total = 0.0
    for column in range(known.shape[1]):
        gap = queries[row, column] - known[other, column]
        total += gap * gap
    return total
