"""The training rows' targets and weights, for the blocks that learn from them.

Such a block cross-fits: a training row's columns come from the rows of the other folds. Its own target would
otherwise show in them, and the model would trust them more than they deserve on new rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array
from foldwise.data.encoding.weighted import bands, mean_squares, means, medians, typical_deviations

FOLDS = 10
MOST_COLUMNS = 12
BANDS = 5
TAIL = 3  # typical deviations, or two standard ones, beyond which a continuous target is drawn in


@dataclass(frozen=True)
class Outcomes:
    y: Array  # (rows,) class numbers, or floats for a continuous target
    groups: Array | None = None
    weights: Array | None = None

    @property
    def is_continuous(self) -> bool:
        return self.y.dtype.kind == "f"

    @cached_property
    def counts(self) -> Array | None:
        """How many rows each row stands for. Weights that are all below 1 are shares, so the greatest counts as 1."""
        return None if self.weights is None else self.weights / min(1, self.weights.max())

    @cached_property
    def flags(self) -> Array:
        """(rows, columns) of 0 and 1: one for each class, or just one for the second of two.

        With very many classes, each flag stands for a fixed random half of them, so that every class shows. For a
        continuous target, each says whether it lies above one of a few quantiles.
        """
        classes, positions = np.unique(as_classes(self.y, self.weights), return_inverse=True)
        if len(classes) <= 2:
            return positions.astype(float)[:, np.newaxis]
        if self.is_continuous:
            return np.tri(len(classes), len(classes) - 1, -1)[positions]
        if len(classes) <= MOST_COLUMNS:
            return np.eye(len(classes))[positions]
        halves = np.random.default_rng(0).integers(2, size=(len(classes), MOST_COLUMNS))
        return halves.astype(float)[positions]

    @cached_property
    def values(self) -> Array:
        """What is averaged, from 0 to 1: the flags, or a continuous target with its tails drawn in."""
        if not self.is_continuous:
            return self.flags
        line = self.y[np.newaxis]
        median = medians(line, self.weights)
        width = TAIL * np.nan_to_num(typical_deviations(line, median, self.weights), nan=1)
        tamed = np.arcsinh((self.y - median) / width)
        return ((tamed - tamed.min()) / (np.ptp(tamed) or 1))[:, np.newaxis]

    @cached_property
    def mean(self) -> Array:
        return means(self.values, self.weights)

    @cached_property
    def deviations(self) -> Array:
        return self.values - self.mean

    @cached_property
    def variance(self) -> float:
        """Summed over the columns."""
        return float(mean_squares(self.deviations, self.weights).sum())

    @cached_property
    def folds(self) -> Array:
        """(rows,) each row's fold. Groups stay whole, and are dealt in order of target so that folds are alike."""
        units = np.arange(len(self.y)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        weights = np.ones(len(units)) if self.weights is None else self.weights
        targets = self.values[:, 0] if self.is_continuous else self.y
        centres = np.bincount(units, weights * targets) / np.bincount(units, weights)
        shuffled = np.random.default_rng(0).permutation(len(centres))
        order = shuffled[np.argsort(centres.astype(np.float32)[shuffled], kind="stable")]  # rounding breaks no ties
        folds = np.empty(len(order), np.intp)
        folds[order] = np.arange(len(order)) % FOLDS
        return folds[units]


def as_classes(y: Array, weights: Array | None = None) -> Array:
    """Class numbers as they are, and a continuous target cut into bands of equal weight."""
    return bands(y, BANDS, weights) if y.dtype.kind == "f" else y
