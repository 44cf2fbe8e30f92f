"""The result of `tune`."""

from typing import Any, ClassVar

import pandas as pd

from foldwise.studies.compare.result import Comparison


class Tuning(Comparison):
    """How one family's score depends on its settings. It is a `Comparison` of that family alone.

    Attributes
    ----------
    table : DataFrame
        A row for each setting: its parameters, its `mean` and `std`, and the zoom `round` that added it.
    best_params_ : dict
    optimistic_score : float
        The best setting's score on the splits that chose it.
    nested_score : float
        The score of the whole search on rows that it never saw. Expect this one.
    best_estimator_ : TableClassifier or TableRegressor
        The best setting, refitted on all rows.
    """

    study: ClassVar[str] = "tune"

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([entry.pop("setting") | entry for entry in self.summary()["tuning"]["settings"]])

    @property
    def best_params_(self) -> dict[str, Any]:
        return dict(self.best_estimator_.settings or {})

    @property
    def optimistic_score(self) -> float:
        return self._summary["tuning"]["optimistic"]

    @property
    def nested_score(self) -> float:
        return self._summary["winner"]["score"]
