"""Exact Shapley values of trees, as in TreeSHAP (Lundberg and others, 2020), in time linear in the depth.

A column that is left out sends a row down both branches, in the shares in which the training rows went. For one leaf,
let z be the product of the shares at a column's cuts on the way there, and o be 1 if the row passes all those cuts,
or else 0. The column's value is the leaf's, times (o - z), times the integral over t from 0 to 1 of the product of
z (1 - t) + o t over the other columns. That is a polynomial, so a few Gauss-Legendre points give it exactly, and the
products at those points are carried down the tree once, and summed on the way back up.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, chunks
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.workers import Workers

TILE = 128  # rows that go through a tree together
LEAF = -1


class Grove(NamedTuple):
    """Trees whose leaves add up. A node comes after its parent."""

    roots: Array  # (trees,)
    children: Array  # (nodes, 2), or LEAF
    column: Array  # (nodes,)
    threshold: Array  # (nodes,) greater values go to the second child
    gaps_first: Array  # (nodes,)
    words: Array  # (nodes, 2) a category's range in `bits`, which is empty for a number
    bits: Array  # of 32 codes each; a code whose bit is set goes to the first child
    rows: Array  # (nodes,) how many training rows came by
    entries: Array  # (nodes, 2) a leaf's range in `outputs` and `values`
    outputs: Array
    values: Array

    def typed(self) -> Grove:
        """Any trees in the same types, so that the loops are compiled once."""
        reals = {"threshold", "rows", "values"}
        return Grove(*(np.array(v, float if k in reals else np.int64, order="C") for k, v in self._asdict().items()))


class Paths(NamedTuple):
    """For each node, what is known of the way to it before any row is seen."""

    parent: Array
    depth: Array
    earlier: Array  # the last node on the way that a cut of the parent's column led to, or else the root
    distinct: Array  # how many columns are cut on the way
    share: Array  # z: of the parent's column
    reach: Array  # the share of all the training rows


class Space(NamedTuple):
    """Working space for one tile of rows."""

    points: Array  # (2, points) Gauss-Legendre's on the range 0 to 1, and their weights
    passes: Array  # (depths, rows) o: of the column whose cut led here
    products: Array  # (depths, points, rows)
    sums: Array  # (depths, points, rows) over the leaves beneath, of value times product
    leaf: Array  # (rows,)


class Shapley:
    """A grove, ready for rows."""

    def __init__(self, grove: Grove, outputs: int) -> None:
        self.grove, self.base, nodes = grove.typed(), np.zeros(outputs), len(grove.column)
        self.paths = Paths(*np.zeros((4, nodes), np.int64), *np.ones((2, nodes)))
        self.paths.parent[:] = np.arange(nodes)
        _trace(self.grove, self.paths, self.base)
        places, weights = np.polynomial.legendre.leggauss(max(1, (int(self.paths.distinct.max()) + 1) // 2))
        self._points, self._depths = np.array([places + 1, weights]) / 2, int(self.paths.depth.max()) + 1

    def __call__(self, table: Array, weights: Array, workers: Workers) -> Array:
        """(rows, columns) from `table` (columns, rows), for the outputs' sum under `weights` (rows, outputs)."""

        def tile(rows: slice) -> Array:
            workers.check()
            cells, count = np.array(table[:, rows], float, order="C"), rows.stop - rows.start
            products, sums = np.ones((2, self._depths, self._points.shape[1], count))
            space = Space(self._points, np.ones((self._depths, count)), products, sums, np.empty(count))
            out = np.zeros(cells.shape)
            _add_values(self.grove, self.paths, cells, np.array(weights[rows].T, float, order="C"), space, out)
            return out.T

        return np.vstack(workers.map(tile, chunks(len(weights), TILE)))


@compiled
def _trace(grove: Grove, paths: Paths, base: Array) -> None:
    for node in range(len(grove.column)):
        first, second = grove.children[node, 0], grove.children[node, 1]
        if first == LEAF:
            for entry in range(grove.entries[node, 0], grove.entries[node, 1]):
                base[grove.outputs[entry]] += paths.reach[node] * grove.values[entry]
            continue
        earlier = node
        while paths.depth[earlier] and grove.column[paths.parent[earlier]] != grove.column[node]:
            earlier = paths.parent[earlier]
        total = grove.rows[first] + grove.rows[second]
        for side in range(2):
            child = grove.children[node, side]
            share = grove.rows[child] / total if total else 0.5
            paths.parent[child], paths.depth[child], paths.earlier[child] = node, paths.depth[node] + 1, earlier
            paths.distinct[child] = paths.distinct[node] + (paths.depth[earlier] == 0)
            paths.share[child], paths.reach[child] = paths.share[earlier] * share, paths.reach[node] * share


@compiled
def _add_values(grove: Grove, paths: Paths, table: Array, weights: Array, space: Space, out: Array) -> None:
    """Depth first. A root's products and passes stay 1."""
    for root in grove.roots:
        node = grove.children[root, 0]
        while node != LEAF:
            _follow(grove, paths, node, table, space)
            _descend(paths, node, space)
            if grove.children[node, 0] != LEAF:
                node = grove.children[node, 0]
                continue
            _value_leaf(grove, node, paths.depth[node], weights, space)
            following = LEAF
            while following == LEAF and node != root:
                parent = paths.parent[node]
                is_first = node == grove.children[parent, 0]
                _ascend(paths, node, is_first, space, out[grove.column[parent]])
                node, following = parent, grove.children[parent, 1] if is_first else LEAF
            node = following


@hot
def _follow(grove: Grove, paths: Paths, node: int, table: Array, space: Space) -> None:
    """Which rows pass the cut that leads to the node, and every earlier cut of its column."""
    parent = paths.parent[node]
    cells, is_first = table[grove.column[parent]], node == grove.children[parent, 0]
    passes, passed = space.passes[paths.depth[node]], space.passes[paths.depth[paths.earlier[node]]]
    start, stop = grove.words[parent, 0], grove.words[parent, 1]
    if start == stop:
        threshold, gaps_first = grove.threshold[parent], grove.gaps_first[parent] != 0
        for r in range(len(passes)):
            goes_first = (cells[r] <= threshold) | (gaps_first & (cells[r] != cells[r]))
            passes[r] = passed[r] if goes_first == is_first else 0.0
        return
    for r in range(len(passes)):
        goes_first = False
        if 0 <= cells[r] < 32 * (stop - start):
            code = np.int64(cells[r])
            goes_first = (grove.bits[start + (code >> 5)] >> (code & 31)) & 1 == 1
        passes[r] = passed[r] if goes_first == is_first else 0.0


@hot
def _descend(paths: Paths, node: int, space: Space) -> None:
    """The column's earlier factor gives way to its new one."""
    depth, earlier = U(paths.depth[node]), paths.earlier[node]
    passes, passed = space.passes[depth], space.passes[paths.depth[earlier]]
    z, z_before = paths.share[node], paths.share[earlier]
    left_before = z / z_before if z_before else 0.0
    for point in range(space.points.shape[1]):
        t = space.points[0, point]
        inverse = 1 / (z_before * (1 - t) + t)
        leaves_here, stays = z * (1 - t) * inverse, t * inverse
        products, above = space.products[depth, point], space.products[depth - U(1), point]
        for r in range(len(passes)):
            products[r] = above[r] * ((leaves_here if passed[r] else left_before) + passes[r] * stays)


@hot
def _value_leaf(grove: Grove, node: int, depth: int, weights: Array, space: Space) -> None:
    leaf = space.leaf
    for r in range(len(leaf)):
        leaf[r] = 0
    for entry in range(grove.entries[node, 0], grove.entries[node, 1]):
        value, weight = grove.values[entry], weights[grove.outputs[entry]]
        for r in range(len(leaf)):
            leaf[r] += value * weight[r]
    for point in range(space.points.shape[1]):
        sums, products = space.sums[depth, point], space.products[depth, point]
        for r in range(len(leaf)):
            sums[r] = products[r] * leaf[r]


@hot
def _ascend(paths: Paths, node: int, is_first: bool, space: Space, out: Array) -> None:
    """Credit the column for the leaves beneath, less what its earlier cut will be credited for the same leaves."""
    depth, earlier = U(paths.depth[node]), paths.earlier[node]
    passes, passed = space.passes[depth], space.passes[paths.depth[earlier]]
    z, z_before, keeps = paths.share[node], paths.share[earlier], 0.0 if is_first else 1.0
    for point in range(space.points.shape[1]):
        t, weight = space.points[0, point], space.points[1, point]
        if_left = -1 / (1 - t)
        for_passed = weight * (if_left - (1 - z_before) / (z_before * (1 - t) + t))
        for_passes = weight * ((1 - z) / (z * (1 - t) + t) - if_left)
        sums, above = space.sums[depth, point], space.sums[depth - U(1), point]
        for r in range(len(out)):
            out[r] += sums[r] * (passed[r] * for_passed + passes[r] * for_passes)
            above[r] = keeps * above[r] + sums[r]
