"""Category columns as they are: a flag for each common level, or one column of codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.block import Origin
from foldwise.data.encoding.choice import commonest
from foldwise.data.features import UNSEEN, Features

MANY_LEVELS = 32  # a category with more gets statistics too, through which its rarer levels count
MOST_FLAGS = 48  # for one category
FEW_FLAGS = 12  # for one with more levels than that: beside its statistics, further flags add time and nothing else
MOST_CELLS = 100_000_000  # in the flag columns, which get fewer levels beyond it


@dataclass(frozen=True)
class Flags:
    levels: list[Array]  # for each category, the codes that get a column; a gap is a level like any other

    @property
    def width(self) -> int:
        return sum(map(len, self.levels))

    def __call__(self, features: Features) -> list[Matrix]:
        if not self.levels:
            return []
        rows, spare = len(features), self._columns.unknown
        flags = np.zeros((rows, spare + 1), bool)
        flags.ravel()[self._columns(features.codes) + np.arange(0, flags.size, spare + 1)[:, np.newaxis]] = True
        return [flags[:, :spare]]

    def origins(self, schema: Schema) -> list[Origin]:
        columns = zip(schema.categories, self.levels, strict=True)
        return [Origin(_flag_name(schema, name, code), (name,)) for name, codes in columns for code in codes]

    @cached_property
    def _columns(self) -> _Lookup:
        """Each level's column. One that has none gets a spare column, after the others."""
        tables, start = [], 0
        for levels in self.levels:
            tables.append(np.full(levels.max() - UNSEEN + 2, self.width))
            tables[-1][levels - UNSEEN] = start + np.arange(len(levels))
            start += len(levels)
        return _Lookup(tables)


class _Lookup:
    """A table for each category, all read in one step. A table starts at UNSEEN, and ends with all higher codes."""

    def __init__(self, tables: list[Array]) -> None:
        lengths = np.array([len(table) for table in tables])
        self.values, self.unknown = np.concatenate(tables), tables[0][-1]
        self.ends = np.cumsum(lengths) - 1
        self.zeros = self.ends + 1 - lengths - UNSEEN

    def __call__(self, codes: Array) -> Array:
        return self.values.take(np.minimum(codes + self.zeros, self.ends))


def _flag_name(schema: Schema, name: str, code: int) -> str:
    return f"{name} is missing" if code < 0 else f"{name} = {schema.rules[name].levels[code]}"


def fit_flags(codes: Array, weights: Array | None = None) -> Flags:
    most, counts = _most_flags(codes), [_level_counts(column, weights) for column in codes.T]
    limits = [most if np.count_nonzero(each) <= MOST_FLAGS else min(most, FEW_FLAGS) for each in counts]
    return Flags([commonest(each, limit) + UNSEEN for each, limit in zip(counts, limits, strict=True)])


def many_valued(codes: Array) -> Array:
    """The positions of the categories that get statistics: among them, all that have a level with no flag."""
    few = min(MANY_LEVELS, _most_flags(codes))
    return np.flatnonzero([np.count_nonzero(_level_counts(column)) > few for column in codes.T])


def _most_flags(codes: Array) -> int:
    return int(np.clip(MOST_CELLS // max(1, codes.size), 4, MOST_FLAGS))


@dataclass(frozen=True)
class Ranks:
    """Each level's rank by how often training held it, and NaN for a level that training lacked."""

    ranks: list[Array]  # for each category, laid out as `_level_counts`, with one more NaN for all higher codes

    @property
    def width(self) -> int:
        return len(self.ranks)

    def __call__(self, features: Features) -> list[Matrix]:
        return [self._lookup(features.codes)] if self.ranks else []

    def origins(self, schema: Schema) -> list[Origin]:
        return [Origin(name, (name,)) for name in schema.categories]

    @cached_property
    def _lookup(self) -> _Lookup:
        return _Lookup(self.ranks)


def fit_ranks(codes: Array, weights: Array | None = None) -> Ranks:
    return Ranks([_ranks(_level_counts(column, weights)) for column in codes.T])


def _ranks(counts: Array) -> Array:
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    ranks = np.full(len(counts) + 1, np.nan, np.float32)
    ranks[seen] = np.arange(len(seen))
    return ranks


def _level_counts(codes: Array, weights: Array | None = None) -> Array:
    """How often each code occurs, starting from the lowest, which is UNSEEN."""
    return np.bincount(codes - UNSEEN, weights)
