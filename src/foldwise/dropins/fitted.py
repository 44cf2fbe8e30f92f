"""Cells from an estimator's own `fit`: the largest ensemble is grown once, and cut down to each smaller count."""

from time import perf_counter
from typing import Any

from foldwise.dropins.call import Cells, cell
from foldwise.dropins.folds import Fold
from foldwise.dropins.known import FITTED, kind_of
from foldwise.dropins.plan import Group
from foldwise.dropins.route import Declined
from foldwise.engine.plain import configured
from foldwise.sklearn_private import _score


def path_name(group: Group) -> str:
    return "shared trees" if FITTED[kind_of(group.estimator)] and len(group.settings) > 1 else "shared steps"


def fitted_cells(group: Group, fold: Fold, scorer: Any) -> Cells:
    try:
        return _fit_and_cut(group, fold, scorer)
    except Exception as error:
        why = Declined(f"fitting or scoring raised {type(error).__name__}")
        return {(position, fold.number): why for position in group.settings}


def _fit_and_cut(group: Group, fold: Fold, scorer: Any) -> Cells:
    prefix, start = FITTED[kind_of(group.estimator)], perf_counter()
    counts = {
        position: setting.get(prefix.parameter, getattr(group.estimator, prefix.parameter)) if prefix else 1
        for position, setting in group.settings.items()
    }
    largest_first = sorted(counts, key=lambda position: -counts[position])
    train, *scored = fold.tables()
    model = configured(group.estimator, group.settings[largest_first[0]]).fit(train, fold.labels(fold.train))
    seconds_a_tree = (perf_counter() - start) / sum(counts.values())

    cells: Cells = {}
    for position in largest_first:
        start = perf_counter()
        if prefix:
            prefix.cut(model, counts[position])
        scores = [_score(model, X, fold.labels(rows), scorer, {}) for X, rows in zip(scored, fold.scored, strict=True)]
        fit_time = fold.seconds + seconds_a_tree * counts[position]
        cells[position, fold.number] = cell(scores, fit_time, perf_counter() - start)
    return cells
