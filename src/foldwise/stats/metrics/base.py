"""What a metric is: a tally that adds up across folds, and a score whose uncertainty can be measured."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.stats.bounds import Estimate
from foldwise.stats.held_out import HeldOut, Support, numbered, positions_by

type Reads = Literal["labels", "ranking", "probabilities", "values"]


class MissingScoresError(ValueError):
    """The metric reads more than the model gives."""


@dataclass(frozen=True)
class Measurement:
    """A score, and deviations whose squares add up to its variance.

    Two models' deviations on the same rows pair up, so their differences are those of the models' difference.
    """

    score: float
    deviations: Array


@dataclass(frozen=True)
class Metric(ABC):
    """Higher is better. Predictions hold a score column for every class; predicted numbers are their `labels`."""

    name: str
    label: str
    reads: Reads
    classes: int = 2  # 0 when the target is a number
    positive: int = 1
    by_class: bool = False  # whether a row counts for more when its class is small
    floors: tuple[Metric, ...] = field(default=(), kw_only=True)  # metrics whose floors chose the labels' threshold

    @property
    def key(self) -> Hashable:
        """Plain values that differ whenever two metrics' tallies would, to identify stored work."""
        return self.name, self.positive

    @property
    def rebalances(self) -> bool:
        """Whether a model should favour small classes more than their odds suggest."""
        return self.reads == "labels" and self.by_class

    def for_classes(self, classes: int) -> Self:
        """The same metric where test rows have brought further classes."""
        return replace(self, classes=classes)

    @abstractmethod
    def tally(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Array:
        """Totals over one split's rows, which add up across splits. By default, a sum and what to divide it by."""

    def value(self, tallies: Array) -> Array:
        """The score for each (..., tally), or NaN where it is undefined."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return tallies[..., 0] / tallies[..., 1]

    @abstractmethod
    def measure(self, held_out: HeldOut, prediction: Prediction) -> Measurement:
        """The mean score over repeats. Every weight is above 0."""

    @abstractmethod
    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        """The ends of the score's 95% interval."""

    def strata(self, y: Array, prediction: Prediction) -> Array:
        """A number for each row, such that every stratum counts about alike in the score, however small it is."""
        return y if self.by_class else np.zeros(len(y), np.intp)

    def step(self, held_out: HeldOut, prediction: Prediction, support: Support) -> float:
        """How far the score would move if the answer that counts most had gone the other way."""
        return support.step


@dataclass(frozen=True)
class SmoothMetric(Metric):
    """A metric whose variance needs no resampling, since each row's influence on it is known.

    Influences are the infinitesimal jackknife: the delta method for counts, and DeLong's method for AUC.
    """

    @abstractmethod
    def influences(self, repeat: HeldOut, prediction: Prediction) -> tuple[float, Array]:
        """The score of one repeat, and for each row its weight times the score's derivative by that weight."""

    def measure(self, held_out: HeldOut, prediction: Prediction) -> Measurement:
        """The jackknife over units within each repeat, averaged and scaled to all the distinct rows."""
        scores, deviations = [], []
        for entries in positions_by(held_out.repeats):
            repeat, answers = held_out.within(entries), prediction[entries]
            score, influences = self.influences(repeat, answers)
            leverages = repeat.leverages(self.strata(repeat.y, answers))
            totals = np.bincount(numbered(repeat.units), influences / (1 - leverages))
            scale = max(1, len(totals) - 1) / len(totals) * len(entries) / held_out.distinct_rows
            if not np.isnan(score):
                scores.append(score)
                deviations.append(totals * np.sqrt(scale))
        if not scores:
            return Measurement(np.nan, np.zeros(0))
        return Measurement(float(np.mean(scores)), np.concatenate(deviations) / np.sqrt(len(scores)))


def tally_of_one_split(score: float) -> Array:
    """For a metric that is averaged over splits. A split without a score is passed over."""
    return np.zeros(2) if np.isnan(score) else np.array([score, 1.0])
