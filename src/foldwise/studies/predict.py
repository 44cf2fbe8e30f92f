"""Label a file's rows with one of a stored run's models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.data.finding import Finding
from foldwise.data.load import load_rows
from foldwise.data.options import Reading
from foldwise.errors import InputError
from foldwise.model.table_model import TableModel
from foldwise.runs.models import load_model
from foldwise.runs.reader import StoredRun


def stored_model(run: Path, name: str | None, trusted: Sequence[str]) -> TableModel:
    """By default, the winner."""
    stored = StoredRun.open(run)
    if "winner" not in stored.summary:
        raise InputError(
            f'"{run}" is a run of {stored.summary["study"]}, which delivers no model. Use compare or tune.'
        )
    return load_model(stored.read, name or stored.summary["winner"]["model"], trusted)


def predict(model: TableModel, source: Any, reading: Reading) -> tuple[pd.DataFrame, list[Finding]]:
    """A row for each input row: its identifiers, the prediction, and each class's probability or a 90% interval."""
    rows = load_rows(source, model.schema_, reading)
    answer = model.answer(rows.features, rows.raw)
    if answer.probabilities is None:
        table = pd.DataFrame(answer.bounds, columns=["low", "high"])
    else:
        table = pd.DataFrame(answer.probabilities, columns=[f"probability_{label}" for label in model.labels_])
    table.insert(0, "prediction", model.labels_[answer.labels] if len(model.labels_) else answer.labels)
    identifiers = rows.identifiers.rename(columns=lambda name: f"{name}_input" if name in table else name)
    return pd.concat([identifiers, table], axis=1), list(rows.findings)
