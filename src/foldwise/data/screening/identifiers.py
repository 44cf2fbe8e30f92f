"""Find the columns that name a row instead of describing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from foldwise.arrays import Array
from foldwise.data.columns.coded import Coded
from foldwise.data.columns.infer import Column
from foldwise.data.features import GAP
from foldwise.data.reading.cells import distinct, map_parts, matches, substitute

_PEOPLE = "subject|subj|patient|participant|person|speaker|user|customer|client|student|animal|donor|被験者|患者|顧客"
_PERSON = re.compile(rf"(?:{_PEOPLE}) ?(?:id|no|nr|num|number|code|key|name|番号)?|id|pid|uid")
_IDENTIFIER = re.compile(r"(?:.* |.*[^ -~])?(?:id|uuid|guid|identifier)|id .*")
_SERIAL = re.compile(r"(?:.* )?(?:no|nr|number|key|serial)|index|idx|row|rownum|rowid|unnamed 0|index level 0|.*番号|")
_UNNAMED = "column_1"

_FEW_PEOPLE = 5  # values below which even a column called "subject" is a category
_MANY = 20  # values from which a column of codes is more likely identifiers than categories
_HEAD = 64


@dataclass(frozen=True)
class Identifier:
    name: str
    reason: str  # "identifier", "row number" or "free text"
    person: bool = False  # whether the name says that it stands for people or the like


def find_identifiers(coded: Coded, y: Array) -> list[Identifier]:
    suspects = list(_whole_number_suspects(coded))
    verdicts = map_parts(lambda name: _number_reason(name, coded[name].values), suspects, len(y))
    reasons = dict(zip(suspects, verdicts, strict=True))
    for name, column in coded.special.items():
        if column.rule.kind == "category":
            reasons[name] = _text_reason(name, column, y)
    return [Identifier(name, reason, _is(_PERSON, name)) for name, reason in reasons.items() if reason]


def _whole_number_suspects(coded: Coded) -> Iterator[str]:
    """A sieve over all columns at once, so that a wide table costs little."""
    head = coded.numbers(np.arange(min(_HEAD, coded.rows)))
    suspects = np.arange(head.shape[1])
    if isinstance(coded.source, sp.csr_array):  # an identifier is in nearly every row
        suspects = np.flatnonzero(np.bincount(coded.source.indices) >= coded.rows - 1)
        head = head[:, suspects].toarray()
    whole = ~((head != np.round(head)) & ~np.isnan(head)).any(axis=0) & ~np.isinf(head).any(axis=0)
    if not whole.any():
        return
    names = list(coded.measured)
    varied = (np.diff(np.sort(head[:, whole], axis=0), axis=0) > 0).mean(axis=0) > 0.4
    for at, is_varied in zip(suspects[whole].tolist(), varied.tolist(), strict=True):
        name = names[at]
        plain = name not in coded.special or coded.special[name].rule.kind == "number"
        if plain and (is_varied or _is(_PERSON, name) or _is(_IDENTIFIER, name)):
            yield name


def _number_reason(name: str, values: Array) -> str | None:
    if not (finite := np.isfinite(values)).all():
        values = values[finite]
    if len(values) and 2 * (np.ptp(values) + 1) <= len(values) and not (_is(_PERSON, name) or _is(_IDENTIFIER, name)):
        return None  # too few values are possible, so sorting can be spared
    if len(values) < 8 or (values != np.round(values)).any():
        return None
    ordered = values if (values[1:] >= values[:-1]).all() else np.sort(values)
    count, rows = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])), len(values)
    if _named_as_identifier(name, count, rows):
        return "identifier"
    if 2 * count <= rows:
        return None
    steps = np.diff(values)
    # However a measurement is distributed over this span, at least so many pairs of rows would tie.
    ties = rows * (rows - 1) / 2 / (ordered[-1] - ordered[0] + 1)
    unbroken = count >= 2 * _MANY and count >= 0.98 * (ordered[-1] - ordered[0] + 1)
    if (abs(steps) == 1).mean() >= 0.9 or (count == rows and ties >= 9) or unbroken:
        return "row number"
    issued_in_order = name == _UNNAMED and rows >= _MANY and ordered[0] >= 10_000 and (steps >= 0).mean() >= 0.8
    return "identifier" if issued_in_order or (_is(_SERIAL, name) and count >= 0.9 * rows) else None


def _text_reason(name: str, column: Column, y: Array) -> str | None:
    levels, rows = column.levels, len(y)
    if not (count := len(levels)):
        return None
    sample = levels[:1000]
    mostly_different = count == rows >= 8 or count > max(_MANY, rows / 2)
    if np.mean(pc.count_substring(sample, " ").to_numpy()) >= 3:
        different_where_filled = count > max(_MANY, np.count_nonzero(column.values != GAP) / 2)
        return "free text" if mostly_different or different_where_filled else None
    numbered = matches(sample, r".*\d.*").mean() > 0.9
    if mostly_different or (_named_as_identifier(name, count, rows) and (numbered or count >= _MANY)):
        return "identifier"
    if count < _MANY or (column.values == GAP).mean() > 0.1:
        return None
    serial = numbered and len(distinct(substitute(sample, r"\d+", "0"))[0]) == 1 and matches(sample, r"\D.*").all()
    return "identifier" if (serial and rows <= 50 * count) or _fixes_class(column.values, count, y) else None


def _named_as_identifier(name: str, count: int, rows: int) -> bool:
    """A name like "region_id" over a few values is a category's code."""
    return (count >= _FEW_PEOPLE and _is(_PERSON, name)) or (count >= min(_MANY, rows) and _is(_IDENTIFIER, name))


def _fixes_class(codes: Array, count: int, y: Array) -> bool:
    """Whether many values each keep to one class, as people's names do when a person has several rows."""
    sizes = np.bincount(y)
    known = codes != GAP
    class_of = np.empty(count, y.dtype)
    class_of[codes[known]] = y[known]
    mixed_by_chance = (known.sum() - count) * (1 - sizes.max() / len(y))
    return count >= 4 * len(sizes) and mixed_by_chance >= 10 and bool((class_of[codes[known]] == y[known]).all())


def _is(pattern: re.Pattern[str], name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
    return pattern.fullmatch(words.lower().strip()) is not None
