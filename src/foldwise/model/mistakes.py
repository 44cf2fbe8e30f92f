"""The held-out rows that a model got most badly wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from foldwise.arrays import Array, dense
from foldwise.data.dataset import Dataset
from foldwise.data.reading.cells import is_text
from foldwise.data.reading.containers import as_text, given_column
from foldwise.data.reading.table import Cells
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
    identifiers = {name: spelled_cells(each.take(rows)) for name, each in data.identifiers.items()}
    return Mistakes(data.source_rows[rows], *wrongs, cells, images, identifiers)


def spelled_cells(cells: Cells) -> list[str]:
    """In full, as a file would hold them."""
    return [
        "" if pd.isna(cell) else as_text(cell) for cell in (cells.to_pylist() if is_text(cells) else pd.Series(cells))
    ]


def _telling(data: Dataset, importance: Importance | Failure) -> Sequence[str]:
    if isinstance(importance, Failure):
        return data.schema.names[:SHOWN_COLUMNS]
    return [names[0] for _, names in importance.ranked()[:SHOWN_COLUMNS]]


def _cells(data: Dataset, name: str, rows: Array) -> list[str]:
    return [_shown(value) for value in given_column(data.raw, data.schema.names.index(name))[rows]]


def _shown(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:g}" if isinstance(value, float | np.floating) else str(value)
