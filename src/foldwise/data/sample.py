"""Use only some of a data set's rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows
from foldwise.data.columns.labels import SMALL_CLASS
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.outcomes import as_classes
from foldwise.data.reading.containers import cut
from foldwise.errors import InputError


def sample_rows(dataset: Dataset, count: int | None, seed: int) -> Dataset:
    """A stratified sample, or the earliest rows where there is a time. The rows keep their order."""
    if count is None or count >= len(dataset.y):
        return dataset
    if count < len(dataset.classes):
        raise InputError(f"--rows {count} is fewer than the {len(dataset.classes)} classes. Ask for more.")
    if count < 2:
        raise InputError(f"--rows {count} leaves nothing to learn from. Ask for more.")
    if dataset.time is None:
        least = SMALL_CLASS if len(dataset.classes) else 0
        rows = np.sort(spread(as_classes(dataset.y), np.random.default_rng(seed), least)[:count])
    else:
        rows = np.sort(np.argsort(dataset.time, kind="stable")[:count])
    present, y = np.unique(dataset.y[rows], return_inverse=True)
    if len(present) < 2:
        which, same = "" if dataset.time is None else "earliest ", "class" if len(dataset.classes) else "value"
        raise InputError(f"The {which}{count:,} rows are all of one {same}. Ask for more with --rows.")
    sample = replace(take_rows(dataset, rows), reading={**dataset.reading, "rows not sampled": len(dataset.y) - count})
    return replace(sample, y=y, classes=dataset.classes[present]) if len(dataset.classes) else sample


def take_rows(dataset: Dataset, rows: Rows) -> Dataset:
    return replace(
        dataset,
        features=dataset.features[rows],
        given=None if dataset.given is None else cut(dataset.given, rows),
        y=dataset.y[rows],
        source_rows=dataset.source_rows[rows],
        groups=None if dataset.groups is None else pd.factorize(dataset.groups[rows])[0],
        time=None if dataset.time is None else dataset.time[rows],
        shared=None if dataset.shared is None else dataset.shared[rows],
        weights=None if dataset.weights is None else dataset.weights[rows],
        subgroups={name: subgroups[rows] for name, subgroups in dataset.subgroups.items()},
        identifiers={name: cells.take(rows) for name, cells in dataset.identifiers.items()},
        rivals={name: scores[rows] for name, scores in dataset.rivals.items()},
    )


def spread(y: Array, rng: np.random.Generator, least: int = 0) -> Array:
    """An order of the rows in which every leading part is a stratified sample, once each class has `least` rows."""
    shuffled, sizes = rng.permutation(len(y)), np.bincount(y)
    rows = shuffled[np.argsort(y[shuffled], kind="stable")]
    place = np.arange(len(y)) - np.repeat(sizes.cumsum() - sizes, sizes)  # within the row's class
    return rows[np.argsort(np.where(place < least, place - least, (place + 0.5) / sizes[y[rows]]), kind="stable")]
