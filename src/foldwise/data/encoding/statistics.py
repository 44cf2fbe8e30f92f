"""Many-valued categories, and pairs of them, as numbers: how common each level is, and its mean target."""

from dataclasses import dataclass, replace
from itertools import chain, combinations
from math import comb
from typing import Self

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Matrix
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.block import Lesson, Origin, Scaling, inverse, numbered
from foldwise.data.encoding.categories import MANY_LEVELS, many_valued
from foldwise.data.encoding.outcomes import FOLDS, Outcomes
from foldwise.data.encoding.pairs import telling_pairs
from foldwise.data.encoding.weighted import moments, weigh
from foldwise.data.encoding.whole_numbers import find_codes, with_few_levels
from foldwise.data.features import Features

PAIR_COLUMNS = 80  # the most that pairs may add to a matrix
SEARCHED_ROWS = 20_000  # from here on there is evidence to choose pairs by, and a needless column is dear
MOST_SEARCHED = 16  # columns
SMOOTHING = (1.0, 200.0)  # the least and most rows' worth of the overall mean that a level's mean is mixed with
SPREAD = 0.5  # when scaled. That of a flag: at 1, these many noisy columns drown the others in a distance


@dataclass(frozen=True)
class Statistics:
    categories: Array  # positions among the category columns
    numbers: Array  # positions of the number columns that may be codes, or are in a pair; these follow the categories
    pairs: list[tuple[int, int]]  # positions among both; these come last
    levels: list[Array]  # for each of them all, the values that training held, sorted
    tables: list[Array]  # (levels + 1, columns); the last line is for levels that training lacked

    @property
    def width(self) -> int:
        return sum(table.shape[1] for table in self.tables)

    def __call__(self, features: Features) -> list[Matrix]:
        places = [*self.categories.tolist(), *(features.codes.shape[1] + self.numbers).tolist()]
        columns = [_column(features, at) for at in places]
        positions = [_positions(values, self.levels[at]) for at, values in enumerate(columns)]
        for at, (first, second) in enumerate(self.pairs, len(columns)):
            positions.append(_positions(_pair(positions[first], positions[second]), self.levels[at]))
        return [table.take(lines, axis=0) for table, lines in zip(self.tables, positions, strict=True)]

    def origins(self, schema: Schema) -> list[Origin]:
        names = [*(schema.categories[at] for at in self.categories), *(schema.measured[at] for at in self.numbers)]
        sources = [*((name,) for name in names), *((names[first], names[second]) for first, second in self.pairs)]
        parts = ["frequency", *numbered("mean target", self.tables[0].shape[1] - 1)]
        return [Origin(f"{' & '.join(each)}: {part}", each) for each in sources for part in parts]

    def rescaled(self, centre: Array, scale: Array) -> Self:
        parts = zip(self.tables, np.split(centre, len(self.tables)), np.split(scale, len(self.tables)), strict=True)
        return replace(self, tables=[(table - centres) * scales for table, centres, scales in parts])


@dataclass(frozen=True)
class _Learned:
    """What one column, or one pair, says about the target."""

    levels: Array
    positions: Array  # (rows,) among the levels
    smoothing: float  # the lower, the more the levels differ
    table: Array  # a line for each level, from all rows
    training: Array  # a column for each row, from the other folds


def fit_statistics(features: Features, outcomes: Outcomes) -> list[Lesson]:
    """One block, or none if no column has many levels and no pair tells.

    Here a column is known by its place among the categories followed by the numbers.
    """
    count = features.codes.shape[1]
    coded = [*many_valued(features.codes).tolist(), *(count + find_codes(features, outcomes)).tolist()]
    singles = {at: _learn(_column(features, at), outcomes) for at in coded}
    if len(features) < SEARCHED_ROWS:
        pairs = _likely_pairs(singles)
    else:
        searched = _searched(features, singles)
        singles |= {at: _learn(_column(features, at), outcomes) for at in searched if at not in singles}
        pairs = _tested_pairs(singles, searched, coded, outcomes)
    if not (used := sorted({*coded, *chain(*pairs)})):
        return []
    learned = [singles[at] for at in used]
    learned += [_learn(_pair(singles[first].positions, singles[second].positions), outcomes) for first, second in pairs]
    places = np.array(used, np.intp)
    block = Statistics(
        places[places < count],
        places[places >= count] - count,
        [(used.index(first), used.index(second)) for first, second in pairs],
        [each.levels for each in learned],
        [each.table for each in learned],
    )
    training = np.ascontiguousarray(np.vstack([each.training for each in learned]).T)
    centre, variance = moments(training, outcomes.weights)
    return [Lesson(block, training, Scaling(centre, SPREAD * inverse(np.sqrt(variance)), block.rescaled))]


def _column(features: Features, at: int) -> Array:
    """A gap among numbers is a level too, so it needs a value that equals itself."""
    if at < (count := features.codes.shape[1]):
        return features.codes[:, at]
    return np.fmin(features.numbers[:, at - count], np.inf) + 0  # adding makes minus zero zero


def _likely_pairs(singles: dict[int, _Learned]) -> list[tuple[int, int]]:
    """All pairs among the most telling of the many-valued columns."""
    many = [at for at in _most_telling(singles) if len(singles[at].levels) > MANY_LEVELS]
    while many and comb(len(many), 2) > _most_pairs(singles):
        many.pop()
    return list(combinations(sorted(many), 2))


def _searched(features: Features, singles: dict[int, _Learned]) -> list[int]:
    """Where to look for pairs: the coded columns, then other categories and whole numbers, the finest first."""
    count = features.codes.shape[1]
    others = [*range(count), *(count + with_few_levels(features)).tolist()]
    head = features[:: 1 + len(features) // 1000]
    others.sort(key=lambda at: -len(np.unique(_column(head, at))))
    return list(dict.fromkeys([*_most_telling(singles), *others]))[:MOST_SEARCHED]


def _tested_pairs(
    singles: dict[int, _Learned], searched: list[int], coded: list[int], outcomes: Outcomes
) -> list[tuple[int, int]]:
    if len(searched) < 2:
        return []
    effects = np.vstack([singles[at].training[1:] for at in searched]).T
    found = telling_pairs({at: singles[at].positions for at in searched}, coded, effects, outcomes)
    return sorted(found[: _most_pairs(singles)])


def _most_telling(singles: dict[int, _Learned]) -> list[int]:
    return sorted(singles, key=lambda at: singles[at].smoothing)


def _most_pairs(singles: dict[int, _Learned]) -> int:
    return PAIR_COLUMNS // max(each.table.shape[1] for each in singles.values())


def _pair(first: Array, second: Array) -> Array:
    return (first.astype(np.int64) << 32) + second


def _positions(values: Array, levels: Array) -> Array:
    """Where each value is among the sorted levels, or one past their end."""
    positions = levels.searchsorted(values)
    return np.where(levels.take(positions, mode="clip") == values, positions, len(levels))


def _learn(values: Array, outcomes: Outcomes) -> _Learned:
    """A tally is a count of rows, followed by the sums of their deviations from the mean target."""
    positions, levels = pd.factorize(values, sort=True)
    lines = len(levels) + 1
    cells = positions * FOLDS + outcomes.folds
    amounts = [outcomes.counts, *weigh(outcomes.deviations, outcomes.counts).T]
    totals = np.array([np.bincount(positions, each, lines) for each in amounts], float)  # (tally, lines)
    others = totals.take(positions, axis=1)
    for tallies, each in zip(others, amounts, strict=True):
        tallies -= np.bincount(cells, each).take(cells)
    smoothing = _smoothing(totals[:, :-1], outcomes.variance)
    table, training = (_from_tallies(tallies, smoothing, outcomes.mean) for tallies in (totals, others))
    return _Learned(levels, positions, smoothing, np.ascontiguousarray(table.T), training)


def _from_tallies(tallies: Array, smoothing: float, mean: Array) -> Array:
    """Logs of counts, then means. Some families take nothing negative, not even by rounding."""
    counts, sums = tallies[0].astype(np.float32), tallies[1:].astype(np.float32)
    means = sums / (counts + smoothing) + mean.astype(np.float32)[:, np.newaxis]
    return np.maximum(np.vstack([np.log1p(counts), means]), 0)


def _smoothing(totals: Array, variance: float) -> float:
    """The variance within levels over that between them, by a one-way analysis of variance."""
    counts, sums = totals[0], totals[1:]
    rows, levels = counts.sum(), len(counts)
    if not 1 < levels < rows:
        return SMOOTHING[1]
    explained = (np.square(sums) / counts).sum()
    within = (rows * variance - explained) / (rows - levels)
    between = (explained - (levels - 1) * within) / (rows - np.square(counts).sum() / rows)
    return float(np.clip(within / between, *SMOOTHING)) if between > 0 else SMOOTHING[1]
