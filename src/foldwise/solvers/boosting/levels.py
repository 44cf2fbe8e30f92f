"""Split all the nodes of one level of a tree at once, by Newton's gain.

A tree is complete, and laid out as a heap: the root is node 1, and node i has the children 2i and 2i + 1. In a
symmetric tree a level's nodes share one split, as in CatBoost (Prokhorenkova and others, 2018).
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.boosting.sums import F, add_rows, spliced, unpack
from foldwise.solvers.compiled import U, hot
from foldwise.solvers.trees.binning import BINS

RUNS = 32  # a column's bins are joined into this many runs, from a random start, and cuts are tried between runs
NO_CUT = BINS - 1  # every row goes to the first child


class Level(NamedTuple):
    """Working space for the level being split."""

    nodes: Array  # (rows,) each row's node, counted from the level's first
    cells: Array  # (rows,) each row's place in `histogram`
    histogram: Array  # (runs, nodes) flattened, of packed sums; all zero between uses
    totals: Array  # like `histogram`: the sum over each cell's whole node
    gains: Array  # like `histogram`: of the cut after each run
    best_gains: Array  # (nodes,)


class Trial(NamedTuple):
    """A column to try. Its bin b lies in the run `(b + offset) >> shift`."""

    column: int
    shift: int
    offset: int
    runs: int


def new_level(rows: int, depth: int) -> Level:
    nodes, cells = np.zeros((2, rows), np.uint32)
    histogram, totals = np.zeros((2, (RUNS + 1) << depth), np.int64)
    return Level(nodes, cells, histogram, totals, np.zeros(len(histogram), F), np.zeros(1 << depth, F))


@hot
def plan_trial(column: int, bins: int, draw: int) -> Trial:
    shift = 0
    while (bins - 1) >> shift >= RUNS:
        shift += 1
    offset = draw % (1 << shift)
    return Trial(column, shift, offset, ((bins - 1 + offset) >> shift) + 1)


@spliced
def find_gains(level: Level, width: int, trial: Trial, bins: Array, packed: Array, penalty: float) -> None:
    """Fill `level.gains` for a level of `width` nodes. `bins` is the column, and `packed` is (outputs, rows)."""
    offset, shift, stride = np.uint32(trial.offset), np.uint32(trial.shift), np.uint32(width)
    for t in range(len(bins)):
        run = np.uint32(np.uint32(bins[t] + offset) >> shift)
        level.cells[t] = np.uint32(run * stride) + level.nodes[t]
    for cell in range(trial.runs * width):
        level.gains[cell] = 0
    for output in range(len(packed)):
        add_rows(level.cells, packed[output], level.histogram)
        _accumulate(level, width, trial.runs)
        _add_gains(level, trial.runs * width, penalty)


@hot
def _accumulate(level: Level, width: int, runs: int) -> None:
    """Make each cell the sum up to its run, and fill `level.totals`."""
    last = U((runs - 1) * width)
    for cell in range(last):
        level.histogram[cell + U(width)] += level.histogram[cell]
    for cell in range(last + U(width)):
        level.totals[cell] = level.histogram[last + (cell & U(width - 1))]


@hot
def _add_gains(level: Level, cells: int, penalty: float) -> None:
    for cell in range(cells):
        left_gradient, left_hessian = unpack(level.histogram[cell])
        right_gradient, right_hessian = unpack(level.totals[cell] - level.histogram[cell])
        left, right = left_hessian + penalty, right_hessian + penalty
        level.gains[cell] += left_gradient * left_gradient / left + right_gradient * right_gradient / right
        level.histogram[cell] = 0


@hot
def share_gains(level: Level, width: int, runs: int) -> None:
    """Give each node the gains of the whole level, so that all choose alike."""
    for run in range(runs):
        first, total = U(run * width), F(0)
        for node in range(U(width)):
            total += level.gains[first + node]
        for node in range(U(width)):
            level.gains[first + node] = total


@hot
def keep_best(level: Level, width: int, trial: Trial, columns: Array, cuts: Array) -> None:
    """Where a cut beats its node's best so far, write it to the tree's `columns` and `cuts`."""
    for run in range(trial.runs - 1):
        first, cut = U(run * width), ((run + 1) << trial.shift) - 1 - trial.offset
        for node in range(U(width)):
            if level.gains[first + node] > level.best_gains[node]:
                level.best_gains[node] = level.gains[first + node]
                columns[U(width) + node], cuts[U(width) + node] = trial.column, cut


@hot
def descend(level: Level, width: int, bins: Array, columns: Array, cuts: Array) -> None:
    """Move every row to the next level. `bins` is (columns, rows)."""
    for t in range(len(level.nodes)):
        node = level.nodes[t]
        at = U(width) + node
        level.nodes[t] = node + node + (bins[columns[at], t] > cuts[at])
