"""A data set with its target and its folds: all that a policy needs to know."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.problem.dealing import Dealer
from foldwise.problem.folds import Folds, Split, capped
from foldwise.problem.schemes import SplitsGroups
from foldwise.problem.target import Target

Value = TypeVar("Value")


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

    def sample(self, rows: Rows, limit: int | None) -> Rows:
        """At most `limit` of the rows. A smaller sample of the same rows lies within a larger one."""
        return capped(rows, self.strata, limit)

    def cut(self, split: Split, train: int | None, test: int | None = None) -> Split:
        """The split with at most this many training rows and test rows."""
        train_rows, test_rows = self.sample(split.train, train), self.sample(split.test, test)
        return split if train_rows is split.train and test_rows is split.test else Split(train_rows, test_rows)

    def dealer(self, *key: int, rows: Rows | slice = slice(None)) -> Dealer:
        """Deals some of the rows. Each `key` has randomness of its own."""
        groups, time = (None if each is None else each[rows] for each in (self.data.groups, self.data.time))
        return Dealer(self.strata[rows], groups, time, np.random.default_rng([self.seed, *key]))


def splitter_first(problem: Problem, deal: Callable[[Problem], Value], *, groups_given: bool) -> tuple[Problem, Value]:
    """`deal` the rows. The user's own splitter overrules groups that foldwise only inferred, which changes the data."""
    try:
        return problem, deal(problem)
    except SplitsGroups:
        if groups_given:
            raise
    ungrouped = replace(problem, data=_without_groups(problem.data))
    return ungrouped, deal(ungrouped)


def _without_groups(data: Dataset) -> Dataset:
    cause = f'rows that share a "{data.groups_column}"' if data.groups_column else "rows that belong together"
    finding = Finding(
        "split-groups",
        (data.groups_column,) if data.groups_column else (),
        f"Your splitter was used as given, and it puts {cause} on both sides, so the scores may be too high.",
        "Leave cv out, or use a splitter that takes groups, such as StratifiedGroupKFold.",
    )
    others = (each for each in data.findings if each.kind not in ("groups", "copied-rows"))
    return replace(data, groups=None, groups_column=None, group_pattern=None, findings=(*others, finding))
