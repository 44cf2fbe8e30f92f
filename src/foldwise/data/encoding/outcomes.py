"""The training rows' targets, for the blocks that learn from them.

Such a block cross-fits: a training row's columns come from the rows of the other folds. Its own target would
otherwise show in them, and the model would trust them more than they deserve on new rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array

FOLDS = 10
MOST_COLUMNS = 12
BANDS = 5


@dataclass(frozen=True)
class Outcomes:
    y: Array  # (rows,) class numbers, or floats for a continuous target
    groups: Array | None = None

    @cached_property
    def flags(self) -> Array:
        """(rows, columns) of 0 and 1: one for each class, or just one for the second of two.

        With very many classes, each flag stands for a fixed random half of them, so that every class shows.
        """
        classes, positions = np.unique(as_classes(self.y), return_inverse=True)
        if len(classes) <= 2:
            return positions.astype(float)[:, np.newaxis]
        if len(classes) <= MOST_COLUMNS:
            return np.eye(len(classes))[positions]
        halves = np.random.default_rng(0).integers(2, size=(len(classes), MOST_COLUMNS))
        return halves.astype(float)[positions]

    @cached_property
    def values(self) -> Array:
        """What is averaged, from 0 to 1: a continuous target itself, or else the flags."""
        if self.y.dtype.kind != "f":
            return self.flags
        return ((self.y - self.y.min()) / (np.ptp(self.y) or 1))[:, np.newaxis]

    @cached_property
    def mean(self) -> Array:
        return self.values.mean(axis=0)

    @cached_property
    def deviations(self) -> Array:
        return self.values - self.mean

    @cached_property
    def variance(self) -> float:
        """Summed over the columns."""
        return float(np.square(self.deviations).sum() / len(self.y))

    @cached_property
    def folds(self) -> Array:
        """(rows,) each row's fold. Groups stay whole, and are dealt in order of target so that folds are alike."""
        units = np.arange(len(self.y)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        means = np.bincount(units, self.y) / np.bincount(units)
        ties = np.random.default_rng(0).random(len(means))
        folds = np.empty(len(means), np.intp)
        folds[np.lexsort((ties, means))] = np.arange(len(means)) % FOLDS
        return folds[units]


def as_classes(y: Array) -> Array:
    """Class numbers as they are, and a continuous target cut into bands of equal size."""
    return bands(y, BANDS) if y.dtype.kind == "f" else y


def bands(values: Array, count: int) -> Array:
    """The number of each value's band, among about `count` of equal size. Equal values share one."""
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)
