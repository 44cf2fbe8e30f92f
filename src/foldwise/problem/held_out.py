"""Lay out the rows that a study scores on, with the units that vary independently."""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.dataset import Dataset
from foldwise.errors import InputError
from foldwise.problem.folds import Folds
from foldwise.problem.schemes import runs_forward
from foldwise.problem.target import Truth
from foldwise.stats.held_out import HeldOut
from foldwise.stats.metrics import Metric

TIME_BLOCKS = 15


def of_folds(data: Dataset, folds: Folds) -> HeldOut:
    sizes = [len(each.split.test) for each in folds.outer]
    rows = np.concatenate([each.split.test for each in folds.outer])
    splits, repeats = np.repeat(range(len(sizes)), sizes), np.repeat([each.repeat for each in folds.outer], sizes)
    if data.time is None and runs_forward([each.split for each in folds.outer]):
        data = replace(data, time=np.arange(len(data.y)))
    weights, forward = Truth.of(data, rows).weights, data.time is not None and len(sizes) > 1
    return HeldOut(rows, data.y[rows], splits, repeats, _units(data, rows), folds.kind, weights, forward)


def of_test(test: Dataset) -> HeldOut:
    return of_rows(test, np.arange(len(test.y)))


def of_rows(data: Dataset, rows: Rows) -> HeldOut:
    """One set of rows, held out once."""
    zeros = np.zeros(len(rows), np.intp)
    return HeldOut(rows, data.y[rows], zeros, zeros, _units(data, rows), "single", Truth.of(data, rows).weights)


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
