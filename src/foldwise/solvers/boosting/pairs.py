"""Sums, differences, products and ratios of two columns, which a tree could only follow in many small steps.

Thousands are screened against what a short run of boosting has left unexplained, as in OpenFE (Zhang and others,
2023).
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.boosting.losses import Slopes
from foldwise.solvers.boosting.rounds import SPLIT_PENALTY
from foldwise.solvers.boosting.sums import F, add_rows, pack, unpack
from foldwise.solvers.compiled import compiled, hot

SUM, DIFFERENCE, PRODUCT, RATIO = OPERATIONS = range(4)
SCREENED_ROWS, SCREENED_OUTPUTS = 8000, 6
EDGES = 15  # of a screened pair's bins
PARTNERS = 3  # the most pairs that one column may join at a time, so that the pairs are not all alike


@dataclass(frozen=True)
class Pairs:
    pairs: Array  # (pairs, 3) an operation and its two columns

    def __call__(self, table: Array) -> Array:
        """(pairs, rows) from (columns, rows). What is undefined is a gap."""
        out = np.empty((len(self.pairs), table.shape[1]), F)
        _combine_all(table, self.pairs, out)
        return out


def choose_pairs(table: Array, columns: Array, first_new: int, slopes: Slopes, count: int) -> Pairs:
    """The best `count` pairs among `columns`, of those that hold a column from `first_new` on."""
    left, right = np.sort(columns)[np.array(np.triu_indices(len(columns), 1))]
    both = np.column_stack([left, right])[right >= first_new]
    pairs = np.vstack([np.insert(both, 0, operation, axis=1) for operation in OPERATIONS])
    chosen: list[int] = []
    partners: Counter[int] = Counter()
    ranked = np.argsort(-_gains(table, pairs, slopes), kind="stable")
    for at, first, second in zip(ranked.tolist(), *pairs[ranked, 1:].T.tolist(), strict=True):
        if len(chosen) == count:
            break
        if partners[first] < PARTNERS and partners[second] < PARTNERS:
            chosen.append(at)
            partners.update((first, second))
    return Pairs(pairs[chosen])


def _gains(table: Array, pairs: Array, slopes: Slopes) -> Array:
    rows = slice(None, None, 1 + table.shape[1] // SCREENED_ROWS)
    hardest = np.argsort(-slopes.hessians.sum(axis=1), kind="stable")[:SCREENED_OUTPUTS]
    sample = Slopes(*(np.ascontiguousarray(part[hardest, rows]) for part in slopes))
    table, gains = np.ascontiguousarray(table[:, rows]), np.zeros(len(pairs))
    values, cells = np.empty(table.shape[1], F), np.empty(table.shape[1], np.uint32)
    _screen(table, pairs, sample, values, cells, np.zeros(EDGES + 1, np.int64), gains)
    return gains


@compiled
def _screen(
    table: Array, pairs: Array, slopes: Slopes, values: Array, cells: Array, histogram: Array, gains: Array
) -> None:
    """Newton's gain from giving each of a pair's bins a value of its own."""
    penalty = F(SPLIT_PENALTY) * pack(*slopes)
    for at in range(len(pairs)):
        _combine(table, pairs[at], values)
        _bin_roughly(values, cells)
        for output in range(len(slopes.packed)):
            add_rows(cells, slopes.packed[output], histogram)
            for cell in range(len(histogram)):
                gradient, hessian = unpack(histogram[cell])
                gains[at] += gradient * gradient / (hessian + penalty)
                histogram[cell] = 0


@hot
def _bin_roughly(values: Array, cells: Array) -> None:
    """A few rows' values are the edges. Counting those below a value needs no sorting."""
    for t in range(len(values)):
        cells[t] = 0
    for number in range(EDGES):
        edge = values[(2 * number + 1) * len(values) // (2 * EDGES)]
        for t in range(len(values)):
            cells[t] += np.uint32(values[t] > edge)


@compiled
def _combine_all(table: Array, pairs: Array, out: Array) -> None:
    for at in range(len(pairs)):
        _combine(table, pairs[at], out[at])


@hot
def _combine(table: Array, pair: Array, out: Array) -> None:
    operation, left, right = pair[0], table[pair[1]], table[pair[2]]
    for t in range(len(out)):
        if operation == SUM:
            out[t] = left[t] + right[t]
        elif operation == DIFFERENCE:
            out[t] = left[t] - right[t]
        elif operation == PRODUCT:
            out[t] = left[t] * right[t]
        else:
            out[t] = left[t] / right[t]
