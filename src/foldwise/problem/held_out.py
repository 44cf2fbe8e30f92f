"""Lay out the rows that a study scores on, with the units that vary independently."""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.dataset import Dataset
from foldwise.errors import InputError
from foldwise.problem.folds import Folds, Split
from foldwise.problem.schemes import runs_forward
from foldwise.problem.target import Truth
from foldwise.stats.held_out import HeldOut
from foldwise.stats.metrics import Metric

TIME_BLOCKS = 15
SKETCHED, SKETCH_WIDTH = 5, 80
UNUSED, TRAINING, HELD_OUT = range(3)  # the roles of a row in a split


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


def layout(folds: Folds, rows: int) -> dict[str, str]:
    """A sketch of the first splits, with a letter for each sampled row: t for training, H for held out, else a dot."""
    if folds.outer:
        inner = {f"inner 1.{at}": split for at, split in enumerate(folds.outer[0].inner[:SKETCHED], 1)}
        outer = {f"split {at}": each.split for at, each in enumerate(folds.outer[:SKETCHED], 1)}
    else:
        inner, outer = {}, {f"tuning {at}": split for at, split in enumerate(folds.final[:SKETCHED], 1)}
    if not outer:
        return {}
    roles = {name: _roles(split, rows) for name, split in (outer | inner).items()}
    # Sorting by role, split after split, turns shuffled folds into blocks. Forward splits stay in the order of time.
    leaves_rows_out = (roles[next(iter(outer))] == UNUSED).any()
    left_to_right = [TRAINING, HELD_OUT, UNUSED] if leaves_rows_out else [HELD_OUT, TRAINING, UNUSED]
    ranks = np.argsort(left_to_right).astype(np.int8)
    order = np.lexsort([ranks[role] for role in reversed(roles.values())])
    sample = order[np.linspace(0, rows - 1, min(rows, SKETCH_WIDTH)).round().astype(int)]
    names = [*list(outer)[:1], *inner, *list(outer)[1:]]
    return {name: "".join(".tH"[role] for role in roles[name][sample]) for name in names}


def _roles(split: Split, rows: int) -> Array:
    roles = np.full(rows, UNUSED, np.int8)
    roles[split.train], roles[split.test] = TRAINING, HELD_OUT
    return roles
