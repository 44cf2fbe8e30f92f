"""Fill the table of settings by splits: by shared work where that is exact, and by scikit-learn elsewhere."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, TypeAlias

from joblib import effective_n_jobs
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from foldwise.arrays import chunks
from foldwise.dropins.call import Call, Cell, Cells
from foldwise.dropins.fitted import fitted_cells, path_name
from foldwise.dropins.folds import Fold, make_fold, through_earlier_steps
from foldwise.dropins.plan import Branch, Group, plan
from foldwise.dropins.route import SCIKIT_LEARN, Declined, Leg, Route
from foldwise.dropins.scoring import strict
from foldwise.dropins.solved import solved_cells
from foldwise.engine.sweep import Setting
from foldwise.sklearn_private import _fit_and_score
from foldwise.workers import open_workers

Splits: TypeAlias = Sequence[tuple[Any, Any]]
Work: TypeAlias = list[tuple[Group, list[Fold]]]

HELD = 10  # transformed copies of the rows in memory at once, unless more are needed to busy every worker


def evaluate(call: Call, settings: Sequence[Setting], splits: Splits) -> tuple[list[Cell], Route]:
    """Every cell, with the splits of the first setting first, and the paths that they took."""
    branches, declined = plan(call, settings)
    cells: Cells = {(position, number): why for position, why in declined.items() for number in range(len(splits))}
    folds = []
    for number, (train, test) in enumerate(splits):
        try:
            folds.append(make_fold(call, number, train, test))
        except Declined as why:
            cells |= {(position, number): why for position in range(len(settings))}
    for work in _prepared(call, branches, folds, cells):
        cells |= _solve(call, [(group, ready) for group, ready in work if group.family])
        cells |= _fit(call, [(group, ready) for group, ready in work if not group.family])

    route = Route.of(_legs(branches, cells)).announce(call.verbose)
    order = list(product(range(len(settings)), range(len(splits))))
    filled: dict[tuple[int, int], Any] = dict(cells)
    filled |= _hand_over(call, settings, splits, [key for key in order if isinstance(cells[key], Declined)])
    return [filled[key] for key in order], route


def _prepared(call: Call, branches: Sequence[Branch], folds: list[Fold], cells: Cells) -> Iterator[Work]:
    """Each group with folds that are ready for it, a few at a time. Failures are noted in `cells`."""
    if not branches or not folds:
        return
    if branches[0].earlier is None:
        yield [(group, folds) for group in branches[0].groups.values()]
        return
    # Starting processes takes longer than scaling a table does. Text is work for Python, which threads slow.
    light = getattr(call.X, "ndim", 1) == 2 and all(g.family for each in branches for g in each.groups.values())
    parallel = Parallel(call.n_jobs, pre_dispatch=call.pre_dispatch, prefer="threads" if light else None)
    pairs = list(product(branches, folds))
    for part in chunks(len(pairs), max(HELD, 2 * effective_n_jobs(call.n_jobs))):
        transformed = parallel(
            delayed(through_earlier_steps)(call.estimator, branch.earlier, fold, len(branch.positions))
            for branch, fold in pairs[part]
        )
        work: dict[int, tuple[Group, list[Fold]]] = {}
        for (branch, fold), ready in zip(pairs[part], transformed, strict=True):
            if isinstance(ready, Declined):
                cells |= {(position, fold.number): ready for position in branch.positions}
                continue
            for group in branch.groups.values():
                work.setdefault(id(group), (group, []))[1].append(ready)
        yield list(work.values())


def _solve(call: Call, work: Work) -> Cells:
    """foldwise's solvers release the interpreter, so they run on threads and share one copy of the rows."""
    if not work:
        return {}
    config = get_config()  # which is local to a thread
    allowed = (call.n_jobs, *(getattr(group.estimator, "n_jobs", None) for group, _ in work))

    def solve(item: tuple[Group, list[Fold]]) -> Cells:
        with config_context(**config):
            return solved_cells(call, *item, workers)

    # Scorers change the warning filters for a moment, and on several threads may fail to put them back.
    with open_workers(max(map(effective_n_jobs, allowed)), call.device) as workers, warnings.catch_warnings():
        return _merged(workers.watch(lambda: workers.map(solve, work)))


def _fit(call: Call, work: Work) -> Cells:
    """Other libraries' fits run where scikit-learn would run them, and so round as they would there."""
    tasks = [delayed(fitted_cells)(group, fold, strict(call.scorer)) for group, folds in work for fold in folds]
    return _merged(_in_parallel(call, tasks)) if tasks else {}


def _hand_over(
    call: Call, settings: Sequence[Setting], splits: Splits, keys: Sequence[tuple[int, int]]
) -> dict[tuple[int, int], Cell]:
    common = {"scorer": call.scorer, "verbose": call.verbose, "error_score": call.error_score}
    common |= {"fit_params": None, "score_params": None, "return_train_score": call.train_scores, "return_times": True}
    tasks = (
        delayed(_fit_and_score)(
            clone(call.estimator),
            call.X,
            call.y,
            train=splits[number][0],
            test=splits[number][1],
            parameters=settings[position],
            split_progress=(number, len(splits)),
            candidate_progress=(position, len(settings)),
            **common,
        )
        for position, number in keys
    )
    return dict(zip(keys, _in_parallel(call, tasks), strict=True)) if keys else {}


def _in_parallel(call: Call, tasks: Any) -> list[Any]:
    return Parallel(call.n_jobs, pre_dispatch=call.pre_dispatch)(tasks)


def _merged(parts: Sequence[Cells]) -> Cells:
    return {key: each for part in parts for key, each in part.items()}


def _legs(branches: Sequence[Branch], cells: Cells) -> Iterator[Leg]:
    groups = (group for branch in branches for group in branch.groups.values())
    paths = ((g, Leg(f"{g.family.name} sweep" if g.family else path_name(g))) for g in groups)
    planned = {position: leg for group, leg in paths for position in group.settings}
    for (position, _), each in cells.items():
        yield Leg(SCIKIT_LEARN, str(each)) if isinstance(each, Declined) else planned[position]
