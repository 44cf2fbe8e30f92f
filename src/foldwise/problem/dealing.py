"""Deal rows into parts: stratified, with groups kept whole, or in time order."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.sample import spread
from foldwise.errors import InputError
from foldwise.problem.folds import Split

MOST_DEALT = 5000  # more groups than this are dealt in random bundles


@dataclass(frozen=True)
class Dealer:
    strata: Array
    groups: Array | None
    time: Array | None
    rng: np.random.Generator

    def parts(self, rows: Rows, shares: Sequence[float], *, stratified: bool = True) -> list[Rows]:
        """Cut `rows` into ascending parts of about these shares, earliest first if there is a time."""
        y = self.strata[rows] if stratified else np.zeros(len(rows), np.intp)
        edges = np.round(np.cumsum(shares)[:-1] / np.sum(shares) * len(rows)).astype(np.intp)
        if self.time is not None:
            part = _by_time(self.time[rows], edges)
        elif self.groups is not None:
            part = _by_group(y, self.groups[rows], np.divide(shares, np.sum(shares)), self.rng)
        elif len(set(shares)) == 1:  # in turn, which spreads a small class over as many parts as it has rows
            order = self.rng.permutation(len(rows))
            part = np.argsort(order[np.argsort(y[order], kind="stable")]) % len(shares)
        else:
            part = np.searchsorted(edges, np.argsort(spread(y, self.rng)), side="right")
        return [rows[part == number] for number in range(len(shares))]

    def folds(self, rows: Rows, count: int, *, stratified: bool = True) -> list[Split]:
        """Up to `count` folds. With a time, each trains on all that came before it."""
        if splits := self._folds(rows, count, stratified):
            return splits
        raise InputError(self.too_few())

    def can_fold(self, rows: Rows, count: int) -> bool:
        return bool(self._folds(rows, count, stratified=True))

    def _folds(self, rows: Rows, count: int, stratified: bool) -> list[Split]:
        if self.time is not None:
            parts = [part for part in self.parts(rows, [1] * (count + 1)) if len(part)]
            splits = [self.split(np.concatenate(parts[:at]), parts[at]) for at in range(1, len(parts))]
        else:
            parts = self.parts(rows, [1] * count, stratified=stratified)
            splits = [self.split(np.setdiff1d(rows, part, assume_unique=True), part) for part in parts]
        return [split for split in splits if len(split.train) and len(split.test)]

    def split(self, train: Rows, test: Rows) -> Split:
        """Time order cannot keep groups whole, so there a group that was trained on is not scored."""
        if self.time is not None and self.groups is not None:
            test = test[~np.isin(self.groups[test], self.groups[train])]
        return Split(np.sort(train), test)

    def too_few(self) -> str:
        if self.time is not None and self.groups is not None:
            return "Too few groups first appear at a later time to be held out. Set --groups none, or drop --time."
        what = "distinct times" if self.time is not None else "groups" if self.groups is not None else "rows"
        return f"There are too few {what} to hold some out for both tuning and scoring. Add more, or change --cv."


def _by_time(time: Array, edges: Array) -> Array:
    """Rows at one time stay together: each cut moves to the nearest change of time that is still free."""
    _, moment, counts = np.unique(time, return_inverse=True, return_counts=True)
    middles = counts.cumsum() - counts / 2
    cuts = np.searchsorted(middles, edges).clip(1, len(counts) - np.arange(len(edges), 0, -1))
    for earlier, later in pairwise(range(len(cuts))):
        cuts[later] = max(cuts[later], cuts[earlier] + 1)
    return np.searchsorted(cuts, moment, side="right")


def _by_group(y: Array, groups: Array, shares: Array, rng: np.random.Generator) -> Array:
    """Each group goes to the part with most room left in its classes. Large groups go first."""
    distinct, group = np.unique(groups, return_inverse=True)
    if len(distinct) > MOST_DEALT:
        group = rng.permutation(len(distinct))[group] % MOST_DEALT
    sizes, classes = np.bincount(group), np.bincount(y).clip(1)
    members = np.split(y[np.argsort(group, kind="stable")], sizes.cumsum()[:-1])
    filled, part = np.zeros((len(shares), len(classes))), np.empty(len(sizes), np.intp)
    empty = np.ones(len(shares), bool)
    # Sizes are only roughly sorted, so that repeats differ even when every group has its own size.
    for dealt, at in enumerate(np.argsort(-sizes * rng.uniform(1, 3, len(sizes)))):
        load = np.bincount(members[at], minlength=len(classes)) / classes
        crowding = (filled + load / 2) @ load / shares + 1e-9 * filled.sum(axis=1) / shares
        if len(sizes) - dealt <= empty.sum():
            crowding[~empty] = np.inf
        part[at] = crowding.argmin()
        filled[part[at]] += load
        empty[part[at]] = False
    return part[group]
