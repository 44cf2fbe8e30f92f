"""What the shared work is asked for, whether by one of scikit-learn's names or by a study."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from sklearn.utils import column_or_1d

from foldwise.arrays import Array, Prediction, Rows, TaskKind
from foldwise.dropins.route import Declined
from foldwise.sklearn_private import _safe_indexing
from foldwise.workers import Workers


@dataclass(frozen=True)
class Labels:
    given: Any
    classes: Array  # empty in a regression
    numbers: Array  # each row's position in `classes`, or in a regression its target as a float

    @classmethod
    def of(cls, y: Any, task: TaskKind) -> Self:
        if task == "regression":
            return cls(y, np.empty(0), np.asarray(y, float))
        return cls(y, *np.unique(column_or_1d(y), return_inverse=True))

    @property
    def task(self) -> TaskKind:
        return "classification" if len(self.classes) else "regression"

    def at(self, rows: Rows) -> Any:
        return _safe_indexing(self.given, rows)


@dataclass(frozen=True)
class Cell:
    """One setting on one split."""

    readings: Sequence[Any]  # the reader's, for each set of rows that is scored
    fit_time: float
    score_time: float


type Cells = dict[tuple[int, int], Cell | Declined]  # by the positions of the setting and the split


class Reader(Protocol):
    """Takes from a model what the caller wants of it: its scores, or its predictions."""

    @property
    def labels_suffice(self) -> bool:
        """Whether it can do without probabilities and decision values."""

    def of_model(self, model: Any, X: Any, y: Any) -> Any: ...

    def of_prediction(self, estimator: Any, prediction: Prediction, labels: Labels, rows: Rows) -> Any:
        """The same, from what a sweep predicts for `rows` in place of `estimator`."""


class Runner(Protocol):
    """Where the work runs."""

    @property
    def jobs(self) -> int: ...

    def run[Result](self, fits: Iterable[Callable[[], Result]], *, light: bool = False) -> list[Result]:
        """Run other libraries' fits. `light` ones are over before a process would have started."""

    def solve[Result](self, function: Callable[[Workers], Result], estimators: Sequence[Any]) -> Result:
        """Run foldwise's solvers, in place of these estimators."""


@dataclass(frozen=True)
class Request:
    estimator: Any
    X: Any
    labels: Labels
    reader: Reader
    runner: Runner
    scores_training_rows: bool = False
