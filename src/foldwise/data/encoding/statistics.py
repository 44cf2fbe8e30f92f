"""Many-valued categories, and pairs of them, as numbers: how common each level is, and its mean target."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.block import Fitted, inverse
from foldwise.data.encoding.categories import MANY_LEVELS, many_valued
from foldwise.data.encoding.outcomes import FOLDS, Outcomes
from foldwise.data.encoding.whole_numbers import find_codes
from foldwise.data.features import Features
from foldwise.stored import stored

PAIR_COLUMNS = 80  # the most that pairs may add to a matrix
SMOOTHING = (1.0, 200.0)  # the least and most rows' worth of the overall mean that a level's mean is mixed with
SPREAD = 0.5  # when scaled. That of a flag: at 1, these many noisy columns drown the others in a distance


@stored("level-statistics")
@dataclass(frozen=True)
class Statistics:
    categories: Array  # positions among the category columns
    numbers: Array  # positions of the number columns that may be codes; these follow the categories
    pairs: list[tuple[int, int]]  # positions among both; these come last
    levels: list[Array]  # for each of them all, the values that training held, sorted
    tables: list[Array]  # (levels + 1, columns); the last line is for levels that training lacked

    @property
    def width(self) -> int:
        return sum(table.shape[1] for table in self.tables)

    def __call__(self, features: Features) -> list[Matrix]:
        columns = _columns(features, self.categories, self.numbers)
        positions = [_positions(values, self.levels[at]) for at, values in enumerate(columns)]
        for at, (first, second) in enumerate(self.pairs, len(columns)):
            positions.append(_positions(_pair(positions[first], positions[second]), self.levels[at]))
        return [table[lines] for table, lines in zip(self.tables, positions, strict=True)]


@dataclass(frozen=True)
class _Learned:
    """What one column, or one pair, says about the target."""

    levels: Array
    positions: Array  # (rows,) among the levels
    smoothing: float  # the lower, the more the levels differ
    table: Array  # a line for each level, from all rows
    training: Array  # a line for each row, from the other folds


def fit_statistics(features: Features, outcomes: Outcomes, *, scaled: bool) -> list[Fitted]:
    """One block, or none if no column has many levels."""
    categories, numbers = many_valued(features.codes), find_codes(features, outcomes)
    learned = [_learn(values, outcomes, scaled) for values in _columns(features, categories, numbers)]
    if not learned:
        return []
    pairs = _choose_pairs(learned)
    for first, second in pairs:
        learned.append(_learn(_pair(learned[first].positions, learned[second].positions), outcomes, scaled))
    block = Statistics(categories, numbers, pairs, [each.levels for each in learned], [each.table for each in learned])
    return [Fitted(block, np.hstack([each.training for each in learned]))]


def _columns(features: Features, categories: Array, numbers: Array) -> list[Array]:
    """A gap among numbers is a level too, so it needs a value that equals itself."""
    wholes = [np.nan_to_num(features.numbers[:, at], nan=np.inf) for at in numbers]
    return [*features.codes[:, categories].T, *wholes]


def _choose_pairs(learned: list[_Learned]) -> list[tuple[int, int]]:
    """All pairs among the most telling of the many-valued columns."""
    many = [at for at, each in enumerate(learned) if len(each.levels) > MANY_LEVELS]
    many.sort(key=lambda at: learned[at].smoothing)
    while comb(len(many), 2) * learned[0].table.shape[1] > PAIR_COLUMNS:
        many.pop()
    return list(combinations(sorted(many), 2))


def _pair(first: Array, second: Array) -> Array:
    return (first.astype(np.int64) << 32) + second


def _positions(values: Array, levels: Array) -> Array:
    """Where each value is among the sorted levels, or one past their end."""
    positions = np.searchsorted(levels, values)
    return np.where(levels.take(positions, mode="clip") == values, positions, len(levels))


def _learn(values: Array, outcomes: Outcomes, scaled: bool) -> _Learned:
    """A tally is a count of rows, followed by the sums of their deviations from the mean target."""
    levels, positions = np.unique(values, return_inverse=True)
    lines = len(levels) + 1
    cells = outcomes.folds * lines + positions
    sums = [np.bincount(cells, weights, FOLDS * lines) for weights in (None, *outcomes.deviations.T)]
    by_fold = np.column_stack(sums)  # (folds * lines, tally)
    totals = by_fold.reshape(FOLDS, lines, -1).sum(axis=0)
    smoothing = _smoothing(totals[:-1], outcomes.variance)
    table = _from_tallies(totals, smoothing)
    training = _from_tallies(totals.take(positions, axis=0) - by_fold.take(cells, axis=0), smoothing)
    if scaled:
        centre, scale = training.mean(axis=0), SPREAD * inverse(training.std(axis=0))
        table, training = (table - centre) * scale, (training - centre) * scale
    else:  # the means themselves, since some families take nothing negative
        means = np.append(0, outcomes.mean)
        table, training = np.maximum(table + means, 0), np.maximum(training + means, 0)
    return _Learned(levels, positions, smoothing, table.astype(np.float32), training.astype(np.float32))


def _from_tallies(tallies: Array, smoothing: float) -> Array:
    counts, sums = tallies[:, :1], tallies[:, 1:]
    return np.hstack([np.log1p(counts), sums / (counts + smoothing)])


def _smoothing(totals: Array, variance: float) -> float:
    """The variance within levels over that between them, by a one-way analysis of variance."""
    counts, sums = totals[:, 0], totals[:, 1:]
    rows, levels = counts.sum(), len(counts)
    if not 1 < levels < rows:
        return SMOOTHING[1]
    explained = (np.square(sums).sum(axis=1) / counts).sum()
    within = (rows * variance - explained) / (rows - levels)
    between = (explained - (levels - 1) * within) / (rows - np.square(counts).sum() / rows)
    return float(np.clip(within / between, *SMOOTHING)) if between > 0 else SMOOTHING[1]
