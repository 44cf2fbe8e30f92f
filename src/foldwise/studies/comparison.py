"""The result of `compare`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Prediction
from foldwise.stats.calibration import Calibration
from foldwise.stats.intervals import HeldOut
from foldwise.stored import dumps, stored
from foldwise.studies.classifier import TableClassifier
from foldwise.studies.explanation import Evidence, Explanation
from foldwise.studies.folder import EXPLANATION, write_whole
from foldwise.studies.result import Result
from foldwise.studies.saving import load_winner, read_arrays

DETAILS = "details.npz"


@stored("grid")
@dataclass(frozen=True)
class GridScores:
    """A family's settings under plain cross-validation."""

    settings: list[dict[str, Any]]
    scores: Array  # (settings,) over all the splits together, NaN where a setting failed
    chosen: int


@stored("details")
@dataclass(frozen=True)
class Details:
    held_out: HeldOut
    predictions: dict[str, Prediction]  # by family, for the entries of `held_out`
    grids: dict[str, GridScores]
    labels: list[Any]  # by class number
    source_rows: Array  # the position in the table of each row that `held_out.rows` can name
    calibration: Calibration  # the winner's


class Comparison(Result):
    """Which model won, by how much, and how sure that is.

    Attributes
    ----------
    leaderboard : DataFrame
        A row for each family, best first. A failed family has no score, and its cause under `failure`.
    best_estimator_ : TableClassifier
        The winner, refitted on all rows.
    predictions : DataFrame
        Every held-out row's true label, and each family's answer.
    folder : Path or None
        Where the run is stored.
    """

    def __init__(
        self,
        summary: dict[str, Any],
        details: Details,
        winner: TableClassifier | Callable[[], TableClassifier],
        folder: Path | None = None,
        evidence: Evidence | None = None,
    ) -> None:
        super().__init__(summary, folder)
        self.details, self._winner, self.evidence = details, winner, evidence

    @classmethod
    def open(cls, summary: dict[str, Any], folder: Path, trusted: Sequence[Any]) -> Self:
        return cls(summary, read_arrays(folder / DETAILS), partial(load_winner, folder, trusted), folder)

    @cached_property
    def best_estimator_(self) -> TableClassifier:
        return self._winner if isinstance(self._winner, TableClassifier) else self._winner()

    @cached_property
    def explanation(self) -> Explanation | None:
        """What only the report needs, worked out on first use. A run that was stopped before that has none."""
        if self.evidence is not None:
            return self.evidence.explain()
        stored_at = self.folder and self.folder / EXPLANATION
        return read_arrays(stored_at) if stored_at and stored_at.exists() else None

    def conclude(self, command: str) -> None:
        super().conclude(command)
        if self.folder is not None:
            write_whole(self.folder / EXPLANATION, dumps(self.explanation))
        elif self.evidence is not None:  # the budget was the study's, and a report asked for later is not bound by it
            self.evidence = replace(self.evidence, deadline=None)

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary()["leaderboard"])

    @property
    def predictions(self) -> pd.DataFrame:
        held_out, labels = self.details.held_out, np.array(self.details.labels)
        where = {
            "row": self.details.source_rows[held_out.rows],
            "repeat": held_out.repeats,
            "split": held_out.splits,
        }
        answers = {name: labels[each.labels] for name, each in self.details.predictions.items()}
        return pd.DataFrame(where | {"truth": labels[held_out.y]} | answers)

    @property
    def verdict(self) -> str:
        """What to use and what to expect, in a few sentences."""
        from foldwise.report.verdict import verdict

        return " ".join(verdict(self._summary))
