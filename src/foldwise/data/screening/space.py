"""Rows as points, and patches of neighbouring rows, so that a search for close rows stays near-linear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.arrays import Array, Rows, is_sparse
from foldwise.data.features import Features
from foldwise.data.screening.likeness import drawn

_SAMPLE = 1000
_MOST_CONSIDERED = 400
_MOST_COLUMNS = 40
_MOST_PROBED = 12
_BANDS = 8  # into which a column cuts the rows at each step


@dataclass(frozen=True)
class Space:
    """The most varied number columns, on one scale. Dates are left out, since a copy may be stamped afresh."""

    features: Features
    columns: Rows  # the most varied first
    distinct: Array  # this and the next two are (columns,); the count of values in the sample
    middle: Array
    spread: Array

    @classmethod
    def of(cls, features: Features) -> Self:
        if is_sparse(features.numbers):  # whose rows are near one another mostly by their zeros
            return cls(features, np.empty(0, np.intp), np.empty(0), np.empty(0), np.empty(0))
        columns = np.setdiff1d(np.arange(features.numbers.shape[1]), features.dates)
        columns = columns[:: max(1, len(columns) // _MOST_CONSIDERED)]
        sample = features.numbers[np.ix_(drawn(len(features), _SAMPLE), columns)].astype(np.float64)
        sample = np.sort(np.where(np.isfinite(sample), sample, np.nan), axis=0)
        distinct = 1 + (sample[1:] > sample[:-1]).sum(axis=0)
        chosen = np.argsort(-distinct, kind="stable")[: min(_MOST_COLUMNS, np.count_nonzero(distinct > 1))]
        sample = sample[:, chosen]
        last = np.isfinite(sample).sum(axis=0) - 1
        least, low, middle, high, most = (
            sample[np.rint(share * last).astype(np.intp), np.arange(len(chosen))] for share in (0, 0.05, 0.5, 0.95, 1)
        )
        spread = np.where(high > low, high / 3 - low / 3, most / 3 - least / 3)
        return cls(features, columns[chosen], distinct[chosen], middle, spread)

    def values(self, rows: Rows) -> Array:
        """(rows, columns) in their own units, with a gap at its column's middle."""
        values = self.features.numbers[np.ix_(rows, self.columns)].astype(np.float64, copy=False)
        return np.where(np.isfinite(values), values, self.middle)

    def points(self, rows: Rows) -> Array:
        """(rows, columns) in spreads from the middle, with long tails drawn in."""
        return 3 * np.arcsinh((self.values(rows) - self.middle) / self.spread / 3)

    def patches(self, rows: Rows, size: int, columns: Rows, rng: np.random.Generator) -> Iterator[Rows]:
        """Cut `rows` by ranges of `columns` into patches of at most `size`, which come in random order."""
        if len(rows) <= size:
            yield rows
            return
        values = self.features.numbers[:, rng.choice(columns)][rows]
        count = min(_BANDS, -(-len(rows) // size))
        sample = np.sort(rng.choice(values, 200))
        edges = sample[(200 * (np.arange(1, count) + rng.uniform(-0.3, 0.3)) / count).astype(np.intp)]
        bands = np.zeros(len(rows), np.int8)
        for edge in edges:
            bands += values > edge
        if np.count_nonzero(bands == bands[0]) == len(rows):  # the column is constant here
            bands = (np.arange(len(rows)) * count // len(rows)).astype(np.int8)
        for band in rng.permutation(count):
            if len(inside := rows.compress(bands == band)):
                yield from self.patches(inside, size, columns, rng)


def squared_distances(first: Array, second: Array) -> Array:
    """(first, second). Rounding leaves about 1e-14 between equal points."""
    squares = first @ second.T
    squares *= -2
    squares += (first**2).sum(axis=1)[:, None]
    squares += (second**2).sum(axis=1)
    return squares


def probed(classes: Sequence[Rows]) -> list[Rows]:
    """The classes in which to look for the first sign of a fault."""
    return [classes[at] for at in np.unique(np.linspace(0, len(classes) - 1, _MOST_PROBED).astype(np.intp))]
