"""Label a file's rows with a stored run's winner."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.data.finding import Finding
from foldwise.data.load import load_rows
from foldwise.data.options import Reading
from foldwise.studies.folder import SUMMARY, read_json
from foldwise.studies.saving import load_winner


def predict(run: Path, source: Any, reading: Reading, trusted: Sequence[str]) -> tuple[pd.DataFrame, list[Finding]]:
    """A row for each input row: its identifiers, the prediction, and each class's probability."""
    read_json(run, SUMMARY)
    winner = load_winner(run, trusted)
    rows = load_rows(source, winner.schema_, reading)
    answer = winner.answer(rows.features, rows.raw)
    table = pd.DataFrame(winner.calibration_(answer), columns=[f"probability_{label}" for label in winner.classes_])
    table.insert(0, "prediction", winner.classes_[answer.labels])
    identifiers = rows.identifiers.rename(columns=lambda name: f"{name}_input" if name in table else name)
    return pd.concat([identifiers, table], axis=1), list(rows.findings)
