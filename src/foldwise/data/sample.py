"""Use only some of a data set's rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows
from foldwise.data.containers import cut
from foldwise.data.dataset import Dataset
from foldwise.data.labels import SMALL_CLASS
from foldwise.errors import InputError


def sample_rows(dataset: Dataset, count: int | None, seed: int) -> Dataset:
    """A stratified sample, or the earliest rows where there is a time. The rows keep their order."""
    if count is None or count >= len(dataset.y):
        return dataset
    if count < len(dataset.classes):
        raise InputError(f"--rows {count} is fewer than the {len(dataset.classes)} classes. Ask for more.")
    if dataset.time is None:
        rows = np.sort(_stratified(dataset.y, count, np.random.default_rng(seed)))
    else:
        rows = np.sort(np.argsort(dataset.time, kind="stable")[:count])
    present, y = np.unique(dataset.y[rows], return_inverse=True)
    if len(present) < 2:
        raise InputError(f"The earliest {count:,} rows are all of one class. Ask for more with --rows.")
    reading = {**dataset.reading, "rows not sampled": len(dataset.y) - count}
    return replace(take_rows(dataset, rows), y=y, classes=dataset.classes[present], reading=reading)


def take_rows(dataset: Dataset, rows: Rows) -> Dataset:
    return replace(
        dataset,
        features=dataset.features[rows],
        given=None if dataset.given is None else cut(dataset.given, rows),
        y=dataset.y[rows],
        source_rows=dataset.source_rows[rows],
        groups=None if dataset.groups is None else pd.factorize(dataset.groups[rows])[0],
        time=None if dataset.time is None else dataset.time[rows],
    )


def _stratified(y: Array, count: int, generator: np.random.Generator) -> Rows:
    """Each class in proportion, except that a rare one first gets a row for every fold."""
    sizes = np.bincount(y)
    shuffled = generator.permutation(len(y))
    rows = shuffled[np.argsort(y[shuffled], kind="stable")]
    place = np.arange(len(y)) - (np.cumsum(sizes) - sizes)[y[rows]]  # within the row's class
    turn = np.where(place < SMALL_CLASS, place - SMALL_CLASS, (place + 0.5) / sizes[y[rows]])
    return rows[np.argsort(turn, kind="stable")[:count]]
