"""The rows' targets, in the forms that let one check serve classes and numbers alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foldwise.arrays import Array, Rows

_BANDS = 4


@dataclass(frozen=True)
class Targets:
    values: Array  # (rows,) class numbers, or floats
    codes: Array  # (rows,) numbers from 0, which equal targets share
    ranks: Array | None = None  # (rows,) of a continuous target, from 0 to 1; ties share one

    @classmethod
    def of(cls, y: Array) -> Self:
        if y.dtype.kind != "f":
            return cls(y, y)
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        return cls(y, codes, ((counts.cumsum() - counts / 2) / len(y))[codes])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Rows) -> Targets:
        return Targets.of(self.values[rows])

    @property
    def continuous(self) -> bool:
        return self.ranks is not None

    @cached_property
    def classes(self) -> Array:
        """For what is sought within each class. The rows of a regression are all of one."""
        return np.zeros(len(self), np.intp) if self.continuous else self.values

    @cached_property
    def class_sizes(self) -> Array:
        return np.bincount(self.classes)

    @cached_property
    def by_class(self) -> list[Rows]:
        """The rows of each class, the smallest class first. Copies and synthetic rows are sought within each."""
        order = np.argsort(self.classes.astype(np.min_scalar_type(len(self.class_sizes))), kind="stable")
        return sorted(filter(len, np.split(order, self.class_sizes.cumsum()[:-1])), key=len)

    @cached_property
    def strata(self) -> Array:
        """For what tells targets apart: the classes, or the quarters of a continuous target. None is empty."""
        if self.ranks is None:
            return self.values
        bands = (self.ranks * _BANDS).astype(np.intp)
        return (np.cumsum(np.bincount(bands) > 0) - 1)[bands]

    def exactly(self) -> Targets:
        """With each different value as a class of its own."""
        return Targets(self.codes, self.codes)

    def differences(self, first: Rows, second: Rows) -> Array:
        """From 0 to 1 for each pair of rows: whether their classes differ, or how far apart their targets rank."""
        if self.ranks is None:
            return (self.codes[first] != self.codes[second]).astype(np.float64)
        return abs(self.ranks[first] - self.ranks[second])

    @cached_property
    def usual_difference(self) -> float:
        """The mean of `differences` over all pairs."""
        shares = np.bincount(self.codes) / len(self)
        if self.ranks is None:
            return float(1 - (shares**2).sum())
        below = shares.cumsum()[:-1]  # a step from one value to the next parts the rows below it from the rest
        return float((below * (1 - below) * (shares[:-1] + shares[1:])).sum())

    def agree(self, first: Rows, second: Rows, share: float) -> bool:
        """Whether these pairs of rows differ by at most a `share` of what is usual."""
        return bool(self.differences(first, second).sum() <= share * self.usual_difference * len(first))
