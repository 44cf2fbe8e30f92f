"""The result of `compare`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Prediction
from foldwise.stats.intervals import HeldOut
from foldwise.stored import stored
from foldwise.studies.classifier import TableClassifier
from foldwise.studies.result import Result
from foldwise.studies.saving import load_winner, read_arrays

DETAILS = "details.npz"


@stored("grid")
@dataclass(frozen=True)
class GridScores:
    """A family's settings under plain cross-validation."""

    settings: list[dict[str, Any]]
    scores: Array  # (settings, splits), NaN where a setting failed
    chosen: int


@stored("details")
@dataclass(frozen=True)
class Details:
    held_out: HeldOut
    predictions: dict[str, Prediction]  # by family, for the entries of `held_out`
    grids: dict[str, GridScores]
    labels: list[Any]  # by class number
    source_rows: Array  # the position in the table of each row that `held_out.rows` can name
    folds: list[Array]  # for each outer split (1 + inner splits, rows): 0 unused, 1 training, 2 held out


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
    ) -> None:
        super().__init__(summary, folder)
        self.details, self._winner = details, winner

    @classmethod
    def open(cls, summary: dict[str, Any], folder: Path, trusted: Sequence[Any]) -> Self:
        return cls(summary, read_arrays(folder / DETAILS), partial(load_winner, folder, trusted), folder)

    @cached_property
    def best_estimator_(self) -> TableClassifier:
        return self._winner if isinstance(self._winner, TableClassifier) else self._winner()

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
