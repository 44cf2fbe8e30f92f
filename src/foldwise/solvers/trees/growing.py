"""Grow trees: Breiman's random forests (2001) and Geurts' extra trees (2006).

A node's random draws depend only on its path from the root. So a full tree, cut at some depth or split
size, is exactly the tree that would have been grown with that limit.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.lanes import WIDTH
from foldwise.solvers.pointers import as_pointers
from foldwise.solvers.trees.binning import BINS, Binned, Codes, strides
from foldwise.solvers.trees.sample import TOP, Sample
from foldwise.solvers.trees.splitting import PLANE, Extent, Node, Rules, below, best_split, mix

ONE = 1 << 24  # class shares are whole multiples of 1 / ONE, so their sums do not depend on the order
EXACT = 1 << 24  # float32 holds every whole number up to this
FEWEST_STEPS = 1 << 12  # across the range of a node's targets
LARGEST_SIZE = 2.0**31


class Trees(NamedTuple):
    """Nodes of several trees. Children lie side by side after their parent, and a leaf is its own child.

    A regression's node has the classes 0 and 1, and the second's part of their shares is its place along the span.
    """

    roots: Array  # (trees + 1,)
    column: Array  # (nodes,)
    threshold: Array  # (nodes,) greater values go to the second child
    child: Array  # (nodes,)
    size: Array  # (nodes,) distinct training rows, or the rows that their weights stand for
    entries: Array  # (nodes, 2) the node's range in `classes` and `shares`
    classes: Array
    shares: Array


def grow(data: Binned, sample: Sample, rules: Rules, seeds: Array, draws: Array | None = None) -> Trees:
    """One tree for each seed. Without the bootstrap, `draws` may weigh the rows anew."""
    rows, classes = len(sample.y), len(rules.class_weights)
    most = len(seeds) * 2 * rows
    column, child, size = np.empty((3, most), np.uint32)
    entries, present = np.empty((most, 2), np.uint32), np.empty(most * classes, np.uint32)
    roots, threshold = np.zeros(len(seeds) + 1, np.uint32), np.empty(most, np.float32)
    out = Trees(roots, column, threshold, child, size, entries, present, np.empty_like(present))
    node = _working_space(sample.weights if draws is None else draws, len(data.counts), classes)
    stack = np.empty((rows + 1, 5), np.int64)
    filled = _grow(data, sample._replace(span=None), rules, seeds, node, out, stack)  # one signature for both tasks
    return Trees(roots, *(part[: roots[-1]].copy() for part in out[1:6]), *(p[:filled].copy() for p in out[6:]))


def _working_space(draws: Array, columns: int, classes: int) -> Node:
    whole, real = partial(np.zeros, dtype=np.uint32), partial(np.zeros, dtype=np.float32)
    rows, words = len(draws), np.empty(len(draws), np.uint64)
    return Node(
        rows=whole(rows),
        spare=whole(rows),
        draws=draws.astype(np.float32),
        its_draws=real(2 * rows),
        ends=whole(classes + 1),
        totals=real(classes),
        weights=real(classes) + 1,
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


@compiled
def _grow(
    data: Binned, its_sample: Sample, its_rules: Rules, seeds: Array, space: Node, trees: Trees, stack: Array
) -> int:
    """Depth first, first child first, which is what lets `Node.constant` be one number."""
    sample, rules, node, out = as_pointers(its_sample), as_pointers(its_rules), as_pointers(space), as_pointers(trees)
    codes, y = as_pointers(Codes(data.codes, data.rows, len(data.counts))), sample.y
    nodes = filled = zero = np.int64(0)  # Numba would compile each function again for a literal 0
    for tree in range(len(seeds)):
        count = _draw_rows(node.rows, node.draws, sample, data.rows, rules.bootstrap, mix(~seeds[tree]))
        _draw_columns(node.order, node.constant, data.counts, count, mix(seeds[tree]))
        _push(stack, zero, nodes, zero, count, zero, seeds[tree])
        height, nodes = 1, nodes + 1
        while height:
            height -= 1
            top = U(height)
            at, start, stop, depth = U(stack[top, 0]), stack[top, 1], stack[top, 2], stack[top, 3]
            seed, size = U(stack[top, 4]), _size(node.rows, start, stop, sample.weights, rules.row_weight)
            if rules.regression:
                classes, entries = _describe_mean(node, y, start, stop, size, out.classes, out.shares, filled), 2
            else:
                classes = entries = _describe(
                    node, y, start, stop, rules.class_weights, out.classes, out.shares, filled
                )
            out.entries[at, 0], out.entries[at, 1] = filled, filled + entries
            filled += entries
            out.column[at], out.threshold[at], out.child[at], out.size[at] = 0, np.inf, at, size
            if (classes == 1) | (depth >= rules.max_depth) | (size < rules.min_split):
                continue
            extent = Extent(start, stop, size, classes, U((stop - start) * rules.regression))
            column, cut = best_split(codes, node, extent, rules, seed)
            if column >= 0:
                middle, lower, upper = _partition(codes, node.rows, node.spare, column, np.int64(cut), start, stop)
                share = 0.5 if rules.cuts else (cut - lower) / (upper - lower)
                out.threshold[at] = _between(data.high[U(column), U(lower)], data.low[U(column), U(upper)], share)
                out.column[at], out.child[at] = column, nodes
                _push(stack, np.int64(height), nodes + 1, middle, stop, depth + 1, mix(seed ^ U(1)))
                _push(stack, height + 1, nodes, start, middle, depth + 1, mix(seed ^ U(2)))
                height, nodes = height + 2, nodes + 2
        out.roots[tree + 1] = nodes
    return filled


@hot
def _push(stack: Array, height: int, at: int, start: int, stop: int, depth: int, seed: np.uint64) -> None:
    top = U(height)
    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4] = at, start, stop, depth, seed


@hot
def _draw_rows(rows: Array, draws: Array, sample: Sample, size: int, bootstrap: bool, seed: np.uint64) -> int:
    if bootstrap:
        for t in range(size):
            draws[t] = 0
        for t in range(size):
            draws[below(mix(seed + U(t)), size)] += 1
        for t in range(size):
            draws[t] *= sample.weights[t]
    count = 0
    for t in range(size):
        rows[U(count)] = sample.order[t]
        count += draws[sample.order[t]] > 0
    return count


@hot
def _draw_columns(order: Array, constant: Array, bins: Array, rows: int, seed: np.uint64) -> None:
    for column in range(len(bins)):
        other = below(mix(seed + U(column)), column + 1)
        order[column], order[other] = order[other], column
        constant[column] = rows if bins[column] == 1 else 0
    for column in range(len(bins)):
        order[U(len(bins) + column)] = order[column]


@hot
def _size(rows: Array, start: int, stop: int, weights: Array, row_weight: float) -> int:
    """How many rows a node stands for. However light they are, each is one at least."""
    if not row_weight:
        return stop - start
    total = 0.0
    for t in range(U(start), U(stop)):
        total += weights[rows[t]]
    return max(stop - start, np.int64(min(total / row_weight, LARGEST_SIZE)))


@hot
def _describe_mean(
    node: Node, y: Array, start: int, stop: int, size: int, classes: Array, shares: Array, filled: int
) -> int:
    """Record the node's mean, and list the terms of its two sums. Returns 1 if its targets are all alike, or else 2.

    Distances from the mean are rounded to whole steps. Their sums are then exact, so columns that part the rows alike
    tie exactly, and the order of the rows does not choose among them.
    """
    rows, first, count = node.rows, U(filled), U(stop - start)
    least, greatest, total, moment = np.int64(TOP), np.int64(0), 0.0, 0.0
    for t in range(count):
        row = rows[U(start) + t]
        target, draws = np.int64(y[row]), node.draws[row]
        node.its_draws[t], total, moment = draws, total + draws, moment + np.float64(draws) * target
        least, greatest = min(least, target), max(greatest, target)
    mean = np.int64(moment / total + 0.5)
    classes[first], shares[first], classes[first + U(1)], shares[first + U(1)] = 0, TOP - mean, 1, mean
    if least == greatest:
        return 1
    scale, moment = max(EXACT / size, np.float64(FEWEST_STEPS)) / (greatest - least), 0.0
    for t in range(count):
        term = node.its_draws[t] * np.float32(np.rint(scale * (y[rows[U(start) + t]] - mean)))
        node.its_draws[count + t], moment = term, moment + term
    node.totals[0], node.totals[1], node.ends[1], node.ends[2] = total, moment, count, count + count
    return 2


@hot
def _describe(
    node: Node, y: Array, start: int, stop: int, weights: Array, classes: Array, shares: Array, filled: int
) -> int:
    """Record the node's class shares, list its rows' draws class by class, and count its classes."""
    rows, first, count = node.rows, U(filled), U(stop - start)
    if y[rows[U(start)]] == y[rows[U(stop - 1)]]:
        classes[first], shares[first] = y[rows[U(start)]], ONE
        return 1
    t, k, total = U(0), U(0), 0.0
    while t < count:
        label, draws = y[rows[U(start) + t]], 0.0
        while t < count and y[rows[U(start) + t]] == label:
            node.its_draws[t] = node.draws[rows[U(start) + t]]
            t, draws = t + U(1), draws + node.its_draws[t]
        classes[first + k], node.totals[k], node.weights[k] = label, draws, weights[label]
        k, total = k + U(1), total + draws * weights[label]
        node.ends[k] = t
    for c in range(k):
        shares[first + c] = ONE / total * node.totals[c] * node.weights[c] + 0.5
    return np.int64(k)


@hot
def _partition(
    data: Codes, rows: Array, spare: Array, column: int, cut: int, start: int, stop: int
) -> tuple[int, int, int]:
    """Move rows in bins up to `cut` to the front, in order and without branches.

    Returns their end, and the nearest bins in use on either side of the cut.
    """
    origin, down, across = strides(data, stop - start)
    kept, moved = U(start), U(0)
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
