"""Newton boosting (Friedman, Hastie and Tibshirani, 2000), with one tree a round for all outputs.

With many outputs, a tree's splits are chosen on a few random mixtures of them, as in SketchBoost (Iosipoi and
Vakhrushev, 2022).
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.boosting.levels import (
    NO_CUT,
    Level,
    descend,
    find_gains,
    keep_best,
    new_level,
    plan_trial,
    share_gains,
)
from foldwise.solvers.boosting.losses import Slopes, Targets, find_slopes, starting_scores
from foldwise.solvers.boosting.sums import F, add_rows, pack, spliced, unpack
from foldwise.solvers.compiled import compiled, hot
from foldwise.solvers.trees.binning import BINS
from foldwise.workers import Workers

BATCH = 10  # rounds in one compiled call. Draws are made for whole batches, so a short run is a prefix of a long one
SPLIT_PENALTY = 1.0  # added to the hessian of each side of a cut


class Rules(NamedTuple):
    depth: int
    tries: int  # columns to try at each level
    mixtures: int  # the most outputs on which splits are chosen
    rate: float
    penalty: float  # how much hessian it takes to move a node's value halfway from its parent's to its own


class Candidates(NamedTuple):
    """The binned columns that a tree may split."""

    bins: Array  # (columns, rows)
    counts: Array  # (columns,) bins in use
    chances: Array  # (columns,) how often each is tried, against the others


class BinnedTrees(NamedTuple):
    columns: Array  # (rounds, leaves) by node; there is no node 0
    cuts: Array  # (rounds, leaves) greater bins go to the second child
    values: Array  # (rounds, outputs, leaves)


class _Draws(NamedTuple):
    columns: Array  # (rounds, depth, tries)
    offsets: Array  # like `columns`
    mixtures: Array  # (rounds, mixtures, outputs)


def boost(
    candidates: Candidates, targets: Targets, rules: Rules, rounds: int, rng: np.random.Generator, workers: Workers
) -> tuple[BinnedTrees, Slopes]:
    """The trees, and the slopes from which the last of them was grown."""
    (outputs, rows), leaves = targets.values.shape, 1 << rules.depth
    columns, cuts = np.zeros((rounds, leaves), np.uint32), np.full((rounds, leaves), NO_CUT, np.uint8)
    trees = BinnedTrees(columns, cuts, np.empty((rounds, outputs, leaves), F))
    scores = np.repeat(starting_scores(targets).astype(F)[:, np.newaxis], rows, axis=1)
    slopes, mixed = _new_slopes(outputs, rows), _new_slopes(min(outputs, rules.mixtures), rows)
    level, heap = new_level(rows, rules.depth), np.empty(2 * leaves, F)
    for first in range(0, rounds, BATCH):
        workers.check()
        batch = BinnedTrees(*(part[first : first + BATCH] for part in trees))
        draws = _draw(candidates.chances, outputs, rules, rng)
        _boost(candidates, targets, rules, draws, scores, slopes, mixed, level, heap, batch)
    return trees, slopes


def _new_slopes(outputs: int, rows: int) -> Slopes:
    return Slopes(np.empty((outputs, rows), F), np.empty((outputs, rows), F), np.empty((outputs, rows), np.int64))


def _draw(chances: Array, outputs: int, rules: Rules, rng: np.random.Generator) -> _Draws:
    # Evenly spaced points from a random start, so that a level seldom tries a column twice.
    order = rng.permutation(len(chances))
    points = (np.arange(rules.tries) + rng.random((BATCH, rules.depth, 1))) / rules.tries
    columns = order[np.searchsorted(np.cumsum(chances[order])[:-1], points * chances.sum(), side="right")]
    if outputs <= rules.mixtures:
        mixtures = np.tile(np.eye(outputs), (BATCH, 1, 1))
    else:
        mixtures = rng.normal(size=(BATCH, rules.mixtures, outputs))
        mixtures -= mixtures.mean(axis=2, keepdims=True)  # raising every class's score changes nothing
        mixtures /= np.linalg.norm(mixtures, axis=2, keepdims=True)
    return _Draws(columns, rng.integers(BINS, size=columns.shape), mixtures.astype(F))


@compiled
def _boost(
    candidates: Candidates, targets: Targets, rules: Rules, draws: _Draws, scores: Array, slopes: Slopes, mixed: Slopes,
    level: Level, heap: Array, out: BinnedTrees,
) -> None:  # fmt: skip
    for tree in range(len(out.cuts)):
        find_slopes(targets, scores, slopes)
        _mix(slopes, draws.mixtures[tree], mixed)
        _grow(candidates, mixed, draws, tree, level, out)
        penalty = F(rules.penalty) * pack(*slopes)
        for output in range(len(scores)):
            values = out.values[tree, output]
            add_rows(level.nodes, slopes.packed[output], level.histogram)
            _leaf_values(level, penalty, rules.rate, heap, values)
            for t in range(len(level.nodes)):
                scores[output, t] += values[level.nodes[t]]


@hot
def _mix(slopes: Slopes, mixtures: Array, out: Slopes) -> None:
    outputs, rows = slopes.gradients.shape
    for m in range(len(mixtures)):
        for t in range(rows):
            out.gradients[m, t] = out.hessians[m, t] = 0
        for k in range(outputs):
            weight = mixtures[m, k]
            for t in range(rows):
                out.gradients[m, t] += weight * slopes.gradients[k, t]
                out.hessians[m, t] += weight * weight * slopes.hessians[k, t]


@spliced
def _grow(candidates: Candidates, slopes: Slopes, draws: _Draws, tree: int, level: Level, out: BinnedTrees) -> None:
    """Leaves each row's leaf in `level.nodes`. Every other tree is symmetric: the two kinds make different errors."""
    columns, cuts, penalty = out.columns[tree], out.cuts[tree], F(SPLIT_PENALTY) * pack(*slopes)
    for t in range(len(level.nodes)):
        level.nodes[t] = 0
    for depth in range(draws.columns.shape[1]):
        width = 1 << depth
        for node in range(width):
            level.best_gains[node] = 0
        for turn in range(draws.columns.shape[2]):
            column = draws.columns[tree, depth, turn]
            trial = plan_trial(column, candidates.counts[column], draws.offsets[tree, depth, turn])
            find_gains(level, width, trial, candidates.bins[column], slopes.packed, penalty)
            if tree % 2:
                share_gains(level, width, trial.runs)
            keep_best(level, width, trial, columns, cuts)
        descend(level, width, candidates.bins, columns, cuts)


@hot
def _leaf_values(level: Level, penalty: float, rate: float, heap: Array, values: Array) -> None:
    """From the leaves' sums in `level.histogram`, which it empties. Each Newton step is drawn towards its parent's."""
    leaves, sums = len(values), level.totals
    for leaf in range(leaves):
        sums[leaves + leaf], level.histogram[leaf] = level.histogram[leaf], 0
    for node in range(leaves - 1, 0, -1):
        sums[node] = sums[2 * node] + sums[2 * node + 1]
    heap[0] = 0
    for node in range(1, 2 * leaves):
        gradient, hessian = unpack(sums[node])
        heap[node] = (gradient + penalty * heap[node // 2]) / (hessian + penalty)
    for leaf in range(leaves):
        values[leaf] = rate * heap[leaves + leaf]
