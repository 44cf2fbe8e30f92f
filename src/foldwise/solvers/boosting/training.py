"""From a table to boosted trees: order the categories, find pairs of columns, then boost on all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.boosting.categories import LevelMeans, fit_level_means
from foldwise.solvers.boosting.levels import NO_CUT
from foldwise.solvers.boosting.losses import as_targets, starting_scores
from foldwise.solvers.boosting.model import BoostedTrees, by_column
from foldwise.solvers.boosting.pairs import Pairs, choose_pairs
from foldwise.solvers.boosting.rounds import BinnedTrees, Candidates, Rules, boost
from foldwise.solvers.trees.binning import bin_columns
from foldwise.workers import Workers

PILOT_ROUNDS, PILOT_DEPTH, PILOT_RATE = 15, 3, 0.25
PAIRED_COLUMNS = 64  # of a wider table, those that the pilot splits most often
FEW_VALUES = 8  # a column with no more joins no pair
COMMONEST_SHARE = 0.5  # nor does one that has the same value in so many rows
PAIRS_A_COLUMN = 0.6  # kept by each search
PAIR_CHANCE = 0.5  # of being tried, against a column of the table
LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class _Pool:
    """The table's columns, followed by those derived so far."""

    table: Array  # (columns, rows)
    candidates: Candidates
    thresholds: Array  # (columns, bins) between each bin and the next
    derived: tuple[LevelMeans | Pairs, ...] = ()

    def with_step(self, step: LevelMeans | Pairs, chance: float, workers: Workers) -> _Pool:
        more = _binned(step(self.table), chance, workers)
        return _Pool(
            np.vstack([self.table, more.table]),
            Candidates(*map(np.concatenate, zip(self.candidates, more.candidates, strict=True))),
            np.vstack([self.thresholds, more.thresholds]),
            (*self.derived, step),
        )


def train(
    X: Array, y: Array, weights: Array | None, categories: Sequence[int], rules: Rules, *,
    rounds: int, searches: int, seed: int, workers: Workers,
) -> BoostedTrees:  # fmt: skip
    """`y` holds class numbers or floats. A search for pairs may build on those that the searches before it found.

    Only the columns before the first category are paired. Those after it are codes and their statistics.
    """
    targets, centre, spread = as_targets(y, weights)
    pool, rng = _binned(by_column(X), 1.0, workers), np.random.default_rng(seed)
    numbers = _varied(pool.candidates.bins[: min(categories, default=None)], targets.weights)
    for means in fit_level_means(pool.table, categories, targets):
        pool = pool.with_step(means, 1 / len(means.means), workers)

    pilot = rules._replace(depth=PILOT_DEPTH, rate=PILOT_RATE)
    count, first_new = ceil(PAIRS_A_COLUMN * min(len(numbers), PAIRED_COLUMNS)), 0
    for _ in range(searches if len(numbers) > 1 else 0):
        trees, slopes = boost(pool.candidates, targets, pilot, PILOT_ROUNDS, rng, workers)
        pairs = choose_pairs(pool.table, _most_used(numbers, trees), first_new, slopes, count)
        if not len(pairs.pairs):
            break
        first_new = len(pool.table)
        pool = pool.with_step(pairs, PAIR_CHANCE, workers)
        numbers = np.concatenate([np.arange(first_new, len(pool.table)), numbers])

    trees, _ = boost(pool.candidates, targets, rules, rounds, rng, workers)
    thresholds = pool.thresholds[trees.columns, trees.cuts]
    start = centre + starting_scores(targets)
    return BoostedTrees(
        list(pool.derived), start, spread, trees.columns, thresholds, trees.values, targets.is_regression
    )


def _binned(table: Array, chance: float, workers: Workers) -> _Pool:
    """Gaps lie below all values."""
    data = bin_columns(np.fmax(table, -LARGEST).clip(max=LARGEST).T, workers)
    bins = data.codes[: table.size].reshape(table.shape)
    next_low = np.column_stack([data.low[:, 1:], np.full(len(table), np.inf, np.float32)])
    middle = data.high / 2 + next_low / 2
    thresholds = np.where((middle < next_low) | np.isinf(next_low), middle, data.high)
    return _Pool(table, Candidates(bins, data.counts, chance * (data.counts > 1)), thresholds)


def _varied(bins: Array, weights: Array) -> Array:
    """The columns worth pairing. A pair with a mostly constant column is little but a noisy copy of the other."""
    sizes = (np.bincount(column, weights) for column in bins)
    varied = [len(each) > FEW_VALUES and bool(each.max() < COMMONEST_SHARE * each.sum()) for each in sizes]
    return np.flatnonzero(varied)


def _most_used(columns: Array, trees: BinnedTrees) -> Array:
    uses = np.bincount(trees.columns[trees.cuts != NO_CUT], minlength=columns.max() + 1)
    return columns[np.argsort(-uses[columns], kind="stable")[:PAIRED_COLUMNS]]
