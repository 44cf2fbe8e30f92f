"""Label a file's rows with one of a stored run's models, part by part."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from foldwise.data.finding import Finding
from foldwise.data.new_rows import NewRows, load_rows_in_parts
from foldwise.data.options import Reading
from foldwise.errors import InputError
from foldwise.report.spreadsheet import as_csv
from foldwise.runs.models import Opened, open_model
from foldwise.runs.reader import StoredRun


def stored_model(run: Path, name: str | None, trusted: Sequence[str]) -> Opened:
    """By default, the winner."""
    stored = StoredRun.open(run)
    if "winner" not in stored.summary:
        raise InputError(
            f'"{run}" is a run of {stored.summary["study"]}, which delivers no model. Use compare or tune.'
        )
    return open_model(stored.read, name or stored.summary["winner"]["model"], trusted)


def write_predictions(
    model: Opened, source: Any, reading: Reading, file: BinaryIO, *, explain: bool = False
) -> tuple[int, Sequence[Finding]]:
    """As CSV. Gives the number of rows, and what was found in them."""
    count, findings = 0, tuple[Finding, ...]()
    reasons = _reasons(model) if explain else None
    for number, rows in enumerate(load_rows_in_parts(source, model.schema, reading)):
        table = _answers(model, rows)
        if reasons is not None:
            table = pd.concat([table, reasons(rows)], axis=1)
        file.write(as_csv(_identified(rows, table), header=number == 0).encode())
        count, findings = count + len(rows.features), rows.findings
    return count, findings


def _reasons(model: Opened) -> Callable[[NewRows], pd.DataFrame]:
    from foldwise.model.reasons.explainer import Explainer
    from foldwise.model.reasons.top import top_reasons

    return partial(top_reasons, Explainer(model.schema, model.labels, model.delivered))


def _answers(model: Opened, rows: NewRows) -> pd.DataFrame:
    """For each row: the prediction, and each class's probability or a 90% interval."""
    answer = model.delivered.answer(rows.features, rows.raw, jobs=-1)
    if len(model.labels):
        table = pd.DataFrame(answer.probabilities, columns=[f"probability_{label}" for label in model.labels])
        table.insert(0, "prediction", model.labels[answer.labels])
    else:
        table = pd.DataFrame(answer.bounds, columns=["low", "high"])
        table.insert(0, "prediction", answer.labels)
    return table


def _identified(rows: NewRows, table: pd.DataFrame) -> pd.DataFrame:
    identifiers = rows.identifiers.rename(columns=lambda name: f"{name}_input" if name in table else name)
    return pd.concat([identifiers, table], axis=1)
