"""Groups: rows that must stay in one fold."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from foldwise.arrays import Array, scipy_sparse
from foldwise.data.columns.infer import as_category
from foldwise.data.columns.rule import category_keys
from foldwise.data.features import GAP
from foldwise.data.finding import Finding
from foldwise.data.reading.cells import all_differ, as_strings, distinct, extract, filled, is_text, strings, trim
from foldwise.data.reading.table import Cells
from foldwise.errors import InputError

LARGEST_SHARE = 0.15  # more equal values than this are a default, not one thing; nor would they fit a fold
FEWEST_GROUPS = 5  # one group a fold
_STEM_AND_COUNTER = r"(?P<stem>[\s\S]*[^-_. /#])[-_. /#]+[A-Za-z]*(?P<counter>\d{1,4})(?:\.[A-Za-z]\w{1,3})?"


@dataclass(frozen=True)
class Grouping:
    groups: Array  # (rows,) numbers from 0
    column: str | None = None
    pattern: str | None = None
    findings: tuple[Finding, ...] = ()
    names: Cells = None  # of the groups, in the form in which two spellings are equal
    levels: Array = field(default_factory=lambda: np.empty(0, np.intp))  # (rows,) positions in `names`, or GAP

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


def group_by(cells: Cells, column: str | None, pattern: str | None = None) -> Grouping:
    """Group rows by a column, or by the part of it that `pattern` finds. A blank cell is a group of one."""
    coded = as_category(cells if pattern is None else _stems(cells, column, pattern))
    names = category_keys(coded.levels, coded.rule.keep_case)
    return Grouping(apart(coded.values, coded.values == GAP), column, pattern, names=names, levels=coded.values)


def automatic_grouping(name: str, cells: Cells, codes: Array, y: Array) -> Grouping | None:
    """The groups that an identifier implies, if folds can be made of them. `codes` is its typed column."""
    if is_text(cells) and _has_counter(cells):
        grouping = group_by(cells, name, rf"^{_STEM_AND_COUNTER}$|^[\s\S]*$")
        if _usable(grouping.groups, y):
            return grouping
    if all_differ(codes):
        return None
    grouping = group_by(cells, name)  # from the text, since a float cannot hold a long number
    if grouping.count > 10 * FEWEST_GROUPS:
        grouping = _without_placeholders(grouping)
    return grouping if _usable(grouping.groups, y) else None


def _without_placeholders(grouping: Grouping) -> Grouping:
    """A value such as "unknown" in a great many rows is as good as a blank."""
    levels, named = grouping.levels, grouping.levels != GAP
    real = np.bincount(levels[named], minlength=len(grouping.names)) <= LARGEST_SHARE * len(levels)
    levels = np.where(named & real[levels], real.cumsum()[levels] - 1, GAP)
    return replace(grouping, groups=apart(levels, levels == GAP), names=grouping.names.filter(real), levels=levels)


def apart(groups: Array, alone: Array) -> Array:
    """Groups numbered from 0, with each row that is `alone` in one of its own."""
    return pd.factorize(np.where(alone, -1 - np.arange(len(groups)), groups))[0]


def merge(first: Array, second: Array) -> Array:
    """The finest grouping that keeps the groups of both whole."""
    offset = first.max() + 1
    return pd.factorize(linked(np.array([first, second + offset]), offset + second.max() + 1)[first])[0]


def linked(pairs: Array, count: int) -> Array:
    """A number for each of `count` things, shared by those that a chain of `pairs`, (2, pairs), joins."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and most tables never get here

    links = scipy_sparse().coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def matches_all(cells: Cells, pattern: str) -> bool:
    return all(map(_compile(pattern).search, filter(None, _spellings(cells)[0])))


def _stems(cells: Cells, column: str | None, pattern: str) -> Cells:
    spellings, index = _spellings(cells)
    regex, stems = _compile(pattern), []
    for text in spellings:
        match = regex.search(text)
        if text and match is None:
            raise InputError(f'--group-pattern {pattern} does not match "{text}" in column "{column}". Widen it.')
        stems.append(next(filter(None, match.groups()), match[0]) if match else "")
    return strings(stems).take(index)


def _spellings(cells: Cells) -> tuple[list[str], Array]:
    spellings, index = distinct(cells)
    return trim(spellings).to_pylist(), index


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(f"--group-pattern {pattern} is not a regular expression: {error}.") from None


def _has_counter(cells: Cells) -> bool:
    """Whether cells are stems that recur with a counter that starts afresh: S01_1, S01_2, S02_1."""
    for text in (cells[:200], cells):  # most identifiers are turned away by their first rows
        parts = extract(trim(as_strings(text)), _STEM_AND_COUNTER)
        found = filled(parts["stem"])
        if found.mean() < 0.9:
            return False
    stems = distinct(parts["stem"].filter(found))[1]
    counters = pd.Series(parts["counter"].filter(found).cast("int64").to_numpy()).groupby(stems)
    # A serial number after a prefix runs far past the count of rows that share the prefix.
    restarts = (counters.max() <= 3 * counters.size() + 2).mean() >= 0.8
    return bool(restarts) and counters.ngroups <= 0.9 * len(stems)


def _usable(groups: Array, y: Array) -> bool:
    """Whether some rows share a group, there are groups for every fold, and they are not just the classes."""
    count = groups.max() + 1
    if not FEWEST_GROUPS <= count < len(y):
        return False
    groups_of_class = np.bincount(pd.unique(y.astype(np.int64) * count + groups) // count)
    return bool((groups_of_class > 1).mean() > 0.5)
