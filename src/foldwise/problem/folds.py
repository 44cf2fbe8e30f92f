"""The splits of a study, fixed once so that every family sees the same ones."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Literal

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.columns.labels import SMALL_CLASS
from foldwise.data.sample import spread


def digest(rows: Rows) -> str:
    return blake2b(rows.astype(np.int64, copy=False).tobytes(), digest_size=12).hexdigest()


@dataclass(frozen=True, eq=False)
class Split:
    train: Rows
    test: Rows

    @cached_property
    def train_key(self) -> str:
        return digest(self.train)

    @cached_property
    def key(self) -> str:
        return self.train_key + digest(self.test)


@dataclass(frozen=True)
class Outer:
    """A split that is scored, and the splits of its training rows that choose its settings."""

    split: Split
    inner: tuple[Split, ...]
    repeat: int = 0


@dataclass(frozen=True)
class Folds:
    outer: tuple[Outer, ...]  # none, when a separate test file takes their place
    final: tuple[Split, ...]  # these choose the settings of the model that is delivered
    kind: Literal["folds", "leave-one-out", "single"]
    description: str

    @property
    def nests(self) -> list[tuple[Split, ...]]:
        """Each set of splits that makes a choice by itself: the inner ones of every outer split, then the final."""
        return [*(each.inner for each in self.outer), self.final]

    @property
    def splits(self) -> list[Split]:
        return [*self.final, *(split for each in self.outer for split in (each.split, *each.inner))]


UNDEALT = Folds((), (), "single", "")  # stands in until a study has dealt its rows


def sampling_order(rows: Rows, strata: Array) -> Rows:
    """Every leading part is a stratified sample that keeps small strata. It is fixed by the rows alone."""
    return rows[spread(strata[rows], np.random.default_rng(0), SMALL_CLASS)]
