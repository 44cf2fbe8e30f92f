"""Each row's few strongest reasons, as columns to write beside its prediction."""

import numpy as np
import pandas as pd

from foldwise.arrays import Array
from foldwise.data.new_rows import NewRows
from foldwise.data.reading.table import Table
from foldwise.model.mistakes import spelled_cells
from foldwise.model.reasons.explainer import Explainer, Reasons
from foldwise.model.splicing import Batch

TOP = 3


def top_reasons(explainer: Explainer, rows: NewRows) -> pd.DataFrame:
    assert rows.table is not None
    batch = Batch(explainer.schema, rows.features, rows.raw if explainer.model.reads_raw else None)
    names = np.array(batch.schema.names, object)
    count = min(TOP, len(names))
    none = Reasons(np.empty((0, count)), np.empty(0), np.empty(0, np.intp))
    parts = [_strongest(each, count) for each in (none, *explainer.in_parts(batch, jobs=-1))]
    columns, effects, bases, classes = map(np.concatenate, zip(*parts, strict=True))
    written = {"explained": explainer.labels[classes]} if len(explainer.labels) else {}
    written["base"] = bases
    for at in range(count):
        counts = effects[:, at] != 0
        written[f"reason_{at + 1}"] = np.where(counts, names[columns[:, at]], "")
        written[f"value_{at + 1}"] = np.where(counts, _cells(rows.table, names, columns[:, at]), "")
        written[f"effect_{at + 1}"] = effects[:, at]
    return pd.DataFrame(written)


def _strongest(reasons: Reasons, count: int) -> tuple[Array, Array, Array, Array]:
    columns = np.argsort(-np.abs(reasons.contributions), axis=1, kind="stable")[:, :count].copy()
    return columns, np.take_along_axis(reasons.contributions, columns, axis=1), reasons.base, reasons.classes


def _cells(table: Table, names: Array, columns: Array) -> Array:
    """Each row's cell in its own column, as text."""
    shown = np.empty(len(columns), object)
    for column in np.unique(columns):
        rows = np.flatnonzero(columns == column)
        shown[rows] = spelled_cells(table[str(names[column])].take(rows))
    return shown
