"""Many-valued categories as numbers: each level's mean target, and how common it is."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.block import Fitted
from foldwise.data.encoding.categories import level_counts
from foldwise.data.encoding.outcomes import FOLDS, Outcomes
from foldwise.data.features import Features
from foldwise.stored import stored

MANY_LEVELS = 16
SMOOTHING = (1.0, 200.0)  # the least and most rows' worth of the overall mean that a level's mean is mixed with


@stored("level-statistics")
@dataclass(frozen=True)
class Statistics:
    categories: Array  # positions among the category columns
    levels: list[Array]  # for each, the codes that training held, sorted
    tables: list[Array]  # (levels + 1, columns); the last line is for levels that training lacked

    @property
    def width(self) -> int:
        return sum(table.shape[1] for table in self.tables)

    def __call__(self, features: Features) -> list[Matrix]:
        columns = zip(features.codes[:, self.categories].T, self.levels, self.tables, strict=True)
        return [table[_positions(codes, levels)] for codes, levels, table in columns]


def fit_statistics(features: Features, outcomes: Outcomes, *, scaled: bool) -> list[Fitted]:
    """One block, or none if no category has many levels."""
    many = np.flatnonzero([np.count_nonzero(level_counts(codes)) > MANY_LEVELS for codes in features.codes.T])
    if not len(many):
        return []
    levels, tables, training = [], [], []
    for codes in features.codes[:, many].T:
        seen, positions = np.unique(codes, return_inverse=True)
        table, own = _learn(positions, outcomes, scaled)
        levels.append(seen)
        tables.append(table)
        training.append(own)
    return [Fitted(Statistics(many, levels, tables), np.hstack(training))]


def _positions(values: Array, levels: Array) -> Array:
    """Where each value is among the sorted levels, or one past their end."""
    positions = np.searchsorted(levels, values)
    return np.where(levels.take(positions, mode="clip") == values, positions, len(levels))


def _learn(positions: Array, outcomes: Outcomes, scaled: bool) -> tuple[Array, Array]:
    """A line for each level, from all rows, and a line for each row, from the other folds."""
    cells, size = positions * FOLDS + outcomes.folds, (positions.max() + 2) * FOLDS
    tallies = np.column_stack([np.bincount(cells, weights, size) for weights in (None, *outcomes.deviations.T)])
    totals = tallies.reshape(-1, FOLDS, tallies.shape[1]).sum(axis=1)
    smoothing = _smoothing(totals[:-1], outcomes.variance)
    table, own = (_lines(each, smoothing) for each in (totals, totals[positions] - tallies[cells]))
    if scaled:
        centre, spread = own.mean(axis=0), own.std(axis=0)
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9)
        table, own = (table - centre) * scale, (own - centre) * scale
    else:
        table[:, 1:] += outcomes.mean
        own[:, 1:] += outcomes.mean
    return table.astype(np.float32), own.astype(np.float32)


def _lines(tallies: Array, smoothing: float) -> Array:
    counts, sums = tallies[:, :1], tallies[:, 1:]
    return np.hstack([np.log1p(counts), sums / (counts + smoothing)])


def _smoothing(totals: Array, variance: float) -> float:
    """The variance within levels over that between them, by a one-way analysis of variance."""
    counts, sums = totals[:, 0], totals[:, 1:]
    rows, levels = counts.sum(), len(counts)
    explained = (np.square(sums).sum(axis=1) / counts).sum()
    within = (rows * variance - explained) / max(1, rows - levels)
    between = (explained - (levels - 1) * within) / (rows - np.square(counts).sum() / rows)
    return float(np.clip(within / between, *SMOOTHING)) if between > 0 else SMOOTHING[1]
