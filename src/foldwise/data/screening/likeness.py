"""How alike two rows are, judged on a bounded number of rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.arrays import Array, Rows, dense, is_sparse
from foldwise.data.columns.coded import Coded

_MOST_COLUMNS = 48


@dataclass(frozen=True)
class Sketch:
    """Some rows, with every column on one scale, so that no unit or outlier rules a distance."""

    ranks: Array  # (rows, number columns), from 0 to 1
    codes: Array  # (rows, category columns)

    @classmethod
    def of(cls, coded: Coded, names: Sequence[str], rows: Rows) -> Self:
        names = evenly(names, _MOST_COLUMNS)
        numbers = numbers_of(coded, [name for name in names if name in coded.measured], rows)
        categories = set(category_names(coded))
        codes = np.array([coded[name].values[rows] for name in names if name in categories], np.int32)
        return cls(ranks_of(numbers), codes.reshape(-1, len(rows)).T)

    def distances(self, first: Rows, second: Rows) -> Array:
        """Between pairs of the sketch's rows. Two random ranks lie a third apart, and so do two categories."""
        apart = abs(self.ranks[first] - self.ranks[second]).sum(axis=1)
        return apart + (self.codes[first] != self.codes[second]).sum(axis=1) / 3


def category_names(coded: Coded) -> list[str]:
    return [name for name, column in coded.special.items() if column.rule.kind == "category"]


def numbers_of(coded: Coded, names: Sequence[str], rows: Rows) -> Array:
    """Some rows of some number columns, without touching the others."""
    positions = np.array([coded.measured[name] for name in names], np.intp)
    if isinstance(coded.source, list):
        return np.array([coded.source[at][rows] for at in positions]).reshape(-1, len(rows)).T
    if is_sparse(coded.source):
        return dense(coded.source[rows][:, positions])
    return coded.source[np.ix_(rows, positions)]


def ranks_of(numbers: Array) -> Array:
    """Each cell's share of its column that lies below it. Ties share a rank, and gaps come last."""
    ranks = np.empty(numbers.shape, np.float32)
    for at, column in enumerate(numbers.T):
        _, index, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, at] = ((counts.cumsum() - counts / 2) / len(column))[index]
    return ranks


def evenly(names: Sequence[str], most: int) -> list[str]:
    return list(names[:: max(1, -(-len(names) // most))])


def drawn(rows: int, most: int) -> Rows:
    """A sample in random order, so that the order of the file says nothing in it."""
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)
