"""Scores with intervals, paired differences, and the set of models that the data cannot tell from the best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import bdtr, stdtr

from foldwise.arrays import Array, Prediction
from foldwise.stats.bounds import ALPHA, Estimate, student_quantile
from foldwise.stats.floors import through_floor
from foldwise.stats.held_out import HeldOut, Support, positions_by
from foldwise.stats.metrics.base import Measurement, Metric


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

    def within(self, mask: Array) -> Scored:
        """A subgroup. `mask` has a flag for each held-out entry, such as `in_group[held_out.rows]`."""
        entries = np.flatnonzero(mask)
        return Scored(self.held_out.within(entries), self.metric, self.prediction[entries])

    @property
    def score(self) -> float:
        """NaN if the metric is undefined on these rows, as recall is without positives."""
        return self._measurement.score

    def interval(self) -> Interval:
        """In time order the first models have few rows, so the upper end also allows for the later ones alone."""
        whole, splits = self._interval(), self.held_out.splits
        if not self.held_out.forward or not np.ptp(splits):
            return whole
        later = self.within(splits > (splits.min() + splits.max()) / 2)._interval()
        return replace(whole, high=float(np.fmax(whole.high, later.high)))

    def _interval(self) -> Interval:
        if np.isnan(self.score):
            return Interval(np.nan, np.nan, np.nan)
        held_out, deviations = self._counted.held_out, self._measurement.deviations
        variance = float(deviations @ deviations)
        if _scores_the_same_rows_again(held_out):
            variance += _variance_of(self.by_split)
        varying_units = _varying_units(deviations) / held_out.times_held_out
        estimate = Estimate(self.score, variance, held_out.inflation, self._support, varying_units)
        return Interval(self.score, *self.metric.bounds(estimate, held_out, self._counted.prediction))

    @cached_property
    def by_split(self) -> Array:
        tallies = []
        for entries in positions_by(self.held_out.splits):
            split = self.held_out.within(entries)
            tallies.append(self.metric.tally(split.y, self.prediction[entries], split.weights))
        return self.metric.value(np.array(tallies))

    @property
    def _counted(self) -> Scored:
        """A row without weight is as good as absent."""
        weights = self.held_out.weights
        return self if weights is None or weights.all() else self.within(weights > 0)

    @cached_property
    def _measurement(self) -> Measurement:
        counted = self._counted.held_out, self._counted.prediction
        own = self.metric.measure(*counted)
        more = [through_floor(self.metric, floor, *counted) for floor in self.metric.floors]
        return Measurement(own.score, np.concatenate([own.deviations, *more]))

    @cached_property
    def _support(self) -> Support:
        counted = self._counted
        return counted.held_out.support(self.metric.strata(counted.held_out.y, counted.prediction))

    @cached_property
    def _step(self) -> float:
        return self.metric.step(self._counted.held_out, self._counted.prediction, self._support)


def standard_error(first: Scored, second: Scored) -> float:
    """Of the paired difference. It allows for one more disagreement than was seen, where that would count most."""
    held_out = first.held_out
    deviations = first._measurement.deviations - second._measurement.deviations
    variance = (deviations @ deviations + max(first._step, second._step) ** 2) * held_out.inflation
    if _scores_the_same_rows_again(held_out):
        variance += _variance_of(first.by_split - second.by_split)
    if first.metric.reads == "ranking" and held_out.kind == "folds":
        variance = max(variance, _corrected_resampled_variance(first.by_split - second.by_split, held_out))
    return float(np.sqrt(variance))


def difference(first: Scored, second: Scored) -> Interval:
    gap = first.score - second.score
    if first is second or np.isnan(gap):
        return Interval(gap, gap, gap)
    half = reach(first, second, ALPHA / 2)
    return Interval(gap, gap - half, gap + half)


def beats(first: Scored, second: Scored, level: float) -> bool:
    """A one-sided test: McNemar's for accuracy on one set of independent rows, and otherwise a t test."""
    held_out, gap = first.held_out, first.score - second.score
    if np.isnan(gap) or gap <= 0:
        return False
    if first.metric.name == "accuracy" and _is_one_plain_sample(held_out):
        right, also_right = (each.prediction.labels == held_out.y for each in (first, second))
        return bool(bdtr(np.sum(also_right & ~right), np.sum(right != also_right), 0.5) < level)
    return gap > reach(first, second, level)


def tied_with_best(models: Mapping[str, Scored]) -> set[str]:
    """The models that no rival beats, allowing for the number of rivals."""
    level = ALPHA / max(1, len(models) - 1)
    rivals = sorted(models.values(), key=lambda rival: -rival.score)
    return {name for name, model in models.items() if not any(beats(rival, model, level) for rival in rivals)}


def reach(first: Scored, second: Scored, tail: float) -> float:
    """The gap that chance exceeds with probability `tail`."""
    return student_quantile(_units(first, second), tail) * standard_error(first, second)


def p_value(first: Scored, second: Scored) -> float:
    """Two-sided, of the t test whose interval `difference` gives."""
    error, freedom = standard_error(first, second), max(1, _units(first, second) - 1)
    return float(2 * stdtr(freedom, -abs(first.score - second.score) / error)) if error else 1.0


def _units(first: Scored, second: Scored) -> float:
    return min((each._support.units for each in (first, second) if each._support.units), default=0)


def _is_one_plain_sample(held_out: HeldOut) -> bool:
    equal_weights = held_out.weights is None or np.ptp(held_out.weights) == 0
    return held_out.kind == "single" and held_out.distinct_units == len(held_out.y) and bool(equal_weights)


def _scores_the_same_rows_again(held_out: HeldOut) -> bool:
    """As a curve does, with models trained on different rows. How those models differ adds to the variance."""
    return held_out.kind == "single" and bool(np.ptp(held_out.splits))


def _variance_of(scores: Array) -> float:
    scores = scores[np.isfinite(scores)]
    return float(scores.var(ddof=1)) if len(scores) > 1 else 0.0


def _corrected_resampled_variance(gaps: Array, held_out: HeldOut) -> float:
    """Nadeau and Bengio's, from each split's difference."""
    held_share = held_out.times_held_out / len(gaps)
    return _variance_of(gaps) * (1 / max(1, np.isfinite(gaps).sum()) + held_share / max(0.5, 1 - held_share))


def _varying_units(deviations: Array) -> float:
    """How many equal deviations would make up their variance as evenly as these do."""
    if not deviations.any():
        return float(len(deviations))
    squares = (deviations / np.abs(deviations).max()) ** 2
    return float(squares.sum() ** 2 / (squares @ squares))
