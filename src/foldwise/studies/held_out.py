"""Lay out the rows that a study scores on, with the units that vary independently."""

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.dataset import Dataset
from foldwise.engine.folds import Folds
from foldwise.errors import InputError
from foldwise.stats.intervals import HeldOut
from foldwise.stats.metrics import Metric

TIME_BLOCKS = 30


def of_folds(data: Dataset, folds: Folds) -> HeldOut:
    sizes = [len(each.split.test) for each in folds.outer]
    rows = np.concatenate([each.split.test for each in folds.outer])
    splits, repeats = (
        np.repeat(range(len(sizes)), sizes),
        np.repeat([each.repeat for each in folds.outer], sizes),
    )
    return HeldOut(rows, data.y[rows], splits, repeats, _units(data, rows), folds.kind)


def of_test(test: Dataset) -> HeldOut:
    rows, zeros = np.arange(len(test.y)), np.zeros(len(test.y), np.intp)
    return HeldOut(rows, test.y, zeros, zeros, _units(test, rows), "single")


def _units(data: Dataset, rows: Rows) -> Array:
    if data.groups is not None:
        return data.groups[rows]
    if data.time is None:
        return rows
    time = data.time[rows]  # neighbours in time tend to be right or wrong together
    return np.searchsorted(np.sort(time), time) * TIME_BLOCKS // len(rows)


def check_scorable(held_out: HeldOut, metric: Metric) -> None:
    mixed = (len(np.unique(held_out.y[held_out.splits == split])) > 1 for split in np.unique(held_out.splits))
    if metric.reads == "ranking" and not any(mixed):
        raise InputError(
            f"{metric.label} ranks one class against another within the held-out rows, and no split holds out "
            "two classes. Use larger folds, or another --metric."
        )


def roles(folds: Folds, rows: int) -> list[Array]:
    """Each row's part in each outer split and its inner splits: 0 unused, 1 training, 2 held out."""
    nests = [(each.split, *each.inner) for each in folds.outer] or [folds.final]
    tables = [np.zeros((len(nest), rows), np.int8) for nest in nests]
    for table, nest in zip(tables, nests, strict=True):
        for line, split in zip(table, nest, strict=True):
            line[split.train], line[split.test] = 1, 2
    if not folds.outer:  # the separate test rows are scored by a model of all these
        return [np.vstack([np.ones(rows, np.int8), *tables])]
    return tables
