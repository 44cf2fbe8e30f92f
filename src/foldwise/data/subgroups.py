"""Subgroups: the sets of rows that each get a score of their own."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.columns.beside import Beside
from foldwise.data.columns.dates import as_moments
from foldwise.data.columns.infer import as_category
from foldwise.data.columns.rule import Rule
from foldwise.data.features import GAP, UNSEEN
from foldwise.data.reading.cells import strings
from foldwise.data.reading.table import Cells, Table

BLANK = "(blank)"
_FEW_VALUES = 10


@dataclass(frozen=True)
class Subgroups:
    codes: Array  # (rows,) positions in `names`
    names: tuple[str, ...]
    edges: tuple[float, ...] = ()  # where a column of many numbers was cut; an edge belongs to the range below it

    def __getitem__(self, rows: Rows) -> Subgroups:
        return replace(self, codes=self.codes[rows])


def read_subgroups(table: Table, name: str, beside: Beside, known: Subgroups | None = None) -> Subgroups:
    """Test rows keep the names and numbers that are `known` from training, and new names follow those."""
    column = beside.column(table, name)
    if not column.rule.is_measured:
        return _named(*_of_categories(table[name], beside, known), known)
    values, dated = column.values, column.rule.kind == "date"
    gaps = np.isnan(values)
    distinct = np.unique(values[~gaps])
    if edges := known.edges if known else _quartiles(values, distinct):
        codes, names = np.searchsorted(edges, values), _ranges([_spelled(edge, dated) for edge in edges])
    else:
        codes, names = np.searchsorted(distinct, values), [_spelled(value, dated) for value in distinct]
    return replace(_named(np.where(gaps, GAP, codes), names, known), edges=edges)


def _of_categories(cells: Cells, beside: Beside, known: Subgroups | None) -> tuple[Array, list[str]]:
    column = as_category(cells, keep_case=beside.reading.keep_case).settled()
    names = list(column.rule.levels)
    if known and names:
        trained = Rule("category", levels=known.names, keep_case=column.rule.keep_case)
        places = trained.code(strings(names))
        names = [name if at == UNSEEN else known.names[at] for name, at in zip(names, places, strict=True)]
    return column.values, names


def _named(codes: Array, names: list[str], known: Subgroups | None) -> Subgroups:
    """Gaps are a subgroup too."""
    names = [*names, BLANK] if (codes == GAP).any() else names  # GAP is -1, the last place
    numbers = {name: at for at, name in enumerate(dict.fromkeys([*(known.names if known else ()), *names]))}
    return Subgroups(np.array([numbers[name] for name in names])[codes], tuple(numbers))


def _quartiles(values: Array, distinct: Array) -> tuple[float, ...]:
    """None for a few values. Each edge is the shortest number that cuts the rows where the quartile does."""
    distinct = distinct[np.isfinite(distinct)]
    if len(distinct) <= _FEW_VALUES:
        return ()
    quartiles = np.quantile(values[np.isfinite(values)], [0.25, 0.5, 0.75], method="lower")
    places = np.unique(np.searchsorted(distinct, quartiles).clip(max=len(distinct) - 2))
    return tuple(_shortest(float(distinct[at]), float(distinct[at + 1])) for at in places)


def _shortest(least: float, beyond: float) -> float:
    """A number of few decimals that is at least `least`, and under `beyond`."""
    rounded = (round(float(np.ceil(round(least * 10**digits, 6))) / 10**digits, digits) for digits in range(12))
    return next((each for each in rounded if least <= each < beyond), least)


def _ranges(edges: list[str]) -> list[str]:
    return [f"up to {edges[0]}", *(f"over {low}, up to {high}" for low, high in pairwise(edges)), f"over {edges[-1]}"]


def _spelled(value: float, dated: bool) -> str:
    if not dated:
        return f"{value + 0.0:.15g}"
    return str(np.datetime_as_string(as_moments(np.array([value]))[0], "s" if value % 1 else "D")).replace("T", " ")
