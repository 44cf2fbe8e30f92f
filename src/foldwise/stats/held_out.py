"""The rows that were scored, and how much they can tell."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from foldwise.arrays import Array, Rows

USUAL_HELD_SHARE = 0.2
UNCOUNTED = -1  # the stratum of a row that a metric does not read, such as a negative row under recall


@dataclass(frozen=True)
class Support:
    """What a score rests on. Rows that count unequally are worth fewer than their number."""

    rows: float
    units: float
    step: float  # the share of the score that can turn on answers which show no variance
    undertrained: float  # how far the score may lean low, since holding out a tiny class takes much of it from training


@dataclass(frozen=True)
class HeldOut:
    """The rows that were scored, one entry for each time that a row was held out."""

    rows: Array  # positions in the data set, or in the test file
    y: Array
    splits: Array
    repeats: Array  # a repeat holds a row out at most once
    units: Array  # what varies independently: the row, its group or its block of time
    kind: Literal["folds", "leave-one-out", "single"]
    weights: Array | None = None  # of each entry; only their ratios matter
    forward: bool = False  # whether each split trains on all that came before it in time

    def within(self, entries: Array) -> HeldOut:
        """The entries that a mask or a list of positions picks."""
        return replace(
            self,
            rows=self.rows[entries],
            y=self.y[entries],
            splits=self.splits[entries],
            repeats=self.repeats[entries],
            units=self.units[entries],
            weights=None if self.weights is None else self.weights[entries],
        )

    @cached_property
    def firsts(self) -> Array:
        """Where each row is first held out, so that repeats do not count it again."""
        return np.unique(self.rows, return_index=True)[1]

    @cached_property
    def distinct_rows(self) -> int:
        return len(self.firsts)

    @cached_property
    def distinct_units(self) -> int:
        return len(np.unique(self.units))

    @cached_property
    def times_held_out(self) -> float:
        return len(self.rows) / self.distinct_rows

    @cached_property
    def inflation(self) -> float:
        """Overlapping training rows make held-out results depend on each other: Nadeau and Bengio's factor."""
        if self.kind == "folds":
            return min(1.75, 1 / self.times_held_out + 1.25)
        return 2.0 if self.kind == "leave-one-out" else 1.0

    def support(self, strata: Array) -> Support:
        """The support of a score in which each stratum counts alike, and each row within it by its weight."""
        counted = self.firsts[strata[self.firsts] != UNCOUNTED]
        if not len(counted):
            return Support(rows=0.0, units=0.0, step=0.0, undertrained=0.0)
        strata, units = numbered(strata[counted]), numbered(self.units[counted])
        weights = weights_or_ones(self.weights, len(self.y))[counted]
        count = strata.max() + 1
        shares = weights / np.bincount(strata, weights)[strata] / count

        units_in_stratum = np.bincount(np.unique(units * count + strata) % count)
        lost = np.maximum(0, 1 / units_in_stratum - USUAL_HELD_SHARE)

        # Nothing can vary within a stratum that has one unit, so it is as uncertain as a single row.
        is_lone = units_in_stratum == 1
        lone, others = is_lone.sum() / count**2, shares[~is_lone[strata]]
        return Support(
            rows=float(1 / (others @ others + lone)),
            units=float(1 / np.sum(np.bincount(units, shares) ** 2)),
            step=float(np.sqrt(others.max(initial=0) ** 2 + lone)),
            undertrained=0.0 if self.kind == "single" else float(lost.mean()),
        )

    def leverages(self, strata: Array) -> Array:
        """The share of each entry's stratum that its unit holds, up to a half.

        A large unit pulls the score towards itself, so leaving it out moves the score by more than its influence.
        """
        strata, weights = numbered(strata), weights_or_ones(self.weights, len(self.y))
        cells = numbered(numbered(self.units) * (strata.max() + 1) + strata)
        return np.minimum(0.5, np.bincount(cells, weights)[cells] / np.bincount(strata, weights)[strata])


def numbered(values: Array) -> Array:
    """Each value's place among the distinct values."""
    return np.unique(values, return_inverse=True)[1]


def positions_by(values: Array) -> list[Rows]:
    """The positions of each distinct value."""
    return [np.flatnonzero(values == value) for value in np.unique(values)]


def weights_or_ones(weights: Array | None, rows: int) -> Array:
    return np.ones(rows) if weights is None else np.asarray(weights, float)
