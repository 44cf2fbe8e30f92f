"""Find the columns that name a row instead of describing it: they differ in nearly every row."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, is_sparse
from foldwise.data.columns.coded import Coded
from foldwise.data.reading.cells import map_parts
from foldwise.data.screening.likeness import category_names, drawn, ranks_of
from foldwise.data.screening.names import says_identifier, says_serial

_UNNAMED = "column_1"
_NEARLY_ALL = 0.9
_MANY = 20
_HEAD = 64


@dataclass(frozen=True)
class Identifier:
    name: str
    reason: str  # "identifier" or "row number"


def find_identifiers(coded: Coded, whole: list[str], y: Array) -> list[Identifier]:
    """`whole` names the columns of whole numbers."""
    suspects = [name for name in whole if says_identifier(name) or _head_varies(coded[name].values)]
    verdicts = map_parts(lambda name: _number_reason(name, coded[name].values, y), suspects, len(y))
    found = [Identifier(name, reason) for name, reason in zip(suspects, verdicts, strict=True) if reason]
    return found + [Identifier(name, "identifier") for name in category_names(coded) if _labels_differ(coded, name)]


def whole_number_columns(coded: Coded) -> list[str]:
    """Those that could name rows or units. A sieve over all columns at once, so that a wide table costs little."""
    sample = coded.numbers(drawn(coded.rows, _HEAD))
    suspects = np.arange(sample.shape[1])
    if not isinstance(coded.source, list) and is_sparse(coded.source):  # a name is in nearly every row
        suspects = np.flatnonzero(np.bincount(coded.source.indices) >= _NEARLY_ALL * coded.rows)
        sample = sample[:, suspects].toarray()
    whole = ~((sample != np.round(sample)) & ~np.isnan(sample)).any(axis=0) & ~np.isinf(sample).any(axis=0)
    varied = (np.diff(np.sort(sample[:, whole], axis=0), axis=0) > 0).sum(axis=0) >= 4
    names = list(coded.measured)
    chosen = (names[at] for at in suspects[whole][varied].tolist())
    return [name for name in chosen if name not in coded.special or coded.special[name].rule.kind == "number"]


def _head_varies(values: Array) -> bool:
    head = values[:_HEAD].tolist()
    return len(set(head)) > 0.4 * len(head)


def _labels_differ(coded: Coded, name: str) -> bool:
    """One placeholder, such as "unknown", counts as blank, and an identifier may be blank in half of the rows."""
    column = coded[name]
    count = len(column.levels)
    if count == coded.rows:
        return count >= 8
    if count <= max(_MANY, coded.rows / 2):
        return False
    sizes = np.bincount(column.values[column.values >= 0])
    return bool(count >= _NEARLY_ALL * (sizes.sum() - sizes.max() + 1))


def _number_reason(name: str, values: Array, y: Array) -> str | None:
    if not (finite := np.isfinite(values)).all():
        values, y = values[finite], y[finite]
    rows = len(values)
    if rows < 8 or 2 * (np.ptp(values) + 1) <= rows:  # too few values are possible, so sorting can be spared
        return None
    ordered = values if (values[1:] >= values[:-1]).all() else np.sort(values)
    count = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    if 2 * count <= rows or (values != np.round(values)).any():
        return None
    nearly_all_differ = count >= _NEARLY_ALL * rows
    if nearly_all_differ and says_identifier(name):
        return "identifier"
    steps, span = np.diff(values), ordered[-1] - ordered[0] + 1
    # However a measurement is distributed over this span, at least so many pairs of rows would tie.
    ties = rows * (rows - 1) / 2 / span
    unbroken = nearly_all_differ and count >= 2 * _MANY and count >= 0.98 * span
    if (abs(steps) == 1).mean() >= 0.9 or (count == rows and ties >= 9) or unbroken:
        return "row number"
    rising = (steps >= 0).mean() >= 0.8
    if name == _UNNAMED and rows >= _MANY and ordered[0] >= 10_000 and rising:
        return "identifier"
    if nearly_all_differ and says_serial(name) and (rising or not _size_tells(values, y)):
        return "identifier"
    return None


def _size_tells(values: Array, y: Array) -> bool:
    """Whether the strata `y` differ in the size of these numbers, by Kruskal and Wallis's test."""
    rows = drawn(len(y), 5000)
    ranks, sizes = ranks_of(values[rows, None])[:, 0] - 0.5, np.bincount(y[rows])
    statistic = 12 * (np.bincount(y[rows], ranks) ** 2 / np.maximum(sizes, 1)).sum()
    freedom = np.count_nonzero(sizes) - 1
    return bool(statistic > freedom + 7 * np.sqrt(2 * freedom))
