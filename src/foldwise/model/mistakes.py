"""The held-out rows that a model got most badly wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from foldwise.arrays import Array, dense
from foldwise.data.dataset import Dataset
from foldwise.data.reading.containers import given_column
from foldwise.failure import Failure
from foldwise.model.importance import Importance
from foldwise.problem.target import Target
from foldwise.stats.intervals import Scored

MISTAKES, PICTURES, SHOWN_COLUMNS = 10, 15, 4


@dataclass(frozen=True)
class Mistakes:
    """Worst first."""

    rows: Array  # positions in the table as given
    truth: Array
    answers: Array
    confidence: Array  # the probability of the wrong class, or the size of the error
    cells: dict[str, list[str]]  # the rows' values in a few columns
    images: Array | None  # (rows, height, width)
    identifiers: dict[str, list[str]] = field(default_factory=dict)


def worst_mistakes(data: Dataset, scored: Scored, target: Target, importance: Importance | Failure) -> Mistakes:
    firsts = scored.held_out.firsts
    answers, truth = scored.prediction[firsts], scored.held_out.y[firsts]
    confidence = target.severities(truth, answers)
    wrong = np.flatnonzero(answers.labels != truth)
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")][: PICTURES if data.image else MISTAKES]
    rows = scored.held_out.rows[firsts][worst]
    images = dense(data.features.numbers[rows]).reshape(len(rows), *data.image) if data.image else None
    cells = {} if data.image else {name: _cells(data, name, rows) for name in _telling(data, importance)}
    wrongs = truth[worst], answers.labels[worst], confidence[worst]
    return Mistakes(data.source_rows[rows], *wrongs, cells, images)


def _telling(data: Dataset, importance: Importance | Failure) -> Sequence[str]:
    if isinstance(importance, Failure):
        return data.schema.names[:SHOWN_COLUMNS]
    return [importance.names[at] for at in np.argsort(-importance.falls[:, 0], kind="stable")[:SHOWN_COLUMNS]]


def _cells(data: Dataset, name: str, rows: Array) -> list[str]:
    return [_shown(value) for value in given_column(data.raw, data.schema.names.index(name))[rows]]


def _shown(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:g}" if isinstance(value, float | np.floating) else str(value)
