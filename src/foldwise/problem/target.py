"""The kind of thing that is predicted. The engine and the policies know it only through this contract."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from foldwise.arrays import Array, Prediction, Rows, TaskKind
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.stats.blend import Blend
from foldwise.stats.decisions import Decision
from foldwise.stats.intervals import Scored
from foldwise.stats.metrics import Metric


@dataclass(frozen=True)
class Truth:
    """The target of some rows, and their weights."""

    y: Array
    weights: Array | None = None
    independent: bool = True  # if not, they come in groups or in time, and tell less than their number suggests

    @classmethod
    def of(cls, data: Dataset, rows: Rows | slice = slice(None)) -> Self:
        weights = None if data.weights is None else data.weights[rows]
        few_groups = data.groups is not None and 2 * data.groups.max() < len(data.groups)
        return cls(data.y[rows], weights, independent=not few_groups and data.time is None)


class Target(ABC):
    """It holds no rows, so it is cheap to send to a cluster."""

    task: ClassVar[TaskKind]
    metrics: tuple[Metric, ...]  # all are reported

    @property
    def metric(self) -> Metric:
        """The one that is tuned on."""
        return self.metrics[0]

    @property
    def key(self) -> Hashable:
        """All of it that a run's models depend on."""
        return self.metric.key

    @property
    @abstractmethod
    def decisions(self) -> tuple[Decision, ...]:
        """The ways to turn scores into answers, which a study tunes beside the settings."""

    @abstractmethod
    def strata(self, y: Array) -> Array:
        """A small number for each row. Folds and samples take their share of each."""

    def suits_log_scale(self, y: Array) -> bool:
        return False

    @abstractmethod
    def prior(self, truth: Truth) -> Array:
        """What training rows say of the target without looking at any column."""

    @abstractmethod
    def complete(self, prediction: Prediction, prior: Array) -> Prediction:
        """A model's prediction in the form that the metric reads. One that is no use raises a `ValueError`."""

    @abstractmethod
    def compact(self, prediction: Prediction) -> Prediction:
        """A copy that is fit to keep."""

    @abstractmethod
    def calibrate(self, truth: Truth, held_out: Prediction) -> Blend:
        """The blend of one model alone."""

    def levelled(self, blend: Any, truth: Truth, prediction: Prediction) -> Blend:
        """The blend of one model, moved so that its mean answer for these rows is right."""
        return blend

    @abstractmethod
    def mix(self, truth: Truth, held_out: Sequence[Prediction], alone: Sequence[Any]) -> tuple[list[int], Blend]:
        """Which of several models to use, and their blend. `alone` holds what `calibrate` gave for each."""

    @abstractmethod
    def constant_answers(self, truth: Truth) -> Iterator[Prediction]:
        """The best answers for these rows that ignore every column."""

    @abstractmethod
    def findings(self, predictions: Mapping[str, Prediction]) -> Iterator[Finding]:
        """What is suspect in the models' held-out answers."""

    def unmet(self, answers: Scored) -> Iterator[Finding]:
        """What the user asked of the winner, and it does not give."""
        return iter(())

    @abstractmethod
    def severities(self, y: Array, prediction: Prediction) -> Array:
        """How badly each answer is wrong, and 0 for a right one."""

    @abstractmethod
    def expectation(self, answers: Scored, blend: Any) -> dict[str, Any]:
        """What the winner's held-out answers say to expect, in plainer terms than a metric's."""

    @abstractmethod
    def rival(self, name: str, scores: Array, y: Array) -> tuple[Metric, Prediction]:
        """A column of someone else's scores as answers, and the metric that can judge them."""

    @abstractmethod
    def for_test(self, test: Dataset) -> Self:
        """The same target on separate test rows, which may hold values that training lacked."""

    @abstractmethod
    def carry_over(self, prediction: Prediction) -> Prediction:
        """A delivered model's answers, for the target that `for_test` gave."""

    def summary(self) -> dict[str, Any]:
        labels = {metric.name: metric.label for metric in self.metrics}
        return {"task": self.task, "metric": self.metric.name, "metric_labels": labels, "positive": None}

    def tallies(self, truth: Truth, prediction: Prediction, prior: Array) -> list[Array]:
        """For each decision, counts that add up across splits to the metric's score."""
        decided = [decide(prediction, prior) for decide in self.decisions]
        distinct = {id(each): each for each in decided}  # a decision that changes nothing gives back what it got
        tallies = {key: self.metric.tally(truth.y, each, truth.weights) for key, each in distinct.items()}
        return [tallies[id(each)] for each in decided]
