"""A target of classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.problem.target import Target
from foldwise.stats.calibration import calibrate
from foldwise.stats.decisions import Decision, class_shares, decisions_for, widen
from foldwise.stats.metrics import Metric
from foldwise.stats.mixture import Mixture, mix


@dataclass(frozen=True)
class Classes(Target):
    labels: Array  # as they were given, by class number
    metric: Metric

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return decisions_for(self.metric)

    def strata(self, y: Array) -> Array:
        return y

    def prior(self, y: Array) -> Array:
        return class_shares(y, len(self.labels))

    def complete(self, prediction: Prediction, prior: Array) -> Prediction:
        whole = widen(prediction, np.flatnonzero(prior), len(self.labels))
        if any(scores is not None and np.isnan(scores).any() for scores in (whole.probabilities, whole.decisions)):
            raise ValueError("the model's scores are not numbers")
        return whole

    def compact(self, prediction: Prediction) -> Prediction:
        """Two classes keep all their digits, which order the rows. More are many numbers, and get float32."""
        dtype = None if len(self.labels) == 2 else np.float32
        scores = (prediction.probabilities, prediction.decisions)
        with np.errstate(over="ignore"):
            copies = [None if each is None else np.nan_to_num(np.array(each, dtype)) for each in scores]
        return Prediction(prediction.labels.astype(np.int32), *copies)

    def calibrate(self, y: Array, held_out: Prediction) -> Mixture:
        """A metric of labels has chosen the model for its own labels. Under any other, the likeliest class answers."""
        own_labels = self.metric.reads == "labels"
        calibration = calibrate(y, held_out, len(self.labels), keep_labels=own_labels and not self.metric.rebalances)
        return Mixture([calibration], np.ones(1), None, None if own_labels else Decision(), self.prior(y))

    def mix(self, y: Array, held_out: Sequence[Prediction], alone: Sequence[Mixture]) -> tuple[list[int], Mixture]:
        kept, mixture = mix(y, held_out, [each.calibrations[0] for each in alone])
        mixture = replace(mixture, decision=Decision(), shares=self.prior(y))
        if self.metric.reads != "labels":
            return kept, mixture
        tallies = self.tallies(y, mixture([held_out[at] for at in kept]), self.prior(y))
        return kept, replace(mixture, decision=self.decisions[self.metric.value(np.array(tallies)).argmax()])

    def constant_answers(self, y: Array) -> Iterator[Prediction]:
        shares = np.broadcast_to(self.prior(y), (len(y), len(self.labels)))
        for label in sorted({int(shares[0].argmax()), self.metric.positive}):
            yield Prediction(np.full(len(y), label), shares)

    def findings(self, predictions: Mapping[str, Prediction]) -> Iterator[Finding]:
        if constant := [name for name, each in predictions.items() if np.ptp(each.labels) == 0]:
            remedy = "If small classes matter, use --metric balanced_accuracy."
            if self.metric.rebalances:
                remedy = "Such a model has learned nothing of use about the other classes."
            yield Finding("one-class", (), f"Only one class is ever predicted by {', '.join(constant)}.", remedy)

    def for_test(self, test: Dataset) -> Self:
        return replace(self, labels=test.classes, metric=replace(self.metric, classes=len(test.classes)))

    def carry_over(self, prediction: Prediction) -> Prediction:
        assert prediction.probabilities is not None
        return widen(prediction, np.arange(prediction.probabilities.shape[1]), len(self.labels))

    def summary(self) -> dict[str, Any]:
        positive = str(self.labels[self.metric.positive]) if len(self.labels) == 2 else None
        return {"metric": self.metric.name, "positive": positive}
