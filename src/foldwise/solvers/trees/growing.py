"""Grow trees by Gini impurity: Breiman's random forests (2001) and Geurts' extra trees (2006).

A node's random draws depend only on its path from the root. So a full tree, cut at some depth or split
size, is exactly the tree that would have been grown with that limit.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import compiled, hot
from foldwise.solvers.trees.binning import BINS, Binned
from foldwise.solvers.trees.splitting import Extent, Node, Rules, U, below, best_split, mix

ONE = 1 << 24  # class shares are whole multiples of 1 / ONE, so their sums do not depend on the order


class Trees(NamedTuple):
    """Nodes of several trees. Children lie side by side after their parent, and a leaf is its own child."""

    roots: Array  # (trees + 1,)
    column: Array  # (nodes,)
    threshold: Array  # (nodes,) greater values go to the second child
    child: Array  # (nodes,)
    size: Array  # (nodes,) distinct training rows
    entries: Array  # (nodes, 2) the node's range in `classes` and `shares`
    classes: Array
    shares: Array


def grow(data: Binned, y: Array, rules: Rules, seeds: Array) -> Trees:
    """One tree for each seed."""
    (columns, rows), classes = data.codes.shape, len(rules.class_weights)
    most = len(seeds) * 2 * rows
    column, child, size = np.empty((3, most), np.uint32)
    entries, present = np.empty((most, 2), np.uint32), np.empty(most * classes, np.uint32)
    roots, threshold = np.zeros(len(seeds) + 1, np.uint32), np.empty(most, np.float32)
    out = Trees(roots, column, threshold, child, size, entries, present, np.empty_like(present))
    node = Node(
        *np.empty((4, rows), np.uint32),
        np.empty(columns, np.uint32),
        *np.zeros((3, classes)),
        np.zeros(BINS * classes, np.int32),
        np.zeros(BINS // 64, np.uint64),
        np.tile(np.arange(columns, dtype=np.uint32), (2, 1)),
    )
    stack, tally = np.empty((rows + 1, 5), np.uint64), np.zeros(classes, np.uint32)
    filled = _grow(data, y.astype(np.uint32), rules, seeds, node, out, stack, tally)
    return Trees(roots, *(part[: roots[-1]].copy() for part in out[1:6]), *(p[:filled].copy() for p in out[6:]))


@compiled
def _grow(
    data: Binned, y: Array, rules: Rules, seeds: Array, node: Node, out: Trees, stack: Array, tally: Array
) -> int:
    """Depth first, first child first, which is what lets `Node.constant` be one number."""
    nodes = filled = 0
    for tree in range(len(seeds)):
        count = _draw_rows(node, rules.bootstrap, mix(~seeds[tree]))
        for column in range(len(node.constant)):
            node.constant[column] = count if data.counts[column] == 1 else 0
        _push(stack, 0, nodes, 0, count, 0, seeds[tree])
        height, nodes = 1, nodes + 1
        while height:
            height -= 1
            at, seed = stack[height, 0], stack[height, 4]
            start, stop, depth = (
                np.int64(stack[height, 1]),
                np.int64(stack[height, 2]),
                np.int64(stack[height, 3]),
            )
            extent = _describe(node, y, start, stop, rules.class_weights, tally, out, filled)
            out.entries[at, 0], out.entries[at, 1] = filled, filled + extent.classes
            filled += extent.classes
            out.column[at], out.threshold[at], out.child[at], out.size[at] = 0, np.inf, at, stop - start
            if extent.classes == 1 or depth >= rules.max_depth or stop - start < rules.min_split:
                continue
            column, last_bin, threshold = best_split(data, node, extent, rules, seed)
            if column >= 0:
                middle = _partition(node, data.codes, column, last_bin, start, stop)
                out.column[at], out.threshold[at], out.child[at] = column, threshold, nodes
                _push(stack, height, nodes + 1, middle, stop, depth + 1, mix(seed ^ U(1)))
                _push(stack, height + 1, nodes, start, middle, depth + 1, mix(seed ^ U(2)))
                height, nodes = height + 2, nodes + 2
        out.roots[tree + 1] = nodes
    return filled


@hot
def _push(stack: Array, height: int, at: int, start: int, stop: int, depth: int, seed: np.uint64) -> None:
    stack[height, 0], stack[height, 1], stack[height, 2] = at, start, stop
    stack[height, 3], stack[height, 4] = depth, seed


@hot
def _draw_rows(node: Node, bootstrap: bool, seed: np.uint64) -> int:
    rows, draws = node.rows, node.draws
    for t in range(len(rows)):
        draws[t] = not bootstrap
    for t in range(len(rows) * bootstrap):
        draws[below(mix(seed + U(t)), len(rows))] += 1
    count = 0
    for t in range(len(rows)):
        rows[count] = t
        count += draws[t] > 0
    return count


@hot
def _describe(
    node: Node, y: Array, start: int, stop: int, weights: Array, tally: Array, out: Trees, filled: int
) -> Extent:
    """Record the node's class shares, and tag its rows with their renumbered classes."""
    rows, draws, tags = node.rows, node.draws, node.tags
    drawn = second = 0
    for t in range(U(start), U(stop)):
        label, times = y[rows[t]], draws[rows[t]]
        tags[t] = label << 16 | times << 8
        drawn, second = drawn + times, second + times * label
        if len(tally) > 2:
            tally[label] += times
    if len(tally) == 2:  # summed in registers, as adding to one cell again and again stalls
        tally[0], tally[1] = drawn - second, second
    present, total = 0, 1e-300
    for c in range(U(len(tally))):
        if tally[c]:
            out.classes[U(filled + present)], node.weights[U(present)] = c, weights[c]
            node.totals[U(present)] = tally[c] * weights[c]
            total += tally[c] * weights[c]
            tally[c] = present
            present += 1
    if 1 < present < len(tally):
        for t in range(U(start), U(stop)):
            tags[t] = tally[U(tags[t] >> 16)] << 16 | tags[t] & 0xFFFF
    for k in range(U(present)):
        out.shares[U(filled) + k] = ONE * node.totals[k] / total + 0.5
        tally[out.classes[U(filled) + k]] = 0
    return Extent(start, stop, present, drawn)


@hot
def _partition(node: Node, codes: Array, column: int, last_bin: int, start: int, stop: int) -> int:
    """Move rows in bins up to `last_bin` to the front, in order and without branches, and find their end."""
    rows, spare = node.rows, node.found
    kept, moved = U(start), U(start)
    for t in range(U(start), U(stop)):
        row = rows[t]
        stays = U(codes[U(column), row] <= last_bin)
        rows[kept] = spare[moved] = row
        kept, moved = kept + stays, moved + U(1) - stays
    for t in range(moved - U(start)):
        rows[kept + t] = spare[U(start) + t]
    return np.int64(kept)
