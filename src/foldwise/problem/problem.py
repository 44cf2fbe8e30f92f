"""A data set with its target and its folds: all that a policy needs to know."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.problem.dealing import Dealer
from foldwise.problem.folds import Folds, Split, digest, sampling_order
from foldwise.problem.schemes import IgnoresTime, SplitsGroups
from foldwise.problem.target import Target, Truth

GROUPING_FINDINGS = ("groups", "copied-rows", "near-copies", "adjacent-rows")


@dataclass(frozen=True)
class Problem:
    data: Dataset
    target: Target
    strata: Array  # (rows,) the target's
    folds: Folds
    seed: int

    @property
    def rows(self) -> Rows:
        return np.arange(len(self.strata))

    def truth(self, rows: Rows | slice = slice(None)) -> Truth:
        return Truth.of(self.data, rows)

    def sample(self, rows: Rows, limit: int | None) -> Rows:
        """At most `limit` of the rows. A smaller sample of the same rows lies within a larger one."""
        if limit is None or len(rows) <= limit:
            return rows
        if (key := digest(rows)) not in self._orders:  # every family asks, in every heat
            self._orders[key] = sampling_order(rows, self.strata)
        return np.sort(self._orders[key][:limit])

    @cached_property
    def _orders(self) -> dict[str, Rows]:
        return {}

    def cut(self, split: Split, train: int | None, test: int | None = None) -> Split:
        """The split with at most this many training rows and test rows."""
        train_rows, test_rows = self.sample(split.train, train), self.sample(split.test, test)
        return split if train_rows is split.train and test_rows is split.test else Split(train_rows, test_rows)

    def dealer(self, *key: int, rows: Rows | slice = slice(None)) -> Dealer:
        """Deals some of the rows. Each `key` has randomness of its own."""
        groups, time = (None if each is None else each[rows] for each in (self.data.groups, self.data.time))
        return Dealer(self.strata[rows], groups, time, np.random.default_rng([self.seed, *key]))


@dataclass(frozen=True)
class Given:
    """Whether the user named the groups and the time. Otherwise foldwise only inferred them."""

    groups: bool
    time: bool


def scheme_first[Value](problem: Problem, deal: Callable[[Problem], Value], given: Given) -> tuple[Problem, Value]:
    """`deal` the rows. The user's own scheme overrules what foldwise only inferred, which changes the data."""
    try:
        return problem, deal(problem)
    except SplitsGroups:
        if given.groups:
            raise
        data = _without_groups(problem.data)
    except IgnoresTime:
        if given.time:
            raise
        data = _without_time(problem.data)
    return scheme_first(replace(problem, data=data), deal, given)


def _without_groups(data: Dataset) -> Dataset:
    cause = f'rows that share a "{data.groups_column}"' if data.groups_column else "rows that belong together"
    finding = Finding(
        "split-groups",
        (data.groups_column,) if data.groups_column else (),
        f"Your splitter was used as given, and it puts {cause} on both sides, so the scores may be too high.",
        "Leave cv out, or use a splitter that takes groups, such as StratifiedGroupKFold.",
    )
    others = (each for each in data.findings if each.kind not in GROUPING_FINDINGS)
    return replace(data, groups=None, groups_column=None, group_pattern=None, findings=(*others, finding))


def _without_time(data: Dataset) -> Dataset:
    finding = Finding(
        "shuffled-time",
        (data.time_column,) if data.time_column else (),
        "The target drifts over time, and your scheme trains on the future, so the scores may be too high.",
        "Leave --cv out to validate forward in time.",
    )
    others = (each for each in data.findings if each.kind != "drift")
    return replace(data, time=None, time_column=None, findings=(*others, finding))
