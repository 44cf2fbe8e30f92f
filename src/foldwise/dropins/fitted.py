"""Cells from an estimator's own `fit`: the largest ensemble is grown once, and cut down to each smaller count."""

from time import perf_counter

from foldwise.dropins.folds import Fold
from foldwise.dropins.plan import Group
from foldwise.dropins.request import Cell, Cells, Reader
from foldwise.dropins.route import Declined
from foldwise.engine.plain import configured


def fitted_cells(group: Group, fold: Fold, reader: Reader) -> Cells:
    try:
        return _fit_and_cut(group, fold, reader)
    except Exception as error:
        why = Declined(f"fitting or scoring raised {type(error).__name__}")
        return {(position, fold.number): why for position in group.settings}


def _fit_and_cut(group: Group, fold: Fold, reader: Reader) -> Cells:
    start, counts = perf_counter(), _tree_counts(group)
    largest_first = sorted(counts, key=lambda position: -counts[position])
    train, *scored = fold.tables()
    model = configured(group.estimator, group.settings[largest_first[0]]).fit(train, fold.labels.at(fold.train))
    seconds_a_tree = (perf_counter() - start) / sum(counts.values())

    cells: Cells = {}
    for position in largest_first:
        start = perf_counter()
        if group.facts.prefix:
            group.facts.prefix.cut(model, counts[position])
        readings = [
            reader.of_model(model, X, fold.labels.at(rows)) for X, rows in zip(scored, fold.scored, strict=True)
        ]
        fit_time = fold.seconds + seconds_a_tree * counts[position]
        cells[position, fold.number] = Cell(readings, fit_time, perf_counter() - start)
    return cells


def _tree_counts(group: Group) -> dict[int, int]:
    """A model that is not an ensemble counts as one tree."""
    if group.facts.prefix is None:
        return dict.fromkeys(group.settings, 1)
    name = group.facts.prefix.parameter
    return {position: each.get(name, getattr(group.estimator, name)) for position, each in group.settings.items()}
