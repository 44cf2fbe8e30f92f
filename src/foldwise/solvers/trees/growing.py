"""Grow trees by Gini impurity: Breiman's random forests (2001) and Geurts' extra trees (2006).

A node's random draws depend only on its path from the root. So a full tree, cut at some depth or split
size, is exactly the tree that would have been grown with that limit.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.lanes import WIDTH
from foldwise.solvers.trees.binning import BINS, Binned, strides
from foldwise.solvers.trees.splitting import PLANE, Extent, Node, Rules, below, best_split, mix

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


def grow(data: Binned, y: Array, rules: Rules, seeds: Array, weights: Array | None = None) -> Trees:
    """One tree for each seed. The rows' `weights` take the place of the bootstrap."""
    rows, columns, classes = len(y), len(data.counts), len(rules.class_weights)
    most = len(seeds) * 2 * rows
    column, child, size = np.empty((3, most), np.uint32)
    entries, present = np.empty((most, 2), np.uint32), np.empty(most * classes, np.uint32)
    roots, threshold = np.zeros(len(seeds) + 1, np.uint32), np.empty(most, np.float32)
    out = Trees(roots, column, threshold, child, size, entries, present, np.empty_like(present))
    whole, real = partial(np.zeros, dtype=np.uint32), partial(np.zeros, dtype=np.float32)
    words = np.empty(rows, np.uint64)
    node = Node(
        rows=whole(rows),
        spare=whole(rows),
        draws=real(rows) + 1 if weights is None else weights.astype(np.float32),
        its_draws=real(rows),
        ends=whole(classes + 1),
        totals=real(classes),
        weights=real(classes),
        order=whole(2 * columns),
        constant=whole(columns),
        listed=whole(columns + WIDTH),
        shares=real(columns + WIDTH),
        bins=words.view(np.uint8),
        words=words,
        histogram=real(classes * PLANE),
        cells=whole(WIDTH),
        lanes=real(2 * WIDTH),
    )
    labels = y.astype(np.uint16)
    by_class, stack = np.argsort(labels, kind="stable").astype(np.uint32), np.empty((rows + 1, 5), np.int64)
    filled = _grow(data, labels, by_class, rules, seeds, node, out, stack)
    return Trees(roots, *(part[: roots[-1]].copy() for part in out[1:6]), *(p[:filled].copy() for p in out[6:]))


@compiled
def _grow(
    data: Binned, y: Array, by_class: Array, rules: Rules, seeds: Array, node: Node, out: Trees, stack: Array
) -> int:
    """Depth first, first child first, which is what lets `Node.constant` be one number."""
    nodes = filled = 0
    for tree in range(len(seeds)):
        count = _draw_rows(node, by_class, rules.bootstrap, mix(~seeds[tree]))
        _draw_columns(node, data.counts, count, mix(seeds[tree]))
        _push(stack, 0, nodes, 0, count, 0, seeds[tree])
        height, nodes = 1, nodes + 1
        while height:
            height -= 1
            top = U(height)
            at, start, stop, depth = U(stack[top, 0]), stack[top, 1], stack[top, 2], stack[top, 3]
            seed, classes = U(stack[top, 4]), _describe(node, y, start, stop, rules.class_weights, out, filled)
            out.entries[at, 0], out.entries[at, 1] = filled, filled + classes
            filled += classes
            out.column[at], out.threshold[at], out.child[at], out.size[at] = 0, np.inf, at, stop - start
            if classes == 1 or depth >= rules.max_depth or stop - start < rules.min_split:
                continue
            column, cut = best_split(data, node, Extent(start, stop, classes), rules, seed)
            if column >= 0:
                middle, lower, upper = _partition(data, node, column, np.int64(cut), start, stop)
                share = 0.5 if rules.cuts else (cut - lower) / (upper - lower)
                out.threshold[at] = _between(data.high[U(column), U(lower)], data.low[U(column), U(upper)], share)
                out.column[at], out.child[at] = column, nodes
                _push(stack, height, nodes + 1, middle, stop, depth + 1, mix(seed ^ U(1)))
                _push(stack, height + 1, nodes, start, middle, depth + 1, mix(seed ^ U(2)))
                height, nodes = height + 2, nodes + 2
        out.roots[tree + 1] = nodes
    return filled


@hot
def _push(stack: Array, height: int, at: int, start: int, stop: int, depth: int, seed: np.uint64) -> None:
    top = U(height)
    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4] = at, start, stop, depth, seed


@hot
def _draw_rows(node: Node, by_class: Array, bootstrap: bool, seed: np.uint64) -> int:
    rows, draws = node.rows, node.draws
    if bootstrap:
        for t in range(len(rows)):
            draws[t] = 0
        for t in range(len(rows)):
            draws[below(mix(seed + U(t)), len(rows))] += 1
    count = 0
    for t in range(len(rows)):
        rows[U(count)] = by_class[t]
        count += draws[by_class[t]] > 0
    return count


@hot
def _draw_columns(node: Node, bins: Array, rows: int, seed: np.uint64) -> None:
    order = node.order
    for column in range(len(bins)):
        other = below(mix(seed + U(column)), column + 1)
        order[column], order[other] = order[other], column
        node.constant[column] = rows if bins[column] == 1 else 0
    for column in range(len(bins)):
        order[U(len(bins) + column)] = order[column]


@hot
def _describe(node: Node, y: Array, start: int, stop: int, weights: Array, out: Trees, filled: int) -> int:
    """Record the node's class shares, list its rows' draws class by class, and count its classes."""
    rows, first, count = node.rows, U(filled), U(stop - start)
    if y[rows[U(start)]] == y[rows[U(stop - 1)]]:
        out.classes[first], out.shares[first] = y[rows[U(start)]], ONE
        return 1
    t, k, total = U(0), U(0), 0.0
    while t < count:
        label, draws = y[rows[U(start) + t]], 0.0
        while t < count and y[rows[U(start) + t]] == label:
            node.its_draws[t] = node.draws[rows[U(start) + t]]
            t, draws = t + U(1), draws + node.its_draws[t]
        out.classes[first + k], node.totals[k], node.weights[k] = label, draws, weights[label]
        k, total = k + U(1), total + draws * weights[label]
        node.ends[k] = t
    for c in range(k):
        out.shares[first + c] = ONE / total * node.totals[c] * node.weights[c] + 0.5
    return np.int64(k)


@hot
def _partition(data: Binned, node: Node, column: int, cut: int, start: int, stop: int) -> tuple[int, int, int]:
    """Move rows in bins up to `cut` to the front, in order and without branches.

    Returns their end, and the nearest bins in use on either side of the cut.
    """
    origin, down, across = strides(data, stop - start)
    rows, spare, kept, moved = node.rows, node.spare, U(start), U(0)
    lower = upper = U(BINS)
    for first in range(start, stop, 64):
        last, goes = min(stop, first + 64), U(0)
        for t in range(last - 1, first - 1, -1):
            slack = U(cut - np.int64(data.codes[U(origin + across * column + down * rows[U(t)])]))
            goes = goes + goes + (slack >> U(63))
            lower, upper = min(lower, slack), min(upper, ~slack)  # as unsigned, a negative one is huge
        for t in range(U(first), U(last)):
            rows[kept] = spare[moved] = rows[t]
            kept, moved, goes = kept + (~goes & U(1)), moved + (goes & U(1)), goes >> U(1)
    for t in range(moved):
        rows[kept + t] = spare[t]
    return np.int64(kept), cut - np.int64(lower), cut + 1 + np.int64(upper)


@hot
def _between(lower: float, upper: float, share: float) -> float:
    """A float32 threshold `share` of the way up, that keeps `lower` on the left and `upper` on the right."""
    threshold = np.float32((1 - share) * np.float64(lower) + share * np.float64(upper))
    return threshold if lower <= threshold < upper else lower
