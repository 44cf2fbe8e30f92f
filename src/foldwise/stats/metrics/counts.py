"""Metrics of the answered labels, from three counts for each class. The counts are pooled over folds."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.stats.bounds import Estimate, share_bounds
from foldwise.stats.held_out import UNCOUNTED, HeldOut, weights_or_ones
from foldwise.stats.metrics.base import Reads, SmoothMetric


@dataclass(frozen=True)
class CountMetric(SmoothMetric):
    reads: Reads = "labels"
    by_class: bool = True
    least: ClassVar[float] = 0.0

    @abstractmethod
    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        """From (..., classes) counts of right answers, of all answers, and of rows."""

    def tally(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Array:
        right = prediction.labels == y
        hit = np.bincount(y, right if weights is None else right * weights, self.classes)
        called, held = (np.bincount(labels, weights, self.classes) for labels in (prediction.labels, y))
        return np.concatenate([hit, called, held], dtype=float)

    def value(self, tallies: Array) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(np.isnan(tallies[..., 0]), np.nan, self.formula(*np.split(tallies, 3, axis=-1)))

    def influences(self, repeat: HeldOut, prediction: Prediction) -> tuple[float, Array]:
        y, labels = repeat.y, prediction.labels
        tally = self.tally(y, prediction, repeat.weights)
        nudges = 1e-5 * tally
        moves = self.value(tally + np.diag(nudges)) - self.value(tally - np.diag(nudges))
        hit, called, held = np.split(moves / np.where(nudges > 0, 2 * nudges, 1), 3)
        slopes = hit[y] * (labels == y) + called[labels] + held[y]
        return float(self.value(tally)), slopes * weights_or_ones(repeat.weights, len(y))

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        return share_bounds(estimate, self.least)


@dataclass(frozen=True)
class Accuracy(CountMetric):
    by_class: bool = False

    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        return hit.sum(-1) / held.sum(-1)


class BalancedAccuracy(CountMetric):
    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        return _ratio(hit, held).sum(-1) / (held > 0).sum(-1)


class F1(CountMetric):
    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        return _ratio(2 * hit, called + held)[..., self.positive]


class MacroF1(CountMetric):
    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        return _ratio(2 * hit, called + held).sum(-1) / (called + held > 0).sum(-1)


class Recall(CountMetric):
    """The share of one class's rows that are found."""

    @property
    def subject(self) -> int:
        return self.positive

    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        return hit[..., self.subject] / held[..., self.subject]

    def strata(self, y: Array, prediction: Prediction) -> Array:
        return np.where(y == self.subject, 0, UNCOUNTED)


class Specificity(Recall):
    @property
    def subject(self) -> int:
        return 1 - self.positive


class Precision(CountMetric):
    """The share of the answers of one class that are right. Without such answers it is 0, as in scikit-learn."""

    @property
    def subject(self) -> int:
        return self.positive

    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        return _ratio(hit, called)[..., self.subject]

    def strata(self, y: Array, prediction: Prediction) -> Array:
        return np.where(prediction.labels == self.subject, 0, UNCOUNTED)


class NegativePredictiveValue(Precision):
    @property
    def subject(self) -> int:
        return 1 - self.positive


class Agreement(CountMetric):
    """Right answers beyond those that chance would give."""

    least = -1.0

    def strata(self, y: Array, prediction: Prediction) -> Array:
        """Rows outside the largest class decide the score between them, so one tiny class among many does not."""
        return (y != np.bincount(y, minlength=1).argmax()).astype(np.intp)


class Mcc(Agreement):
    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        calls, rows = called.sum(-1), held.sum(-1)
        spread = (calls**2 - (called**2).sum(-1)) * (rows**2 - (held**2).sum(-1))
        return _ratio(hit.sum(-1) * rows - (called * held).sum(-1), np.sqrt(spread))


class Kappa(Agreement):
    def formula(self, hit: Array, called: Array, held: Array) -> Array:
        rows, by_chance = held.sum(-1), (called * held).sum(-1)
        return _ratio(hit.sum(-1) * rows - by_chance, called.sum(-1) * rows - by_chance)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.where(bottom > 0, top / bottom, 0.0)
