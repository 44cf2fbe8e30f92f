"""A delivered model's reasons for its answers."""

import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from foldwise.arrays import Array, Prediction, chunks
from foldwise.data.columns.schema import Schema
from foldwise.errors import InputError
from foldwise.model.reasons.chain import adding_up_to, mean_slopes
from foldwise.model.reasons.exact import exact_reader
from foldwise.model.reasons.parts import Parts
from foldwise.model.reasons.references import background_of
from foldwise.model.reasons.sampled import Sampled
from foldwise.model.splicing import MOST_CELLS, Batch
from foldwise.model.trained import Delivered
from foldwise.workers import Workers, open_workers

MOST_ROWS = 4096  # that are explained at a time
TINY = 1e-300  # keeps the log odds of a certain answer finite


@dataclass(frozen=True)
class Reasons:
    """For each row, `base` and its `contributions` add up to its answer."""

    contributions: Array  # (rows, the schema's names)
    base: Array  # (rows,)
    classes: Array  # (rows,) whose probability is the answer; 0 in a regression


class Explainer:
    """`label` names the class to explain. By default that is the positive one of two, or each row's own of more."""

    def __init__(
        self, schema: Schema, labels: Array, model: Delivered, label: Any = None, *, log_odds: bool = False
    ) -> None:
        if not len(labels) and (label is not None or log_odds):
            raise InputError("This model predicts numbers, which have no classes. Leave out label and log_odds.")
        self.schema, self.labels, self.model, self.log_odds = schema, labels, model, log_odds
        backgrounds = [background_of(member, schema) for member in model.members]
        self._class = _class_number(labels, label, backgrounds[0].positive)
        self._readers = [
            exact_reader(member, background, schema) or Sampled(member, background, schema)
            for member, background in zip(model.members, backgrounds, strict=True)
        ]

    def in_parts(self, batch: Batch, jobs: int | None) -> Iterator[Reasons]:
        """For one run of rows after another."""
        for rows in chunks(len(batch), min(MOST_ROWS, MOST_CELLS // len(self.schema.names))):
            with open_workers(jobs) as workers:
                reasons = self._reasons(batch[rows], workers)
            yield reasons

    def frame(self, batch: Batch, given: Any, jobs: int | None) -> pd.DataFrame:
        """With the index of the `given` rows, if they have one."""
        index = given.index if isinstance(given, pd.DataFrame) else None
        parts = list(self.in_parts(batch, jobs))
        contributions = np.vstack([np.empty((0, len(self.schema.names))), *(each.contributions for each in parts)])
        frame = pd.DataFrame(contributions, index, list(self.schema.names))
        # Lists, since pandas compares `attrs` when it joins frames, and cannot compare arrays.
        bases = [base for each in parts for base in each.base.tolist()]
        if self._class is None:
            frame.attrs = {
                "base": bases,
                "label": [name for each in parts for name in self.labels[each.classes].tolist()],
            }
        else:
            frame.attrs = {"base": bases[0] if bases else np.nan}
            frame.attrs |= {"label": self.labels.tolist()[self._class]} if len(self.labels) else {}
        return frame

    def _reasons(self, batch: Batch, workers: Workers) -> Reasons:
        answer = self.model.predict(batch.features, batch.raw, workers)
        classes = answer.labels if self._class is None else np.full(len(batch), self._class)
        members = [read(batch, workers) for read in self._readers]
        ends = np.cumsum([len(each.base) for each in members])[:-1]

        def height(scores: Array) -> Array:
            return _height(self._blended(members, np.split(scores, ends, axis=1)), classes)

        base, scores = np.hstack([each.base for each in members]), np.hstack([each.scores for each in members])
        slopes = np.split(mean_slopes(height, base, scores), ends, axis=1)
        contributions = np.sum([each.contributions(its) for each, its in zip(members, slopes, strict=True)], axis=0)
        start, end = height(np.tile(base, (len(batch), 1))), _height(answer, classes)
        contributions = adding_up_to(end - start, contributions)
        if self.log_odds or not len(self.labels):
            return Reasons(contributions, start, classes)
        return Reasons(contributions * _probability_per_log_odds(start, end)[:, np.newaxis], expit(start), classes)

    def _blended(self, members: Sequence[Parts], scores: Sequence[Array]) -> Prediction:
        return self.model.blend([member.prediction(each) for member, each in zip(members, scores, strict=True)])


def _class_number(labels: Array, label: Any, positive: int) -> int | None:
    """None stands for each row's predicted class."""
    if label is None:
        if len(labels) > 2:
            return None
        return positive if len(labels) == 2 else 0
    if label in labels.tolist():
        return labels.tolist().index(label)
    raise InputError(f"{label!r} is not a class. Give label one of classes_: {reprlib.repr(labels.tolist())}.")


def _height(answer: Prediction, classes: Array) -> Array:
    """The predicted numbers, or the log odds of `classes`. Contributions are weighed on this straighter scale."""
    if answer.probabilities is None:
        return answer.labels
    is_own = np.arange(answer.probabilities.shape[1]) == classes[:, np.newaxis]
    own, others = (answer.probabilities.sum(axis=1, where=each) for each in (is_own, ~is_own))
    return np.log(own + TINY) - np.log(others + TINY)


def _probability_per_log_odds(start: Array, end: Array) -> Array:
    at_start = expit(start) * expit(-start)
    return np.divide(expit(end) - expit(start), end - start, out=at_start, where=np.abs(end - start) > 1e-8)
