"""Learning curves with costs: each family's score, fit time and prediction time against training size."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Unpack

import pandas as pd
from sklearn.base import clone

from foldwise.arrays import Rows
from foldwise.data.dataset import Dataset
from foldwise.data.sample import take_rows
from foldwise.engine.views import Views
from foldwise.errors import InputError
from foldwise.model.estimators import estimator_for
from foldwise.model.table_model import TableModel
from foldwise.problem.held_out import check_scorable, of_test
from foldwise.problem.problem import Problem, scheme_first
from foldwise.studies.call import call_text
from foldwise.studies.curve.design import Design, design_curve
from foldwise.studies.curve.points import measure_points
from foldwise.studies.curve.summary import Measured, curve_summary
from foldwise.studies.keywords import StudyKeywords, spelt_out
from foldwise.studies.options import Options
from foldwise.studies.result import Result
from foldwise.studies.run import Run, open_run
from foldwise.studies.setup import given, read_problem, read_test, unshared


@dataclass(frozen=True)
class Source:
    """What a curve was measured on. A stored curve has none of it."""

    data: Dataset
    subsets: dict[int, Rows]  # the first repeat's, by size
    models: dict[tuple[str, int], TableModel]  # unfitted, by family and size


class Curve(Result):
    """Each family at each training size. `table` has a row for each, as a leaderboard does."""

    study: ClassVar[str] = "curve"

    def __init__(
        self, summary: dict[str, Any], folder: Path | None, command: str | None, source: Source | None = None
    ) -> None:
        super().__init__(summary, folder, command)
        self._source = source

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary()["curve"])

    def training_rows(self, rows: int) -> Rows:
        """The positions in `X` of the first repeat's subset of this size."""
        source = self._require_source(rows)
        return source.data.source_rows[source.subsets[rows]]

    def estimator(self, model: str, rows: int) -> TableModel:
        """The model behind one point, fitted again to its subset."""
        source = self._require_source(rows)
        if (model, rows) not in source.models:
            raise InputError(f'This curve has no score for "{model}" at {rows:,} rows. Choose a point from `table`.')
        estimator = clone(source.models[model, rows]).set_params(schema=source.data.schema)
        return estimator.fit_coded(take_rows(source.data, source.subsets[rows]))

    def _require_source(self, rows: int) -> Source:
        if self._source is None:
            raise InputError("A stored curve holds no rows. Call foldwise.curve with the same `out` to get them back.")
        if rows not in self._source.subsets:
            raise InputError(f"This curve has no size {rows!r}. Its sizes are {list(self._source.subsets)}.")
        return self._source


def run_curve(X: Any, y: Any, models: Any, sizes: Any, time_sklearn: bool, options: Options) -> Curve:
    options.refuse("curve", "permutations", "by", "against")
    problem, design = scheme_first(
        read_problem(X, y, options),
        lambda problem: design_curve(problem, models, sizes, options),
        given(options),
    )
    problem = replace(problem, folds=design.folds)
    test = (
        unshared(read_test(problem, options)) if design.held_out is None else take_rows(problem.data, design.held_out)
    )
    check_scorable(of_test(test), problem.target.metric)
    with open_run("curve", problem, design.contents, options) as run:
        measured = _measure(run, problem, design, test, time_sklearn)
        summary = curve_summary(problem, design, test, measured, options)
        run.save(summary)
    return Curve(summary, run.path, options.command, _source(problem, design, measured, options))


@spelt_out
def curve(
    X: Any,
    y: Any = None,
    *,
    models: Any = None,
    sizes: Any = None,
    time_sklearn: bool = False,
    **options: Unpack[StudyKeywords],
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
    own = {"models": models, "sizes": sizes, "time_sklearn": time_sklearn or None}
    command = call_text("curve", X, y, {**own, **options})
    return run_curve(X, y, models, sizes, time_sklearn, Options.from_keywords(options, command))


def _measure(run: Run, problem: Problem, design: Design, test: Dataset, time_sklearn: bool) -> Measured:
    """Small sizes first."""
    costs = {
        size.label(each.name): each.family.cost * size.rows for size in design.sizes for each in size.lineup.entries
    }
    run.options.progress.expect(costs, sum(len(each.folds.final) for each in design.sizes[-1].subsets) + 1)
    measured = {}
    for size in design.sizes:
        entries = {size.label(entry.name): entry for entry in size.lineup.entries}
        policies = {
            label: measure_points(problem, entry, size, test, time_sklearn=time_sklearn)
            for label, entry in entries.items()
        }
        fresh = replace(run.scheduler, views=Views(problem.data))  # no later size uses this one's splits
        finished = replace(run, scheduler=fresh).each(policies)
        measured[size.rows] = {entries[label].name: points for label, points in finished.items()}
    return measured


def _source(problem: Problem, design: Design, measured: Measured, options: Options) -> Source:
    models = {}
    for size in design.sizes:
        for entry in size.lineup.entries:
            if isinstance(points := measured[size.rows].get(entry.name), list):
                recipe = points[0].evaluation.recipe
                models[entry.name, size.rows] = estimator_for(problem.data.classes).of(
                    entry.model, recipe, problem.seed, options.running.jobs
                )
    return Source(problem.data, {size.rows: size.subsets[0].rows for size in design.sizes}, models)
