"""A target of numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from foldwise.arrays import Array, Prediction, TaskKind
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.problem.target import Target, Truth
from foldwise.stats.average import USUAL_COVERAGE, Average
from foldwise.stats.decisions import Decision
from foldwise.stats.held_out import numbered
from foldwise.stats.intervals import Scored
from foldwise.stats.metrics import Metric
from foldwise.stats.mixing import mix_numbers
from foldwise.stats.quantiles import quantiles
from foldwise.stats.scale import is_skewed

MOST_STRATA, ROWS_PER_STRATUM = 10, 25


@dataclass(frozen=True)
class Numbers(Target):
    task: ClassVar[TaskKind] = "regression"
    metrics: tuple[Metric, ...]

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return (Decision(),)

    def strata(self, y: Array) -> Array:
        count = int(np.clip(len(y) // ROWS_PER_STRATUM, 2, MOST_STRATA))
        return numbered(np.searchsorted(quantiles(y, np.arange(1, count) / count), y))

    def suits_log_scale(self, y: Array) -> bool:
        return is_skewed(y)

    def prior(self, truth: Truth) -> Array:
        return np.array([np.average(truth.y, weights=truth.weights)])

    def complete(self, prediction: Prediction, prior: Array) -> Prediction:
        if not np.isfinite(prediction.labels).all():
            raise ValueError("the model's answers are not numbers")
        return prediction

    def compact(self, prediction: Prediction) -> Prediction:
        return Prediction(np.array(prediction.labels, float))

    def calibrate(self, truth: Truth, held_out: Prediction) -> Average:
        """A model's own answers stand, and only their errors are learned."""
        return Average(np.ones(1)).tried_on(truth.y, [held_out], truth.weights)

    def mix(self, truth: Truth, held_out: Sequence[Prediction], alone: Sequence[Any]) -> tuple[list[int], Average]:
        """Squared error is least at the errors' mean and absolute error at their median, so the metric chooses."""
        kept, by_mean = mix_numbers(truth.y, held_out, truth.weights)
        by_mean, members = replace(by_mean, floor=0.0 if truth.y.min() >= 0 else None), [held_out[at] for at in kept]
        shift = float(quantiles(truth.y - by_mean(members).labels, 0.5, truth.weights))
        averages = [by_mean, replace(by_mean, offset=by_mean.offset + shift)]
        scores = [self.metric.value(self.metric.tally(truth.y, each(members), truth.weights)) for each in averages]
        return kept, averages[np.argmax(scores)].tried_on(truth.y, members, truth.weights)

    def constant_answers(self, truth: Truth) -> Iterator[Prediction]:
        for value in (self.prior(truth)[0], quantiles(truth.y, 0.5, truth.weights)):
            yield Prediction(np.full(len(truth.y), value))

    def findings(self, predictions: Mapping[str, Prediction]) -> Iterator[Finding]:
        return iter(())

    def severities(self, y: Array, prediction: Prediction) -> Array:
        return np.abs(prediction.labels - y)

    def expectation(self, answers: Scored, blend: Any) -> dict[str, Any]:
        assert answers.prediction.bounds is not None
        (lows, highs), y, weights = answers.prediction.bounds.T, answers.held_out.y, answers.held_out.weights
        covered = float(np.average((lows <= y) & (y <= highs), weights=weights))
        width = float(quantiles(highs - lows, 0.5, weights))
        return {"prediction_interval": {"coverage": USUAL_COVERAGE, "covered": covered, "median_width": width}}

    def rival(self, name: str, scores: Array, y: Array) -> tuple[Metric, Prediction]:
        return self.metric, Prediction(scores)

    def for_test(self, test: Dataset) -> Self:
        return self

    def carry_over(self, prediction: Prediction) -> Prediction:
        return prediction
