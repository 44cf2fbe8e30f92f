"""The held-out answers that the winner's charts are drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.report.text import Summary
from foldwise.runs.details import Details
from foldwise.stats.held_out import HeldOut, weights_or_ones

MOST_CLASSES = 30


@dataclass(frozen=True)
class Answers:
    """One answer for each held-out row."""

    name: str  # of whoever gave them
    labels: Sequence[str]  # none in a regression
    held_out: HeldOut
    prediction: Prediction
    positive: int | None = None  # of two classes

    @property
    def y(self) -> Array:
        return self.held_out.y

    @cached_property
    def weights(self) -> Array:
        return weights_or_ones(self.held_out.weights, len(self.y))

    @property
    def weight_note(self) -> str:
        return "" if self.held_out.weights is None else " Rows count by their weights."

    @cached_property
    def counts(self) -> Array:
        """(true class, predicted class)."""
        classes = len(self.labels)
        cells = np.bincount(self.y * classes + self.prediction.labels, self.weights, minlength=classes**2)
        return cells.reshape(classes, classes)

    @cached_property
    def shown(self) -> Array:
        """Every class, or of very many those that take part in the most errors."""
        errors = self.counts.sum(axis=0) + self.counts.sum(axis=1) - 2 * self.counts.diagonal()
        return np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])

    @property
    def cut_note(self) -> str:
        is_cut = len(self.labels) > MOST_CLASSES
        return f" These are the {MOST_CLASSES} classes with the most errors." if is_cut else ""

    def of_another(self, name: str, details: Details) -> Answers:
        """Those of a family, or of a column that was set against the winner, on the same rows."""
        prediction = (details.rivals | details.predictions)[name]
        return replace(self, name=name, prediction=prediction[details.held_out.firsts])


def winners_answers(summary: Summary, details: Details) -> Answers:
    name, firsts, labels = summary["winner"]["model"], details.held_out.firsts, [str(each) for each in details.labels]
    positive = labels.index(summary["positive"]) if summary["positive"] in labels and len(labels) == 2 else None
    return Answers(name, labels, details.held_out.within(firsts), details.predictions[name][firsts], positive)
