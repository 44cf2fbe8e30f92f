"""Scores with intervals, paired differences, and the set of models that the data cannot tell from the best."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import bdtr, stdtrit

from foldwise.arrays import Array, Prediction
from foldwise.stats.metrics import Metric, log_chances
from foldwise.stored import stored

ALPHA = 0.05


@stored("held-out")
@dataclass(frozen=True)
class HeldOut:
    """The rows that were scored, one entry for each time that a row was held out."""

    rows: Array  # positions in the data set, or in the test file
    y: Array
    splits: Array
    repeats: Array  # a repeat holds a row out at most once
    units: Array  # what varies independently: the row, its group or its block of time
    kind: Literal["folds", "leave-one-out", "single"]

    @cached_property
    def firsts(self) -> Array:
        """Where each row is first held out, so that repeats do not count it again."""
        return np.unique(self.rows, return_index=True)[1]

    @cached_property
    def distinct_units(self) -> int:
        return len(np.unique(self.units))

    @cached_property
    def effective_units(self) -> float:
        """As many units of one size as these are worth: fewer, when a few large groups hold most of the rows."""
        sizes = np.unique(self.units[self.firsts], return_counts=True)[1]
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    @cached_property
    def distinct_rows(self) -> int:
        return len(self.firsts)

    @cached_property
    def balance(self) -> float:
        """What a row is worth when every class counts alike: 1 for classes of one size, and less otherwise."""
        shares = np.unique(self.y, return_counts=True)[1] / len(self.y)
        return float(len(shares) ** 2 / np.sum(1 / shares))

    @cached_property
    def inflation(self) -> float:
        """Overlapping training rows make held-out results depend on each other: Nadeau and Bengio's factor."""
        if self.kind == "folds":
            return min(1.75, self.distinct_rows / len(self.rows) + 1.25)
        return 2.0 if self.kind == "leave-one-out" else 1.0

    def quantile(self, tail: float) -> float:
        return float(stdtrit(max(1, self.effective_units - 1), 1 - tail))

    def redrawn(self, by_split: Array) -> float:
        """The variance between models trained on different rows and scored on the same ones, as in a curve."""
        return float(by_split.var(ddof=1)) if self.kind == "single" and len(by_split) > 1 else 0.0

    def variance(self, influences: Array) -> float:
        """The jackknife over units within each repeat, then averaged, for a score over all the distinct rows."""
        each = []
        for repeat in np.unique(self.repeats):
            inside = self.repeats == repeat
            totals = np.bincount(np.unique(self.units[inside], return_inverse=True)[1], influences[inside])
            each.append(totals @ totals * max(1, len(totals) - 1) / len(totals) * inside.sum())
        return float(np.mean(each)) / self.distinct_rows


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Scored:
    """One model's held-out predictions, under one metric."""

    held_out: HeldOut
    metric: Metric
    prediction: Prediction

    @cached_property
    def _measured(self) -> tuple[float, Array]:
        held_out, scores, influences = self.held_out, [], np.zeros(len(self.held_out.y))
        for repeat in np.unique(held_out.repeats):
            rows = np.flatnonzero(held_out.repeats == repeat)
            measured = self.metric.influences(held_out.y[rows], self.prediction[rows], held_out.splits[rows])
            strata = held_out.y[rows] if self.metric.by_class else np.zeros(len(rows), np.intp)
            scores.append(measured[0])
            influences[rows] = measured[1] / (1 - _leverages(held_out.units[rows], strata))
        # A repeat of one class has no ranking, and its influences of 0 must not dilute the variance.
        return float(np.nanmean(scores)), influences / np.sqrt(np.isfinite(scores).mean())

    @property
    def score(self) -> float:
        return self._measured[0]

    @property
    def influences(self) -> Array:
        return self._measured[1]

    @cached_property
    def by_split(self) -> Array:
        y, splits = self.held_out.y, self.held_out.splits
        parts = (np.flatnonzero(splits == split) for split in np.unique(splits))
        return self.metric.value(np.array([self.metric.tally(y[rows], self.prediction[rows]) for rows in parts]))

    def interval(self) -> Interval:
        variance = self.held_out.variance(self.influences) + self.held_out.redrawn(self.by_split)
        t = self.held_out.quantile(ALPHA / 2)
        low, high = (self._of_loss if np.isinf(self.metric.least) else self._of_share)(variance, t)
        return Interval(self.score, low, high)

    def _of_share(self, variance: float, t: float) -> tuple[float, float]:
        """Wilson's interval, at the sample size that the variance implies."""
        held_out, least, span = self.held_out, self.metric.least, 1 - self.metric.least
        share, variance = (self.score - least) / span, variance / span**2
        # A small class that happens to be faultless shows no variance, so its size must bound the precision.
        worth = held_out.balance if self.metric.by_class else 1.0
        implied = share * (1 - share) / variance if variance > 1e-18 else worth * held_out.effective_units
        low, high = wilson(share, min(worth * held_out.distinct_rows, implied) / held_out.inflation, t)
        return min(self.score, least + low * span), max(self.score, least + high * span)

    def _of_loss(self, variance: float, t: float) -> tuple[float, float]:
        """Symmetric on a log scale, and low enough for one confident mistake that these rows happened to lack."""
        assert self.prediction.probabilities is not None
        held_out, reach = self.held_out, t * np.sqrt(self.held_out.inflation)
        at_stake = np.mean(log_chances(self.prediction.probabilities.min(axis=1)) ** 2) / held_out.distinct_rows**2
        factor = np.exp(reach * np.sqrt(variance) / max(-self.score, 1e-300))
        low = min(self.score * factor, self.score - reach * np.sqrt(variance + at_stake))
        return float(low), float(self.score / factor)


def _leverages(units: Array, strata: Array) -> Array:
    """The share of each row's stratum that its unit holds, up to a half.

    A large unit pulls the score towards itself, so leaving it out moves the score by more than its influence.
    """
    _, cell, sizes = np.unique(units * (strata.max() + 1) + strata, return_inverse=True, return_counts=True)
    return np.minimum(0.5, sizes[cell] / np.bincount(strata)[strata])


def wilson(share: float, size: float, quantile: float) -> tuple[float, float]:
    pull = quantile**2 / size
    centre, reach = share + pull / 2, np.sqrt(pull * max(0, share * (1 - share)) + pull**2 / 4)
    low, high = np.clip([(centre - reach) / (1 + pull), (centre + reach) / (1 + pull)], 0, 1)
    return float(low), float(high)


def standard_error(first: Scored, second: Scored) -> float:
    """Of the paired difference. For a ranking, no less than that of the corrected resampled t test."""
    held_out = first.held_out
    variance = held_out.variance(first.influences - second.influences) + 1 / held_out.distinct_rows**2
    variance = variance * held_out.inflation + held_out.redrawn(first.by_split - second.by_split)
    if first.metric.reads == "ranking" and held_out.kind == "folds":
        gaps = first.by_split - second.by_split
        gaps, held_share = gaps[np.isfinite(gaps)], len(held_out.rows) / len(gaps) / held_out.distinct_rows
        if len(gaps) > 1:
            variance = max(variance, gaps.var(ddof=1) * (1 / len(gaps) + held_share / max(0.5, 1 - held_share)))
    return float(np.sqrt(variance))


def difference(first: Scored, second: Scored) -> Interval:
    gap = first.score - second.score
    reach = 0.0 if first is second else first.held_out.quantile(ALPHA / 2) * standard_error(first, second)
    return Interval(gap, gap - reach, gap + reach)


def beats(first: Scored, second: Scored, level: float) -> bool:
    """A one-sided test: McNemar's for accuracy on one set of independent rows, and otherwise a t test."""
    held_out = first.held_out
    if first.score <= second.score:
        return False
    if held_out.kind == "single" and first.metric.name == "accuracy" and held_out.distinct_units == len(held_out.y):
        right, also_right = (each.prediction.labels == held_out.y for each in (first, second))
        return bool(bdtr(np.sum(also_right & ~right), np.sum(right != also_right), 0.5) < level)
    return first.score - second.score > held_out.quantile(level) * standard_error(first, second)


def tied_with_best(models: Mapping[str, Scored]) -> set[str]:
    """The models that no rival beats, allowing for the number of rivals."""
    level = ALPHA / max(1, len(models) - 1)
    rivals = sorted(models.values(), key=lambda rival: -rival.score)
    return {name for name, model in models.items() if not any(beats(rival, model, level) for rival in rivals)}
