"""A split's rows as the last step sees them."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from foldwise.arrays import Array, Rows
from foldwise.dropins.request import Labels, Request
from foldwise.dropins.route import Declined
from foldwise.engine.plain import configured
from foldwise.engine.sweep import Setting
from foldwise.sklearn_private import _safe_indexing


@dataclass(frozen=True)
class Fold:
    number: int
    X: Any  # the request's rows, or None once they are transformed
    labels: Labels
    train: Rows
    scored: tuple[Rows, ...]  # the test rows, then the training rows if they are scored too
    transformed: tuple[Any, ...] | None = None
    seconds: float = 0.0  # each setting's share of the time that the earlier steps took

    def tables(self) -> tuple[Any, ...]:
        """The rows to fit on, then each set of rows to score."""
        return self.transformed or tuple(_safe_indexing(self.X, rows) for rows in (self.train, *self.scored))


def make_fold(request: Request, number: int, train: Any, test: Any) -> Fold:
    """Only a split that trains on distinct rows, and on every class if there are classes, is swept."""
    classes, numbers = request.labels.classes, request.labels.numbers
    train, test = _positions(train, numbers), _positions(test, numbers)
    if len(classes) == 1 or (len(classes) and not np.bincount(numbers[train], minlength=len(classes)).all()):
        raise Declined("a split's training rows lack a class")
    if np.bincount(train).max() > 1:
        raise Declined("a split repeats training rows")
    scored = (test, train) if request.scores_training_rows else (test,)
    return Fold(number, request.X, request.labels, train, scored)


def _positions(rows: Any, numbers: Array) -> Rows:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == numbers.shape:
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not len(rows) or rows.min() < 0 or rows.max() >= len(numbers):
        raise Declined("a split is not a list of row positions")
    return rows.astype(np.intp, copy=False)


def through_earlier_steps(pipeline: Pipeline, setting: Setting, fold: Fold, sharers: int) -> Fold | Declined:
    """Fit all but the last step on the training rows, once for the `sharers` settings that need it."""
    start = perf_counter()
    try:
        earlier = configured(pipeline, {**setting, pipeline.steps[-1][0]: "passthrough"})
        train, *scored = fold.tables()
        # The training rows are transformed afresh to be scored: `fit_transform` may cross-fit, and so differ.
        fitted = earlier.fit_transform(train, fold.labels.at(fold.train))
        for _, _, step in earlier._iter():
            scored = [step.transform(rows) for rows in scored]
    except Exception as error:
        return Declined(f"an earlier step raised {type(error).__name__}")
    return replace(fold, X=None, transformed=(fitted, *scored), seconds=(perf_counter() - start) / sharers)
