"""Learning curves with costs: each family's score, fit time and prediction time against training size."""

from typing import Any

import pandas as pd

from foldwise.arrays import Rows
from foldwise.data.sample import take_rows
from foldwise.engine.folds import Folds
from foldwise.errors import InputError
from foldwise.studies.classifier import TableClassifier
from foldwise.studies.curve_run import CurveRun
from foldwise.studies.result import Result, concluding
from foldwise.studies.study import Study

MOST_REPEATS = 100


class Curve(Result):
    """Each family at each training size. `table` has a row for each, as a leaderboard does."""

    _run: CurveRun | None = None

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary()["curve"])

    def training_rows(self, rows: int) -> Rows:
        """The positions in `X` of the first repeat's subset of this size."""
        return self._ran.study.data.source_rows[self._ran.subsets[0][rows]]

    def estimator(self, model: str, rows: int) -> TableClassifier:
        """The model behind one point, fitted again to its subset."""
        run = self._ran
        data, subset = run.study.data, run.subsets[0][rows]
        estimator = TableClassifier.of(run.evaluations[model, rows], run.study).set_params(schema=data.schema)
        return estimator.fit_coded(take_rows(data, subset))

    @property
    def _ran(self) -> CurveRun:
        if self._run is None:
            raise InputError("A stored curve holds no rows. Call foldwise.curve with the same `out` to get them back.")
        return self._run


@concluding
def curve(
    X: Any, y: Any = None, *, models: Any = None, sizes: Any = None, time_sklearn: bool = False, **options: Any
) -> Curve:
    """For each family and training size: tune on that many rows, refit, time, and score on fixed test rows.

    Parameters
    ----------
    X, y, models, **options
        As in `compare`, except that `repeats` draws that many training subsets of each size, and `cv` is how
        each subset is tuned. Without `test`, a quarter of the rows, up to 10,000, are held out.
    sizes : list of int, optional
        Numbers of training rows. By default up to five, doubling up to all the rows or 20,000.
    time_sklearn : bool
        Also time scikit-learn's own estimator with each chosen setting.

    Examples
    --------
    >>> curve("digits", models=["lda"], sizes=[100, 1000]).table.rows.tolist()
    [100, 1000]
    """
    repeats = options.pop("repeats", None)
    if repeats is not None and not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"--repeats must be from 1 to {MOST_REPEATS}, not {repeats}.")
    run = CurveRun(Study.of("curve", X, y, options), models, sizes, repeats or 1, time_sklearn)
    study = run.study
    study.folds = Folds((), (), "single", run.description)  # each size has its own
    with study.stored(run.contents):
        run.go()
        result = Curve(run.summary(), study.folder.path if study.folder else None)
        if study.folder is not None:
            study.folder.save(result.summary(), {})
    result._run = run
    return result
