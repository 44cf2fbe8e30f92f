"""Choose one node's split by Gini impurity or squared error, trying eight columns side by side.

Most nodes hold a few rows, and then a loop for each column would cost more to start and stop than to run.
Cuts are counted in bins: rows whose bin is at most the cut go to the first child.

Where a store's address comes from a load, a later pass does the storing. Many virtual machines make every load
wait for such an address, which would triple the time of these loops.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import U, hot
from foldwise.solvers.lanes import WIDTH, Lanes, floor, gather, if_less, load, spread, store
from foldwise.solvers.trees.binning import BINS, Codes, strides

PLANE = (BINS + 1) * WIDTH  # one class of a histogram


class Rules(NamedTuple):
    tries: int  # columns to try at each node
    cuts: int  # the fewest evenly spaced cuts to try, rising to one for every four rows; 0 for a single random cut
    max_depth: int
    min_split: int
    min_leaf: float  # draws
    min_weight: float  # of a leaf, with the classes' weights
    row_weight: float  # the weight that counts as one row in a node's size; 0 to count the rows themselves
    bootstrap: bool
    regression: bool
    class_weights: Array


class Node(NamedTuple):
    """Working space for the node being split. Its classes are renumbered to those present.

    A regression has two sums in the place of classes, each over all the node's rows: of their draws, and of the
    draws times the target's distance from the node's mean.
    """

    rows: Array  # (rows,) of the whole tree; each node owns a range, in which they are sorted by class
    spare: Array
    draws: Array  # (rows,) by row: its weight, times how often the bootstrap drew it
    its_draws: Array  # the same for the node's rows in turn, class after class
    ends: Array  # (classes + 1,) where each class begins in `its_draws`
    totals: Array  # (classes,) draws
    weights: Array  # (classes,)
    order: Array  # (2 * columns,) the tree's own order of the columns, twice over
    constant: Array  # (columns,) the end of the last range of `rows` in which the column was constant
    listed: Array  # the columns to try
    shares: Array  # beside `listed`: how far along its range a random cut lies
    bins: Array  # (rows * WIDTH,) the node's rows in the columns being tried
    words: Array  # (rows,) `bins` again, a row in a word
    histogram: Array  # (classes, bins, WIDTH) flattened, with a spare first bin; all zero between uses
    cells: Array  # (WIDTH,) integers, and below floats, to read lanes one by one
    lanes: Array  # (2 * WIDTH,)


class Extent(NamedTuple):
    """A node's range in `Node.rows`, and what it holds."""

    start: int
    stop: int
    size: int  # the rows that its weights stand for
    classes: int
    overlap: np.uint64  # the rows that a regression's second sum goes over again; 0 for classes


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


@hot
def best_split(data: Codes, node: Node, at: Extent, rules: Rules, seed: np.uint64) -> tuple[int, float]:
    """The column (-1 if none) and the cut.

    The columns tried are a run of the tree's order from a random place. If none can be split, the next that can is.
    """
    columns, first = data.columns, below(seed, data.columns)
    looked, column, cut = 0, -1, np.float32(0)
    while column < 0 and looked < columns:
        extra, count = looked > 0, 0
        while looked < (columns if extra else rules.tries) and not (extra and count == WIDTH):
            seed = seed * U(6364136223846793005) + U(1)
            listed = node.listed[U(count)] = node.order[first + U(looked)]
            node.shares[U(count)] = np.int32(seed >> U(49)) * np.float32(2**-15)
            count, looked = count + (node.constant[listed] < at.stop), looked + 1
        for t in range(U(count), U(count + WIDTH)):
            node.listed[t], node.shares[t] = node.listed[0], node.shares[0]

        gains, cuts, places = spread(-1), spread(0), spread(0)
        for place in range(0, count, WIDTH):
            gain, its_cut = _try_columns(data, node, at, rules, place)
            cuts, places = if_less(gains, gain, its_cut, cuts), if_less(gains, gain, spread(place), places)
            gains = max(gains, gain)
        store(node.lanes, 0, min(gains, spread(0)) if extra else gains)
        store(node.lanes, WIDTH, cuts)
        store(node.cells, 0, places)
        lane, best = U(0), np.float32(-1)
        for other in range(U(WIDTH)):
            lane, best = other if node.lanes[other] > best else lane, max(best, node.lanes[other])
        if best >= 0:
            column, cut = np.int64(node.listed[node.cells[lane] + lane]), node.lanes[U(WIDTH) + lane]
    return column, cut


@hot
def _try_columns(data: Codes, node: Node, at: Extent, rules: Rules, place: int) -> tuple[Lanes, Lanes]:
    """The best gain and cut of each of `WIDTH` listed columns."""
    low, high = _gather(data, node, at, place)
    store(node.cells, 0, high - low)
    widest = 0
    for lane in range(WIDTH):
        column, span = node.listed[U(place + lane)], node.cells[lane]
        node.constant[column], widest = 0 if span else at.stop, max(widest, span)
    if not widest:
        return spread(-1), low
    count = min(widest, max(rules.cuts, at.size >> 2) if rules.cuts else 1)
    step = max(floor((high - low + spread(count - 0.5)) / spread(count)), spread(1))
    cut = low + (spread(0.5) if rules.cuts else load(node.shares, place) * (high - low))
    if count > 1:
        _fill_histogram(node, at, cut, step)
    else:
        _count_below(node, at, cut)
    return _best_cut(node, at, rules, count, cut, step, high)


@hot
def _gather(data: Codes, node: Node, at: Extent, place: int) -> tuple[Lanes, Lanes]:
    """Fill `node.bins`, and return each column's first and last bin."""
    origin, down, across = strides(data, at.stop - at.start)
    c, p = node.listed, U(place)
    offsets = (
        across * c[p], across * c[p + U(1)], across * c[p + U(2)], across * c[p + U(3)],
        across * c[p + U(4)], across * c[p + U(5)], across * c[p + U(6)], across * c[p + U(7)],
    )  # fmt: skip
    low, high = spread(BINS), spread(0)
    for t in range(at.stop - at.start):
        bins = gather(data.codes, origin + down * node.rows[U(at.start + t)], offsets)
        store(node.bins, t * WIDTH, bins)
        low, high = min(low, bins), max(high, bins)
    return low, high


@hot
def _count_below(node: Node, at: Extent, cut: Lanes) -> None:
    """The histogram for a single cut, whose sums can stay in a register."""
    for k in range(U(at.classes)):
        total = spread(0)
        for t in range(node.ends[k], node.ends[k + U(1)]):
            bins = load(node.bins, (t - k * at.overlap) * U(WIDTH))
            total = total + if_less(cut, bins, spread(0), spread(node.its_draws[t]))
        store(node.histogram, k * U(PLANE) + U(WIDTH), total)


@hot
def _fill_histogram(node: Node, at: Extent, cut: Lanes, step: Lanes) -> None:
    """Sum the draws by class, and by how many of the cuts `cut`, `cut + step` and so on a row lies above."""
    for t in range(at.stop - at.start):
        store(node.bins, t * WIDTH, (load(node.bins, t * WIDTH) - cut + step) / step)
    for k in range(U(at.classes)):
        plane = k * U(PLANE) + U(WIDTH)
        for t in range(node.ends[k], node.ends[k + U(1)]):
            word, draws = node.words[t - k * at.overlap], node.its_draws[t]
            for lane in range(U(WIDTH)):
                node.histogram[plane + lane + U(WIDTH) * (word >> U(8) * lane & U(255))] += draws


@hot
def _best_cut(
    node: Node, at: Extent, rules: Rules, count: int, cut: Lanes, step: Lanes, high: Lanes
) -> tuple[Lanes, Lanes]:
    """Walk up the histogram, emptying it. A gain rises as the sides' impurity falls; -1 is no split."""
    zero, none = spread(0), spread(-1)
    best, best_cut = none, cut
    for b in range(count):
        size = other_size = squares = other_squares = draws = other_draws = zero
        for k in range(at.classes):
            cell, weight = k * PLANE + b * WIDTH, spread(node.weights[U(k)])
            side = load(node.histogram, cell) + load(node.histogram, cell + WIDTH)
            store(node.histogram, cell, zero)
            store(node.histogram, cell + WIDTH, side)
            other = spread(node.totals[U(k)]) - side
            if rules.regression & (k == 1):
                squares, other_squares = side * side, other * other
            else:
                other = max(other, zero)
                draws, other_draws, side, other = draws + side, other_draws + other, side * weight, other * weight
                size, squares = size + side, squares + side * side
                other_size, other_squares = other_size + other, other_squares + other * other
        gain = if_less(cut, high, squares / size + other_squares / other_size, none)
        gain = if_less(spread(rules.min_weight), min(size, other_size), gain, none)
        gain = if_less(min(draws, other_draws), spread(rules.min_leaf), none, gain)
        best, best_cut, cut = max(best, gain), if_less(best, gain, cut, best_cut), cut + step
    for k in range(at.classes):
        store(node.histogram, k * PLANE + count * WIDTH, zero)
        store(node.histogram, k * PLANE + count * WIDTH + WIDTH, zero)
    return best, best_cut
