"""One family's settings in depth, with the nested score beside the optimistic one."""

from functools import partial
from typing import Any, Unpack

from foldwise.engine.plain import why_refused
from foldwise.errors import InputError
from foldwise.problem.problem import Problem
from foldwise.selection.lineup import Lineup, name_of
from foldwise.selection.search import grid_search
from foldwise.selection.zoom import axes_of, zoom_search
from foldwise.studies.call import call_text
from foldwise.studies.compare.delivery import deliver
from foldwise.studies.compare.field import run_lineup
from foldwise.studies.compare.judging import judge
from foldwise.studies.compare.permutation import permutation_test
from foldwise.studies.keywords import StudyKeywords, spelt_out
from foldwise.studies.options import Options
from foldwise.studies.run import open_run
from foldwise.studies.setup import lineup_for, read_problem, with_folds
from foldwise.studies.tune.grid import read_grid
from foldwise.studies.tune.result import Tuning
from foldwise.studies.tune.summary import tuning_summary

ROUNDS = 4


def run_tune(X: Any, y: Any, model: Any, grid: Any, zoom: bool | int, options: Options) -> Tuning:
    rounds = ROUNDS if zoom is True else int(zoom)
    if rounds < 0:
        raise InputError(f"zoom is a number of rounds, so it cannot be {zoom}.")
    grid = read_grid(grid)
    problem = with_folds(read_problem(X, y, options), options)
    lineup = _lineup(problem, model, grid, options)
    [entry] = lineup.entries
    if rounds and not axes_of(entry.candidates[0]):
        raise InputError("--zoom needs a parameter with two or more numbers in the grid. Add one with --grid.")
    with open_run("tune", problem, {entry.name: (entry.contents, rounds)}, options) as run:
        searcher = partial(zoom_search, rounds=rounds) if rounds else grid_search
        field = run_lineup(run, problem, lineup, searcher)
        judgement = judge(run, problem, field)
        tuning = {"tuning": tuning_summary(field.finalists[entry.name].evaluation)}
        tested = permutation_test(run, problem, lineup, judgement, searcher)
        return deliver(Tuning, run, problem, field, judgement, tuning | tested)


@spelt_out
def tune(
    X: Any, y: Any = None, *, model: Any, grid: Any = None, zoom: bool | int = False, **options: Unpack[StudyKeywords]
) -> Tuning:
    """Score every setting of one model, and find what the best of them is worth on new rows.

    Parameters
    ----------
    X, y, **options
        As in `compare`.
    model : str or estimator
        A family or its name, or a scikit-learn estimator.
    grid : dict, list of dicts, or list of str, optional
        Each parameter's values, as scikit-learn takes them or as text such as "C=0.1,1,10". A SciPy
        distribution is sampled `trials` times. By default, the family's own grid.
    zoom : bool or int
        Refine around the best setting, and past the edge of the grid, for this many rounds. True is four.

    Examples
    --------
    >>> result = tune("iris", model="svm", grid={"C": [0.01, 10], "gamma": [0.1, 100]})
    >>> result.best_params_
    {'C': 10, 'gamma': 0.1}
    """
    command = call_text("tune", X, y, {"model": model, "grid": grid, "zoom": zoom or None, **options})
    return run_tune(X, y, model, grid, zoom, Options.from_keywords(options, command)).complete()


def _lineup(problem: Problem, model: Any, grid: Any, options: Options) -> Lineup:
    name = name_of(model)
    lineup = lineup_for(problem, {name: (model, grid)}, options)
    if lineup.skipped:
        raise InputError(f"{name} cannot run here: {lineup.skipped[name]}")
    candidate = lineup.entries[0].candidates[0]
    for setting in candidate.settings:
        for parameter, value in setting.items():
            swapped = any(parameter.startswith(f"{step}__") for step in setting)  # the constraints are another's
            if not swapped and (reason := why_refused(candidate.family.estimator, parameter, value)):
                raise InputError(f"{reason} Change --grid.")
    return lineup
