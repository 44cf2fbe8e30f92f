"""Category columns as they are: a flag for each common level, or one column of codes."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.choice import commonest
from foldwise.data.features import UNSEEN, Features
from foldwise.stored import stored

MANY_LEVELS = 32  # a category with more gets statistics too, through which its rarer levels count
MOST_FLAGS = 48  # for one category
MOST_CELLS = 100_000_000  # in the flag columns, which get fewer levels beyond it


@stored("flags")
@dataclass(frozen=True)
class Flags:
    levels: list[Array]  # for each category, the codes that get a column; a gap is a level like any other

    @property
    def width(self) -> int:
        return sum(map(len, self.levels))

    def __call__(self, features: Features) -> list[Matrix]:
        return [codes[:, np.newaxis] == levels for codes, levels in zip(features.codes.T, self.levels, strict=True)]


def fit_flags(codes: Array) -> Flags:
    return Flags([commonest(_level_counts(column), _most_flags(codes)) + UNSEEN for column in codes.T])


def many_valued(codes: Array) -> Array:
    """The positions of the categories that get statistics: among them, all that have a level with no flag."""
    few = min(MANY_LEVELS, _most_flags(codes))
    return np.flatnonzero([np.count_nonzero(_level_counts(column)) > few for column in codes.T])


def _most_flags(codes: Array) -> int:
    return int(np.clip(MOST_CELLS // max(1, codes.size), 4, MOST_FLAGS))


@stored("ranks")
@dataclass(frozen=True)
class Ranks:
    """Each level's rank by how often training held it, and NaN for a level that training lacked."""

    ranks: list[Array]  # for each category, laid out as `_level_counts`, with one more NaN for all higher codes

    @property
    def width(self) -> int:
        return len(self.ranks)

    def __call__(self, features: Features) -> list[Matrix]:
        columns = zip(features.codes.T, self.ranks, strict=True)
        return [ranks.take(codes - UNSEEN, mode="clip")[:, np.newaxis] for codes, ranks in columns]


def fit_ranks(codes: Array) -> Ranks:
    return Ranks([_ranks(_level_counts(column)) for column in codes.T])


def _ranks(counts: Array) -> Array:
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    ranks = np.full(len(counts) + 1, np.nan, np.float32)
    ranks[seen] = np.arange(len(seen))
    return ranks


def _level_counts(codes: Array) -> Array:
    """How often each code occurs, starting from the lowest, which is UNSEEN."""
    return np.bincount(codes - UNSEEN)
