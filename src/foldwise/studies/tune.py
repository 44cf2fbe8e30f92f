"""One family's settings in depth, with the nested score beside the optimistic one."""

from functools import partial
from typing import Any

import pandas as pd

from foldwise.engine.plan import Candidate
from foldwise.errors import InputError
from foldwise.studies.candidates import choose_candidates
from foldwise.studies.compare import run_comparison, stored_comparison
from foldwise.studies.comparison import Comparison
from foldwise.studies.contest import Contest
from foldwise.studies.nested import Search
from foldwise.studies.result import concluding
from foldwise.studies.study import Study
from foldwise.studies.tune_grid import parse_grid, refusal
from foldwise.studies.tune_table import tuning_summary
from foldwise.studies.tune_zoom import Zoom, axes_of

ROUNDS = 4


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
    best_estimator_ : TableClassifier
        The best setting, refitted on all rows.
    """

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


@concluding
def tune(X: Any, y: Any = None, *, model: Any, grid: Any = None, zoom: bool | int = False, **options: Any) -> Tuning:
    """Score every setting of one model, and find what the best of them is worth on new rows.

    Parameters
    ----------
    X, y, **options
        As in `compare`.
    model : str or estimator
        A family's name, or a scikit-learn classifier.
    grid : dict, list of dicts, or list of str, optional
        Each parameter's values, as scikit-learn takes them or as text such as "C=0.1,1,10". By default, the
        family's own grid.
    zoom : bool or int
        Refine around the best setting, and past the edge of the grid, for this many rounds. True is four.

    Examples
    --------
    >>> result = tune("iris", model="svm", grid={"C": [0.01, 10], "gamma": [0.1, 100]})
    >>> result.best_params_
    {'C': 10, 'gamma': 0.1}
    """
    rounds = ROUNDS if zoom is True else int(zoom)
    if rounds < 0:
        raise InputError(f"zoom is a number of rounds, so it cannot be {zoom}.")
    grid = [grid] if isinstance(grid, str) else grid
    if isinstance(grid, list | tuple) and all(isinstance(line, str) for line in grid):
        grid = parse_grid(grid) or None
    study = Study.of("tune", X, y, options)
    candidate = _candidate(study, model, grid)
    if rounds and not axes_of(candidate):
        raise InputError("--zoom needs a parameter with two or more numbers in the grid. Add one with --grid.")
    contest = Contest(study, search=partial(Zoom, rounds=rounds) if rounds else Search)
    contents = {candidate.name: (candidate.recipe, rounds)}
    return stored_comparison(study, contents, lambda: _run(contest, candidate))


def _candidate(study: Study, model: Any, grid: Any) -> Candidate:
    name = model.strip().lower().replace("_", "-") if isinstance(model, str) else type(model).__name__
    candidates, skipped = choose_candidates({name: (model, grid)}, study.shape, study.seed)
    if skipped:
        raise InputError(f"{name} cannot run here: {skipped[name]}")
    [candidate] = candidates
    for setting in candidate.settings:
        for parameter, value in setting.items():
            swapped = any(parameter.startswith(f"{step}__") for step in setting)  # the constraints are another's
            if not swapped and (reason := refusal(candidate.family.estimator, parameter, value)):
                raise InputError(f"{reason} Change --grid.")
    return candidate


def _run(contest: Contest, candidate: Candidate) -> Tuning:
    result = run_comparison(contest, [candidate], {})
    evaluation = contest.evaluations[candidate.name]
    summary = result.summary() | {"tuning": tuning_summary(evaluation)}
    return Tuning(summary, result.details, result.best_estimator_, result.folder, result.evidence)
