"""A target of classes."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from foldwise.arrays import Array, Prediction, TaskKind
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.errors import InputError
from foldwise.problem.goal import Goal
from foldwise.problem.target import Target, Truth
from foldwise.stats.calibrating import calibrate
from foldwise.stats.decisions import Decision, class_shares, widen
from foldwise.stats.intervals import Scored
from foldwise.stats.metrics import METRICS, Metric
from foldwise.stats.metrics.losses import Cost, probabilities_of
from foldwise.stats.metrics.scorers import ScorerMetric
from foldwise.stats.mixing import mix_classes
from foldwise.stats.mixture import Mixture

SHARPNESSES = (2, 0.25, 0.5, 1, 1.4, 2.8, 4, 8)  # for a model that has decision values and no probabilities
LEVELLING_STEPS = 10


@dataclass(frozen=True)
class Classes(Target):
    task: ClassVar[TaskKind] = "classification"
    labels: Array  # as they were given, by class number
    metrics: tuple[Metric, ...]
    goal: Goal = field(default_factory=Goal)

    @property
    def key(self) -> Hashable:
        return self.metric.key, repr(self.goal.summary())

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """Led by the one that would be best if the probabilities were true.

        No power is above 1. That would answer with whichever class is scarce in training, which is the held-out one.
        """
        metric = self.metric
        if isinstance(metric, Cost):
            return tuple(Decision(sharpness=sharpness, costs=metric.costs) for sharpness in SHARPNESSES)
        if metric.reads == "probabilities":
            return tuple(Decision(sharpness=sharpness) for sharpness in SHARPNESSES)
        if metric.name == "balanced_accuracy":
            return tuple(Decision(power) for power in (1, 0.75, 0.5, 0))
        if metric.rebalances:
            return tuple(Decision(power) for power in (0, 0.25, 0.5, 0.75, 1))
        return (Decision(),)

    def strata(self, y: Array) -> Array:
        return y

    def prior(self, truth: Truth) -> Array:
        return class_shares(truth.y, len(self.labels), truth.weights)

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

    def calibrate(self, truth: Truth, held_out: Prediction) -> Mixture:
        """A metric of labels has chosen the model for its own labels. Under any other, the likeliest class answers."""
        own_labels = self.metric.reads == "labels" and not self.goal
        keep_labels = own_labels and not self.metric.rebalances
        calibration = calibrate(truth.y, held_out, len(self.labels), truth.weights, keep_labels=keep_labels)
        mixture = Mixture([calibration], np.ones(1), shares=self.prior(truth))
        return mixture if own_labels else self._decided(mixture, truth, [held_out])

    def levelled(self, blend: Mixture, truth: Truth, prediction: Prediction) -> Mixture:
        [calibration], shares = blend.calibrations, self.prior(truth)
        if calibration.offsets is None or not shares.all():  # then its own labels are to stay the likeliest
            return blend
        for _ in range(LEVELLING_STEPS):
            mean = np.average(calibration(prediction), axis=0, weights=truth.weights)
            calibration = replace(calibration, offsets=calibration.offsets + np.log(shares / mean))
        return replace(blend, calibrations=[calibration])

    def mix(self, truth: Truth, held_out: Sequence[Prediction], alone: Sequence[Mixture]) -> tuple[list[int], Mixture]:
        calibrations = [each.calibrations[0] for each in alone]
        kept, mixture = mix_classes(truth.y, held_out, calibrations, truth.weights, independent=truth.independent)
        return kept, self._decided(replace(mixture, shares=self.prior(truth)), truth, [held_out[at] for at in kept])

    def _decided(self, mixture: Mixture, truth: Truth, held_out: Sequence[Prediction]) -> Mixture:
        mixture = replace(mixture, decision=Decision())
        if self.goal:
            return replace(mixture, decision=self.goal.decide(truth, probabilities_of(mixture(held_out)), self.metric))
        if self.metric.reads != "labels":
            return mixture
        scores = self.metric.value(np.array(self.tallies(truth, mixture(held_out), self.prior(truth))))
        return replace(mixture, decision=self.decisions[scores.argmax()])

    def constant_answers(self, truth: Truth) -> Iterator[Prediction]:
        rows, shares = len(truth.y), self.prior(truth)
        labels = {int(shares.argmax()), self.metric.positive}
        if isinstance(self.metric, Cost):
            labels.add(int(np.argmin(shares @ self.metric.costs)))
        for label in sorted(labels):
            yield Prediction(np.full(rows, label), np.broadcast_to(shares, (rows, len(shares))))

    def findings(self, predictions: Mapping[str, Prediction]) -> Iterator[Finding]:
        if constant := [name for name, each in predictions.items() if np.ptp(each.labels) == 0]:
            remedy = "If small classes matter, use --metric balanced_accuracy, or say how much with --cost."
            if self.metric.rebalances or self.goal:
                remedy = "Such a model has learned nothing of use about the other classes."
            yield Finding("one-class", (), f"Only one class is ever predicted by {', '.join(constant)}.", remedy)

    def unmet(self, answers: Scored) -> Iterator[Finding]:
        for metric, floor in self.goal.floors:
            if (reached := replace(answers, metric=metric).interval()).high < floor or not reached.value:
                message = f"No threshold keeps {metric.label} at {floor:g}: the winner reaches {reached.value:.3f}."
                yield Finding("floor-missed", (), message, "Lower the floor in --at-least, or find better columns.")

    def severities(self, y: Array, prediction: Prediction) -> Array:
        """The probability that a wrong answer was given."""
        return probabilities_of(prediction)[np.arange(len(y)), prediction.labels] * (prediction.labels != y)

    def expectation(self, answers: Scored, blend: Mixture) -> dict[str, Any]:
        if len(self.labels) != 2:
            return {}
        positive, held_out = self.metric.positive, answers.held_out
        flagged, true = answers.prediction.labels == positive, held_out.y == positive
        kinds = {
            "flagged": flagged,
            "found": flagged & true,
            "missed": ~flagged & true,
            "false_alarms": flagged & ~true,
        }
        counts = {name: 1000 * float(np.average(rows, weights=held_out.weights)) for name, rows in kinds.items()}
        if blend.decision is None or blend.shares is None:
            return {"per_1000_rows": counts}
        return {"per_1000_rows": counts, "threshold": blend.decision.threshold(positive, blend.shares)}

    def rival(self, name: str, scores: Array, y: Array) -> tuple[Metric, Prediction]:
        """Labels are judged as labels, and other scores by their order, read in whichever direction favours them."""
        if len(self.labels) != 2:
            raise InputError(f'--against needs two classes, and there are {len(self.labels)}. Leave out "{name}".')
        positive = self.metric.positive
        labels_metric = next((each for each in self.metrics if each.reads == "labels"), None)
        if labels_metric is not None and set(np.unique(scores)) <= {0, 1}:
            ways = [Prediction(scores.astype(np.intp)), Prediction(1 - scores.astype(np.intp))]
            return labels_metric, max(ways, key=lambda way: _score(_named("balanced_accuracy", positive), y, way))
        auc = _named("roc_auc", positive)
        ways = [Prediction.from_decisions(np.column_stack([-each, each])) for each in (scores, -scores)]
        metric = next((each for each in self.metrics if each.reads == "ranking"), auc)
        return metric, max(ways, key=lambda way: _score(auc, y, way))

    def for_test(self, test: Dataset) -> Self:
        metrics = tuple(_for_labels(metric, test.classes) for metric in self.metrics)
        floors = tuple((_for_labels(metric, test.classes), floor) for metric, floor in self.goal.floors)
        return replace(self, labels=test.classes, metrics=metrics, goal=replace(self.goal, floors=floors))

    def carry_over(self, prediction: Prediction) -> Prediction:
        return widen(prediction, np.arange(probabilities_of(prediction).shape[1]), len(self.labels))

    def summary(self) -> dict[str, Any]:
        positive = str(self.labels[self.metric.positive]) if len(self.labels) == 2 else None
        return super().summary() | {"positive": positive} | (self.goal.summary() if self.goal else {})


def _for_labels(metric: Metric, labels: Array) -> Metric:
    """`labels` are training's classes, then any that only the test rows have."""
    if isinstance(metric, ScorerMetric):
        metric = metric.showing(labels.tolist())
    floors = tuple(_for_labels(floor, labels) for floor in metric.floors)
    return replace(metric.for_classes(len(labels)), floors=floors)


def _named(name: str, positive: int) -> Metric:
    return replace(METRICS[name], positive=positive)


def _score(metric: Metric, y: Array, prediction: Prediction) -> float:
    return float(metric.value(metric.tally(y, prediction)))
