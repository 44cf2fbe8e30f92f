"""Fill the table of settings by splits wherever shared work is exact, and say why not elsewhere."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from sklearn import config_context, get_config

from foldwise.arrays import chunks
from foldwise.dropins.fitted import fitted_cells
from foldwise.dropins.folds import Fold, make_fold, through_earlier_steps
from foldwise.dropins.plan import Branch, Group, plan
from foldwise.dropins.request import Cells, Request
from foldwise.dropins.route import Declined
from foldwise.dropins.solved import solved_cells
from foldwise.engine.sweep import Setting
from foldwise.workers import Workers

type Splits = Sequence[tuple[Any, Any]]
type Work = list[tuple[Group, list[Fold]]]

HELD = 10  # transformed copies of the rows in memory at once, unless more are needed to busy every worker


class Shared(NamedTuple):
    cells: Cells  # one for every setting and split
    paths: dict[int, str]  # the name of the work planned for a setting


def share(request: Request, settings: Sequence[Setting], splits: Splits) -> Shared:
    branches, declined = plan(request, settings)
    cells: Cells = {(position, number): why for position, why in declined.items() for number in range(len(splits))}
    folds = []
    for number, (train, test) in enumerate(splits):
        try:
            folds.append(make_fold(request, number, train, test))
        except Declined as why:
            cells |= {(position, number): why for position in range(len(settings))}
    for work in _prepared(request, branches, folds, cells):
        cells |= _solve(request, [(group, ready) for group, ready in work if group.family])
        cells |= _fit(request, [(group, ready) for group, ready in work if not group.family])
    groups = (group for branch in branches for group in branch.groups.values())
    return Shared(cells, {position: group.path for group in groups for position in group.settings})


def _prepared(request: Request, branches: Sequence[Branch], folds: list[Fold], cells: Cells) -> Iterator[Work]:
    """Each group with folds that are ready for it, a few at a time. Failures are noted in `cells`."""
    if not branches or not folds:
        return
    if branches[0].earlier is None:
        yield [(group, folds) for group in branches[0].groups.values()]
        return
    # Starting processes takes longer than scaling a table does. Text is work for Python, which threads slow.
    light = getattr(request.X, "ndim", 1) == 2
    pairs = list(product(branches, folds))
    for part in chunks(len(pairs), max(HELD, 2 * request.runner.jobs)):
        steps = [(request.estimator, each.earlier or {}, fold, len(each.positions)) for each, fold in pairs[part]]
        transformed = request.runner.run([partial(through_earlier_steps, *each) for each in steps], light=light)
        work: dict[int, tuple[Group, list[Fold]]] = {}
        for (branch, fold), ready in zip(pairs[part], transformed, strict=True):
            if isinstance(ready, Declined):
                cells |= {(position, fold.number): ready for position in branch.positions}
                continue
            for group in branch.groups.values():
                work.setdefault(id(group), (group, []))[1].append(ready)
        yield list(work.values())


def _solve(request: Request, work: Work) -> Cells:
    if not work:
        return {}
    config = get_config()  # which is local to a thread

    def solve_all(workers: Workers) -> list[Cells]:
        def solve(item: tuple[Group, list[Fold]]) -> Cells:
            with config_context(**config):
                return solved_cells(request, *item, workers)

        return workers.map(solve, work)

    return _merged(request.runner.solve(solve_all, [group.estimator for group, _ in work]))


def _fit(request: Request, work: Work) -> Cells:
    fits = [partial(fitted_cells, group, fold, request.reader) for group, folds in work for fold in folds]
    return _merged(request.runner.run(fits)) if fits else {}


def _merged(parts: Sequence[Cells]) -> Cells:
    return {key: each for part in parts for key, each in part.items()}
