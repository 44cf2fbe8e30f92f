"""Nearest neighbours by a k-d tree, which on a few columns looks at few of the rows.

The search is that of Friedman, Bentley and Finkel, "An algorithm for finding best matches in logarithmic expected
time" (1977). Of rows equally near, it takes the earliest, as a search of every row does.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, Matrix, chunks, dense
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.pairwise import exact_distance
from foldwise.workers import Workers

LEAF = 24  # a leaf holds from this many rows to twice as many
SLACK = 1 - 1e-12  # the same squares, added in another order, differ by less than this


class Tree(NamedTuple):
    """A complete binary tree, in which node n has the children 2n + 1 and 2n + 2."""

    X: Array  # (rows, columns)
    lows: Array  # (nodes, columns) the corners of the box around each node's rows
    highs: Array
    members: Array  # (leaves, size) positions in `X`; those past its end only fill the leaves up
    cells: Array  # (leaves, columns, size) the members' values

    @classmethod
    def over(cls, X: Array) -> Tree:
        """Halve every node of a level at once, each along its widest column."""
        X = np.ascontiguousarray(X, np.float64)
        depth = max(0, (len(X) // LEAF).bit_length() - 1)
        members = np.arange(-(-len(X) // 2**depth) * 2**depth)
        cells = np.ascontiguousarray(X[members % len(X)].T)
        lows, highs = [], []
        for level in range(depth + 1):
            nodes = cells.reshape(len(cells), 2**level, -1)
            lows.append(nodes.min(axis=2).T)
            highs.append(nodes.max(axis=2).T)
            if level < depth:
                moves = _halving(nodes, (highs[-1] / 2 - lows[-1] / 2).argmax(axis=1))
                cells, members = cells.take(moves, axis=1), members[moves]
        parts = np.vstack(lows), np.vstack(highs), members.reshape(2**depth, -1), nodes.transpose(1, 0, 2)
        return cls(X, *map(np.ascontiguousarray, parts))

    def search(self, X: Matrix, k: int, workers: Workers) -> tuple[Array, Array]:
        """The positions and squared distances of each row's neighbours, both (rows, k), nearest first."""
        queries = np.ascontiguousarray(dense(X), np.float64)
        found, distances = np.zeros((len(queries), k), np.intp), np.empty((len(queries), k))
        workers.map(lambda part: _search(self, queries[part], found[part], distances[part]), chunks(len(queries), 2048))
        return found, distances

    def share_visited(self) -> float:
        """The share of the leaves that a search opens, judged by searches for some of the tree's own rows."""
        queries = np.ascontiguousarray(self.X[:: 1 + len(self.X) // 32])
        found, distances = np.zeros((len(queries), 8), np.intp), np.empty((len(queries), 8))
        return _search(self, queries, found, distances) / (len(queries) * len(self.members))


def _halving(nodes: Array, columns: Array) -> Array:
    """The order of all the rows that puts each node's lower half, by its own column, first."""
    _, count, size = nodes.shape
    within = np.argpartition(nodes[columns, np.arange(count)], size // 2, axis=1)
    return (within + size * np.arange(count)[:, np.newaxis]).ravel()


@compiled
def _search(tree: Tree, queries: Array, found: Array, distances: Array) -> int:
    """Go down to the nearer child first, and pass over any box beyond the k-th row. Returns the leaves opened."""
    first_leaf, opened = len(tree.members) - 1, 0
    waiting, gaps, rough = np.empty(64, np.intp), np.empty(64), np.empty(tree.members.shape[1])
    for row in range(len(queries)):
        for rank in range(found.shape[1]):
            distances[row, rank] = np.inf
        waiting[0], gaps[0], count = 0, 0.0, 1
        while count:
            count -= 1
            node = waiting[count]
            if gaps[count] * SLACK > distances[row, 0]:
                continue
            if node >= first_leaf:
                _open(tree, node - first_leaf, queries, row, rough, found, distances)
                opened += 1
                continue
            left, right = _gap(tree, 2 * node + 1, queries, row), _gap(tree, 2 * node + 2, queries, row)
            nearer, further = (2 * node + 1, 2 * node + 2) if left <= right else (2 * node + 2, 2 * node + 1)
            waiting[count], gaps[count] = further, max(left, right)
            waiting[count + 1], gaps[count + 1] = nearer, min(left, right)
            count += 2
        _sort_heap(found, distances, row)
    return opened


@hot
def _gap(tree: Tree, node: int, queries: Array, row: int) -> float:
    """The squared distance to a node's box."""
    total = 0.0
    for column in range(queries.shape[1]):
        value = queries[U(row), column]
        total += max(tree.lows[U(node), column] - value, value - tree.highs[U(node), column], 0.0) ** 2
    return min(total, 1e308)


@hot
def _open(tree: Tree, leaf: int, queries: Array, row: int, rough: Array, found: Array, distances: Array) -> None:
    """Measure a whole leaf in a loop that vectorises, and those that come near as every other search does."""
    for t in range(len(rough)):
        rough[t] = 0
    for column in range(queries.shape[1]):
        value = queries[row, column]
        for t in range(len(rough)):
            rough[t] += (value - tree.cells[U(leaf), column, t]) ** 2
    for t in range(len(rough)):
        other = tree.members[U(leaf), t]
        if min(rough[t], 1e308) * SLACK <= distances[U(row), 0] and other < len(tree.X):
            distance = exact_distance(queries, row, tree.X, other)
            if _before(distance, other, distances[row, 0], found[row, 0]):
                _sift(found, distances, row, found.shape[1], other, distance)


@hot
def _before(distance: float, position: int, other_distance: float, other_position: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (position < other_position))


@hot
def _sift(found: Array, distances: Array, row: int, size: int, position: int, distance: float) -> None:
    """A row's neighbours so far are a heap of `size` with the furthest on top. This one takes the top's place."""
    r, at = U(row), np.int64(0)
    while 2 * at + 1 < size:
        left, right = U(2 * at + 1), U(2 * at + 2 if 2 * at + 2 < size else 2 * at + 1)
        child = right if _before(distances[r, left], found[r, left], distances[r, right], found[r, right]) else left
        if not _before(distance, position, distances[r, child], found[r, child]):
            break
        found[r, U(at)], distances[r, U(at)] = found[r, child], distances[r, child]
        at = np.int64(child)
    found[r, U(at)], distances[r, U(at)] = position, distance


@hot
def _sort_heap(found: Array, distances: Array, row: int) -> None:
    for last in range(found.shape[1] - 1, 0, -1):
        position, distance = found[row, last], distances[row, last]
        found[row, last], distances[row, last] = found[row, 0], distances[row, 0]
        _sift(found, distances, row, last, position, distance)
