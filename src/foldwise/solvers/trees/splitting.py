"""Choose one node's split by Gini impurity."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from foldwise.arrays import Array
from foldwise.solvers.compiled import hot
from foldwise.solvers.trees.binning import BINS, Binned

U = np.uint64  # unsigned subscripts spare Numba's check for negative ones


class Rules(NamedTuple):
    tries: int  # columns to try at each node
    max_depth: int
    min_split: int
    min_leaf: int
    min_weight: float  # of a leaf
    bootstrap: bool
    random_cuts: bool
    class_weights: Array


class Node(NamedTuple):
    """Working space for the node being split. Its classes are renumbered to those present.

    Many columns are mostly in their first bin, so only the rows past it are counted, from the top bin down.
    """

    rows: Array  # (rows,) of the whole tree; each node owns a range
    draws: Array  # (rows,) by row: how often the bootstrap drew it
    tags: Array  # (rows,) beside `rows`: renumbered class << 16 | draws << 8
    found: Array  # (rows,) tag | bin, for the rows past bin 0 of the column being tried
    constant: Array  # (columns,) the end of the last range of `rows` in which the column was constant
    totals: Array  # (classes,) weighted, by renumbered class
    weights: Array
    side: Array  # (classes,) the part of `totals` above a cut
    histogram: Array  # (BINS * classes,) all zero between uses
    used: Array  # (4,) a bit for each bin that holds a row
    columns: Array  # (2, columns) a permutation, and the swaps that undo it


@hot
def mix(seed: np.uint64) -> np.uint64:
    """SplitMix64, by Steele, Lea and Flood (2014)."""
    z = seed + U(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return z ^ (z >> U(31))


@hot
def below(seed: np.uint64, limit: int) -> np.uint64:
    return ((seed >> U(32)) * U(limit)) >> U(32)


class Extent(NamedTuple):
    """A node's range in `Node.rows`, its number of classes and its number of draws."""

    start: int
    stop: int
    classes: int
    draws: int


@hot
def best_split(data: Binned, node: Node, at: Extent, rules: Rules, seed: np.uint64) -> tuple[int, int, float]:
    """The column (-1 if none), last bin and threshold. Goes past `rules.tries` until a column can be split."""
    order = node.columns
    best, split, tried = -1.0, (-1, 0, 0.0), 0
    while tried < order.shape[1] and (tried < rules.tries or split[0] < 0):
        seed = mix(seed)
        other = order[1, U(tried)] = U(tried) + below(seed, order.shape[1] - tried)
        column = order[0, other]
        order[0, other], order[0, U(tried)] = order[0, U(tried)], column
        tried += 1
        if at.stop <= node.constant[column]:
            continue
        count, first, last = _gather(data, node, at, column)
        if first == last:
            node.constant[column] = at.stop
            continue
        if rules.random_cuts or last == first + 1:
            share = (seed & U(0xFFFFFF)) / 0x1000000 if rules.random_cuts else 0.5
            lower, cut = _cut_at_share(data, column, first, last, share)
            gain, upper = _gain(node, at, _count_above(node, at, count, lower), rules), lower + 1
        else:
            _fill_histogram(node, at, count, first, last)
            gain, lower, upper = _best_cut(node, at, rules)
            cut = (np.float64(data.high[column, U(lower)]) + data.low[column, U(upper)]) / 2
        if gain > best:
            threshold = _between(cut, data.high[column, U(lower)], data.low[column, U(upper)])
            best, split = gain, (np.int64(column), lower, threshold)
    for t in range(tried - 1, -1, -1):
        order[0, U(t)], order[0, order[1, U(t)]] = order[0, order[1, U(t)]], order[0, U(t)]
    return split


@hot
def _gather(data: Binned, node: Node, at: Extent, column: int) -> tuple[np.uint64, int, int]:
    """Fill `node.found`. Returns its length, and the node's first and last bin."""
    codes, rows, tags, found = data.codes, node.rows, node.tags, node.found
    count, first, last = U(0), BINS, 0
    for t in range(U(at.start), U(at.stop)):
        b = np.int64(codes[column, rows[t]])
        found[count] = tags[t] | b
        count += U(b != 0)
        first, last = min(first, b), max(last, b)
    return count, first, last


@hot
def _gain(node: Node, at: Extent, draws: int, rules: Rules) -> float:
    """Rises as the two sides' weighted Gini impurity falls, with `draws` rows in `node.side`."""
    side, totals = node.side, node.totals
    if not rules.min_leaf <= draws <= at.draws - rules.min_leaf:
        return -1.0
    if at.classes == 2:
        a, b, c, d = side[0], side[1], totals[0] - side[0], totals[1] - side[1]
        size, squares, other_size, other_squares = a + b, a * a + b * b, c + d, c * c + d * d
    else:
        size = other_size = squares = other_squares = 0.0
        for k in range(U(at.classes)):
            other = totals[k] - side[k]
            size, squares = size + side[k], squares + side[k] * side[k]
            other_size, other_squares = other_size + other, other_squares + other * other
    if size <= rules.min_weight or other_size <= rules.min_weight:
        return -1.0
    return (squares * other_size + other_squares * size) / (size * other_size)


@hot
def _fill_histogram(node: Node, at: Extent, count: np.uint64, first: int, last: int) -> None:
    """Count draws by bin and class, and mark the bins worth visiting."""
    found, histogram, used, few = node.found, node.histogram, node.used, count < 2 * (last - first)
    for t in range(count):
        b = U(found[t] & 255)
        histogram[b * U(at.classes) + U(found[t] >> 16)] += (found[t] >> 8) & 255
        if few:
            used[b >> U(6)] |= U(1) << (b & U(63))
    if not few:
        for word in range(first // 64, last // 64 + 1):
            used[U(word)] = ~U(0) >> U(max(0, 64 * word + 63 - last))


@hot
def _best_cut(node: Node, at: Extent, rules: Rules) -> tuple[float, int, int]:
    """Walk down the histogram, emptying it. Returns the best gain and the bins on either side of its cut."""
    histogram, used, side, weights = node.histogram, node.used, node.side, node.weights
    for k in range(U(at.classes)):
        side[k] = 0
    best, lower, upper, above, gain, taken = -1.0, 0, 0, 0, -1.0, 0
    for word in range(BINS // 64 - 1, -1, -1):
        bits, used[U(word)] = used[U(word)], 0
        while bits:
            bit = 63 - np.int64(leading_zeros(bits))
            bits ^= U(1) << U(bit)
            b, before = 64 * word + bit, taken
            cell = U(b * at.classes)
            if at.classes == 2:  # spelt out, since starting a loop costs more than these two steps
                taken += _take(histogram, cell, side, weights, U(0))
                taken += _take(histogram, cell, side, weights, U(1))
            else:
                for k in range(U(at.classes)):
                    taken += _take(histogram, cell, side, weights, k)
            if taken > before:
                better = gain > best
                best, lower, upper = max(best, gain), b if better else lower, above if better else upper
                gain, above = _gain(node, at, taken, rules), b
    return (gain, 0, above) if gain > best else (best, lower, upper)


@hot
def _take(histogram: Array, cell: np.uint64, side: Array, weights: Array, k: np.uint64) -> int:
    draws, histogram[cell + k] = histogram[cell + k], 0
    side[k] += draws * weights[k]
    return draws


@hot
def _cut_at_share(data: Binned, column: int, first: int, last: int, share: float) -> tuple[int, float]:
    """The value `share` of the way from bin `first` to bin `last`, after the last bin below it."""
    cut = (1 - share) * data.high[column, U(first)] + share * data.low[column, U(last)]
    span = last - first
    while span > 1:
        half = span >> 1
        first += half * (data.low[column, U(first + half)] <= cut)
        span -= half
    return first, cut


@hot
def _count_above(node: Node, at: Extent, count: np.uint64, lower: int) -> int:
    """Fill `node.side` with the rows past bin `lower`, and return their draws."""
    found, counts, side, weights = node.found, node.histogram, node.side, node.weights
    taken = second = 0
    if at.classes == 2:
        for t in range(count):
            draws = (found[t] >> 8) & 255 if found[t] & 255 > lower else 0
            taken, second = taken + draws, second + (draws if found[t] >> 16 else 0)
        side[0], side[1] = (taken - second) * weights[0], second * weights[1]
        return taken
    for t in range(count):
        counts[U(found[t] >> 16)] += ((found[t] >> 8) & 255) * (found[t] & 255 > lower)
    for k in range(U(at.classes)):
        side[k] = 0
        taken += _take(counts, U(0), side, weights, k)
    return taken


@hot
def _between(cut: float, lower: float, upper: float) -> float:
    """`cut` as a float32 that keeps `lower` on the left and `upper` on the right."""
    return np.float64(np.float32(cut) if lower <= np.float32(cut) < upper else lower)
