"""The kind of thing that is predicted. The engine and the policies know it only through this contract."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

from foldwise.arrays import Array, Prediction
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.stats.decisions import Decision
from foldwise.stats.metrics import Metric


class Blend(Protocol):
    """Turns its members' predictions into the answer that is delivered. A single family is a blend of one."""

    @property
    def weights(self) -> Array: ...

    def __call__(self, predictions: Sequence[Prediction]) -> Prediction: ...

    def for_other_rows(self, y: Array) -> Self:
        """What still holds once the members are fitted again, to rows with this target."""


class Target(ABC):
    """It holds no rows, so it is cheap to send to a cluster. A method's `y` is the target of the rows at hand."""

    metric: Metric

    @property
    @abstractmethod
    def decisions(self) -> tuple[Decision, ...]:
        """The ways to turn scores into answers, which a study tunes beside the settings."""

    @abstractmethod
    def strata(self, y: Array) -> Array:
        """A small number for each row. Folds and samples take their share of each."""

    @abstractmethod
    def prior(self, y: Array) -> Array:
        """What training rows say of the target without looking at any column."""

    @abstractmethod
    def complete(self, prediction: Prediction, prior: Array) -> Prediction:
        """A model's prediction in the form that the metric reads. One that is no use raises a `ValueError`."""

    @abstractmethod
    def compact(self, prediction: Prediction) -> Prediction:
        """A copy that is fit to keep."""

    @abstractmethod
    def calibrate(self, y: Array, held_out: Prediction) -> Blend:
        """The blend of one model alone."""

    @abstractmethod
    def mix(self, y: Array, held_out: Sequence[Prediction], alone: Sequence[Any]) -> tuple[list[int], Blend]:
        """Which of several models to use, and their blend. `alone` holds what `calibrate` gave for each."""

    @abstractmethod
    def constant_answers(self, y: Array) -> Iterator[Prediction]:
        """The best answers for these rows that ignore every column."""

    @abstractmethod
    def findings(self, predictions: Mapping[str, Prediction]) -> Iterator[Finding]:
        """What is suspect in the models' held-out answers."""

    @abstractmethod
    def for_test(self, test: Dataset) -> Self:
        """The same target on separate test rows, which may hold values that training lacked."""

    @abstractmethod
    def carry_over(self, prediction: Prediction) -> Prediction:
        """A delivered model's answers, for the target that `for_test` gave."""

    @abstractmethod
    def summary(self) -> dict[str, Any]: ...

    def tallies(self, y: Array, prediction: Prediction, prior: Array) -> list[Array]:
        """For each decision, counts that add up across splits to the metric's score."""
        return [self.metric.tally(y, decide(prediction, prior)) for decide in self.decisions]
