"""The sweep: some splits and settings in, one record for each pair of them out."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from foldwise.arrays import Array, Matrix, Prediction, Rows
from foldwise.engine.model import Model as Model
from foldwise.sklearn_private import _safe_indexing
from foldwise.workers import Workers

type Setting = Mapping[str, Any]

CAPPED = "hit the iteration cap"


@dataclass(frozen=True)
class EncodedSplit:
    """A split with its rows ready for a model.

    Where nothing is fitted for each split, the splits of a job hold the very same `X`, and a sweep may share
    work between them. `test` may overlap `train`, which is how training rows get predictions.
    """

    X: Matrix
    y: Array  # (rows of X,) class numbers, or floats for a regression; a sweep reads those of `train` only
    train: Rows
    test: Rows
    categories: tuple[int, ...] = ()  # in the native view, the columns that hold category codes
    weights: Array | None = None  # (rows of X,) above 0; a row of weight 2 counts as two such rows

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @cached_property
    def classes(self) -> Array:
        """The classes in the training rows. A record's class numbers are positions in this array."""
        return np.unique(self.y[self.train])

    @cached_property
    def y_train(self) -> Array:
        y = self.y[self.train]
        return y if self.is_regression else np.searchsorted(self.classes, y)

    @property
    def weights_train(self) -> Array | None:
        return None if self.weights is None else self.weights[self.train]

    @property
    def X_train(self) -> Matrix:
        return self._take(self.train)

    @property
    def X_test(self) -> Matrix:
        return self._take(self.test)

    @property
    def leaves_one_out(self) -> bool:
        """Whether one row is held out, and all the others train."""
        return len(self.test) == 1 and np.array_equal(self.train, np.delete(np.arange(len(self.y)), self.test))

    def _take(self, rows: Rows) -> Matrix:
        return self.X.take(rows, axis=0) if isinstance(self.X, np.ndarray) else _safe_indexing(self.X, rows)


@dataclass(frozen=True)
class Job:
    """What one call of a sweep is asked for."""

    estimator: BaseEstimator  # unfitted; holds the parameters that the settings leave alone
    splits: Sequence[EncodedSplit]
    settings: Sequence[Setting]
    scores: bool = False  # whether probabilities and decision values are wanted beside the labels
    workers: Workers = field(default_factory=Workers)

    @cached_property
    def params(self) -> list[dict[str, Any]]:
        """Every parameter of the estimator, for each setting."""
        fixed = self.estimator.get_params(deep=False)
        return [fixed | dict(setting) for setting in self.settings]

    def paths(self, *along: str) -> list[list[int]]:
        """The settings' positions, in groups that differ only in the parameters `along`."""
        return group_settings(self.params, along)

    def sharing_rows(self) -> list[list[int]]:
        """The splits' positions, in groups that hold the very same `X`."""
        groups = defaultdict(list)
        for position, split in enumerate(self.splits):
            groups[id(split.X)].append(position)
        return list(groups.values())


def group_settings(settings: Sequence[Setting], along: Sequence[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for position, setting in enumerate(settings):
        rest = sorted((name, repr(value)) for name, value in setting.items() if name not in along)
        groups[tuple(rest)].append(position)
    return list(groups.values())


@dataclass(frozen=True)
class Record:
    """One setting's predictions for one split's test rows, or the reason that there are none."""

    split: int  # positions in the job
    setting: int
    prediction: Prediction | None = None
    failure: str | None = None
    note: str | None = None  # such as CAPPED
    measures: Mapping[str, float] | None = None  # whatever else the sweep found out about this model
    unsettled: bool = False  # the problem has other solutions as good, which another solver may prefer


type Sweep = Callable[[Job], Iterator[Record]]


type Fit = Callable[[BaseEstimator, EncodedSplit, Workers], Model]
