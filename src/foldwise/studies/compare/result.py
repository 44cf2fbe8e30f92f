"""The result of `compare`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from foldwise.errors import InputError
from foldwise.failure import Failure
from foldwise.files import write_whole
from foldwise.model.explanation import Explanation
from foldwise.model.table_model import TableModel
from foldwise.report.material import Material
from foldwise.report.verdict import verdict
from foldwise.runs.details import Details
from foldwise.runs.estimators import as_estimator
from foldwise.runs.folder import DETAILS, EXPLANATION
from foldwise.runs.models import check_held, open_model
from foldwise.runs.reader import StoredRun
from foldwise.stored import dumps
from foldwise.studies.result import Result


@dataclass(frozen=True)
class HeldModels:
    """A run's models. Those of a stored run are read when they are first asked for."""

    held: dict[str, TableModel] = field(default_factory=dict)
    run: StoredRun | None = None
    trusted: Sequence[Any] = ()

    def get(self, name: str) -> TableModel:
        if name not in self.held and self.run is not None:
            self.held[name] = as_estimator(open_model(self.run.read, name, self.trusted))
        check_held(name, self.held)
        return self.held[name]


class Comparison(Result):
    """Which model won, by how much, and how sure that is.

    Attributes
    ----------
    leaderboard : DataFrame
        A row for each family, best first. A failed family has no score, and its cause under `failure`.
    best_estimator_ : TableClassifier or TableRegressor
        The winner, refitted on all rows.
    predictions : DataFrame
        Every held-out row's true label, and each family's answer.
    probabilities : DataFrame
        Each family's calibrated probabilities for every held-out row: `model`, `row`, `repeat`, and the classes.
    importance : DataFrame
        The winner's columns, strongest first, with an interval and a direction.
    coefficients : DataFrame
        Those of a linear winner, or of an ensemble's heaviest linear member, in the columns' own units.
    folder : Path or None
        Where the run is stored.
    """

    study: ClassVar[str] = "compare"

    def __init__(
        self,
        summary: dict[str, Any],
        folder: Path | None,
        command: str | None,
        details: Details,
        models: HeldModels,
        explainer: Callable[[], Explanation] | None = None,
        explanation: Explanation | None = None,
    ) -> None:
        super().__init__(summary, folder, command)
        self.details, self._models = details, models
        self._explainer, self._explanation = explainer, explanation

    @classmethod
    def open(cls, run: StoredRun, trusted: Sequence[Any]) -> Self:
        explanation = run.read(EXPLANATION) if (run.path / EXPLANATION).exists() else None
        models = HeldModels(run=run, trusted=trusted)
        return cls(run.summary, run.path, run.command, run.read(DETAILS), models, None, explanation)

    def model(self, name: str) -> TableModel:
        """Any family of the leaderboard, refitted on all rows and calibrated as the winner is."""
        return self._models.get(name)

    @property
    def best_estimator_(self) -> TableModel:
        return self.model(self._summary["winner"]["model"])

    def explain(self) -> Explanation | None:
        """Measure, once, what only the report needs. A run that was stopped before that has none."""
        if self._explanation is None and self._explainer is not None:
            self._explanation = self._explainer()
            if self.folder is not None:
                write_whole(self.folder / EXPLANATION, dumps(self._explanation))
        return self._explanation

    @property
    def importance(self) -> pd.DataFrame:
        if isinstance(found := self._explained().importance, Failure):
            raise InputError(
                f"Importance was not measured: {found.cause}. best_estimator_.explain(rows) gives reasons."
            )
        return found.frame(self.details.labels)

    @property
    def coefficients(self) -> pd.DataFrame:
        if (found := self._explained().coefficients) is None:
            raise InputError(
                "Only a linear winner or member has coefficients, and this run has none. See `importance`."
            )
        return found.frame(self.details.labels)

    def _explained(self) -> Explanation:
        if (explanation := self.explain()) is None:
            raise InputError("The run was stopped before its winner was explained. Repeat its command to go on.")
        return explanation

    def complete(self) -> Self:
        if self.folder is not None:
            self.explain()
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the explanation, and not the rows that it is measured on."""
        return {**vars(self), "_explanation": self.explain(), "_explainer": None}

    def _material(self) -> Material:
        return Material(self.summary(), self.command, self.details, self.explain())

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary()["leaderboard"])

    @property
    def predictions(self) -> pd.DataFrame:
        held_out, as_given = self.details.held_out, self.details.as_given
        answers = {name: as_given(each.labels) for name, each in self.details.predictions.items()}
        return pd.DataFrame({**self._where(), "split": held_out.splits, "truth": as_given(held_out.y), **answers})

    @property
    def probabilities(self) -> pd.DataFrame:
        def frame(name: str, probabilities: Any) -> pd.DataFrame:
            where = pd.DataFrame({"model": name, **self._where()})
            return pd.concat([where, pd.DataFrame(probabilities, columns=self.details.labels)], axis=1)

        predictions = self.details.predictions.items()
        frames = [frame(name, each.probabilities) for name, each in predictions if each.probabilities is not None]
        if not frames:
            raise InputError("This run has no probabilities. Its held-out answers are in `predictions`.")
        return pd.concat(frames, ignore_index=True)

    def _where(self) -> Mapping[str, Any]:
        held_out = self.details.held_out
        return {"row": self.details.source_rows[held_out.rows], "repeat": held_out.repeats}

    @property
    def verdict(self) -> str:
        """What to use and what to expect, in a few sentences."""
        return " ".join(verdict(self._summary))
