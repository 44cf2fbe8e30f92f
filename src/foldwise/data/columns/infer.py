"""Decide what each column holds: numbers, dates, categories or text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.columns.dates import (
    are_digit_dates,
    find_latest_year,
    latest_year_near,
    may_start_with_year,
    order_evidence,
)
from foldwise.data.columns.numerals import common_unit, decimal_evidence, find_notation, looks_like_thousands
from foldwise.data.columns.rule import NUMBER, Rule, case_matters, category_keys
from foldwise.data.columns.text import affords_letters, is_prose
from foldwise.data.features import GAP
from foldwise.data.options import Reading
from foldwise.data.reading.cells import (
    GAP_WORDS,
    GAPS,
    LONG,
    all_differ,
    among,
    distinct,
    fingerprints,
    is_text,
    matches,
    pick,
    pieces,
    tidy,
)
from foldwise.data.reading.table import Cells, Table
from foldwise.errors import InputError

_PROBE = 300  # cells that are tried before a whole column is parsed
_EVIDENCE = 20_000  # cells that are searched for the decimal mark and the date order


@dataclass(frozen=True)
class Column:
    """A typed column. Categories are sorted late, since an identifier's million levels never need it."""

    rule: Rule
    values: Array
    levels: Cells = None  # what `values` number, in order of appearance

    def settled(self) -> Column:
        if self.rule.kind != "category" or self.levels is None:
            return self
        order = pc.sort_indices(category_keys(self.levels, self.rule.keep_case)).to_numpy()
        ranks = np.append(np.argsort(order), GAP).astype(np.int32)
        return Column(replace(self.rule, levels=tuple(self.levels.take(order).to_pylist())), ranks.take(self.values))


@dataclass(frozen=True)
class Conventions:
    """The decimal mark and date order of a table, for columns whose own cells leave them open."""

    table: Table
    reading: Reading

    @cached_property
    def _sample(self) -> Cells:
        each = max(5, _EVIDENCE // len(self.table.names))
        heads = [piece for cells in self.table.columns if is_text(cells) for piece in pieces(cells[:each])]
        return tidy(pa.concat_arrays(heads)[:_EVIDENCE]) if heads else pa.array([], pa.string())

    @cached_property
    def marks_shown(self) -> set[str]:
        return decimal_evidence(self._sample)[0]

    @cached_property
    def orders_shown(self) -> set[str]:
        return order_evidence(self._sample)[0]

    @property
    def decimal(self) -> str | None:
        usual = "point" if self.table.reading.get("separator") == "comma" else None
        return self.reading.decimal or _only(self.marks_shown) or usual

    @property
    def date_order(self) -> str | None:
        return self.reading.date_order or _only(self.orders_shown)

    def number_rule(self, name: str, text: Cells, trial: Rule) -> Rule:
        required, open_cells = decimal_evidence(text[:_EVIDENCE], trial.unit, trial.notation)
        decimal = self.reading.decimal or _only(required) or self.decimal
        doubtful = open_cells.filter(pc.match_substring(open_cells, ","))  # 1.234 alone is not in doubt
        if decimal is None and len(doubtful):
            raise _unclear_decimal(name, doubtful)
        if not self.reading.decimal and len(open_cells) and looks_like_thousands(text, decimal or "point"):
            raise _unclear_decimal(name, open_cells)
        return replace(trial, decimal=decimal or "point")

    def date_rule(self, name: str, text: Cells) -> Rule:
        required, open_cells = order_evidence(text[:_EVIDENCE])
        order = self.reading.date_order or (_only(required) if required else self.date_order)
        if order is None and len(open_cells):
            raise _unclear_order(name, open_cells)
        if not self.reading.date_order and may_start_with_year(text[:_EVIDENCE], order or "dmy"):
            raise _unclear_order(name, text)
        order = order or "dmy"
        return Rule("date", date_order=order, latest_year=find_latest_year(_spread(text, _EVIDENCE), order))


def infer(name: str, conventions: Conventions, kind: str | None = None) -> Column:
    """`kind` is "category" or "text" where the user has said so. Text is numbered as a category is."""
    cells = conventions.table[name]
    if kind is None and name not in conventions.table.categories:
        column = _by_content(name, conventions)
        if column.levels is not None and is_prose(column.levels, int(np.count_nonzero(column.values != GAP))):
            kind = "text"
    else:
        column = as_category(cells, keep_case=conventions.reading.keep_case)
    return replace(column, rule=Rule("text", letters=affords_letters(cells))) if kind == "text" else column


def _by_content(name: str, conventions: Conventions) -> Column:
    cells = conventions.table[name]
    for rule in (NUMBER, Rule("date")):
        values = rule.code_plain(cells)
        if values is not None and not (rule is NUMBER and is_text(cells) and _in_doubt(values, conventions)):
            return _plain_column(rule, values)
    if is_text(cells) and (names := _as_names(cells, conventions.reading.keep_case)):
        return names
    spellings, index = distinct(cells)
    text = tidy(spellings)
    counts = np.bincount(index, minlength=len(text))
    measured = _measure(name, text, index, counts, conventions)
    return measured or _categorise(text, index, counts, conventions.reading.keep_case)


def _plain_column(rule: Rule, values: Array) -> Column:
    if rule is NUMBER and are_digit_dates(values):
        rule = Rule("date")
        values = rule.code(values)
    if rule.kind == "date":
        rule = replace(rule, latest_year=latest_year_near(values))
    return Column(rule, values)


def _spread(text: Cells, count: int) -> Cells:
    """About `count` cells, from the whole length of a column."""
    return text.take(np.arange(0, len(text), max(1, len(text) // count)))


def as_category(cells: Cells, *, keep_case: bool = False) -> Column:
    spellings, index = distinct(cells)
    return _categorise(tidy(spellings), index, np.bincount(index), keep_case)


def adapt(name: str, rule: Rule, conventions: Conventions) -> Rule:
    """Training's rule for a new file, unless the options overrule it. Refuses a file that contradicts it."""
    cells, reading = conventions.table[name], conventions.reading
    if not rule.is_measured or not is_text(cells):
        return rule
    if rule.kind == "number" and reading.decimal:
        return replace(rule, decimal=reading.decimal)
    if rule.kind == "date" and reading.date_order:
        return replace(rule, date_order=reading.date_order)
    head = cells[:_EVIDENCE]
    if rule.code_plain(head) is not None and (rule.kind == "date" or "comma" not in conventions.marks_shown):
        return rule
    if rule.kind == "number":
        required, open_cells = decimal_evidence(tidy(head), rule.unit, rule.notation)
        if len(open_cells) and _only(required or conventions.marks_shown) not in (None, rule.decimal):
            raise _unclear_decimal(name, open_cells)
    elif rule.date_order != "ymd":  # which no cell can contradict
        required, open_cells = order_evidence(tidy(head))
        if len(open_cells) and _only(required or conventions.orders_shown) not in (None, rule.date_order):
            raise _unclear_order(name, open_cells)
    return rule


def _in_doubt(numbers: Array, conventions: Conventions) -> bool:
    """Whether the points in text that reads as plain numbers might set off thousands."""
    if conventions.decimal == "comma":
        return True
    head = abs(numbers[: _PROBE * 10])
    floors = np.floor(head)
    if not 100 <= head[head == floors].max(initial=0) < 1000:
        return False
    fractional = head[head > floors]
    # Thousandths that all end in zero are ordinary decimals, and the usual case must stay on the quick path.
    thousandths = np.round(fractional % 1 * 1000, 6)
    return bool((thousandths % 10).any() and not (thousandths % 1).any() and fractional.min() > 1)


def _as_names(cells: Cells, keep_case: bool) -> Column | None:
    """The quick way for words that all differ, as an identifier's do: each is a level, with no hash table."""
    if len(cells) < LONG:
        return None
    probe = tidy(pick(cells, np.arange(0, len(cells), len(cells) // _PROBE)))
    if not all_differ(fingerprints(probe)) or any(_plausible_rules(probe, probe)):
        return None
    text = tidy(cells)
    if among(text, GAP_WORDS).any() or not all_differ(fingerprints(category_keys(text, keep_case))):
        return None
    return Column(Rule("category", keep_case=keep_case), np.arange(len(text), dtype=np.int32), text)


def _measure(name: str, text: Cells, index: Array, counts: Array, conventions: Conventions) -> Column | None:
    """The column as numbers or dates, if all but a few stray cells are such."""
    present = ~among(text, GAP_WORDS)
    if not present.any():
        return None
    rows = index if present.all() else index[present[index]]
    for trial in _plausible_rules(text.take(rows[:: max(1, len(rows) // _PROBE)]), _spread(text, _EVIDENCE)):
        values = trial.parse(text)
        read = ~np.isnan(values)
        if _few_strays(counts[read], counts[present & ~read]):
            dated = trial.kind == "date"
            rule = conventions.date_rule(name, text) if dated else conventions.number_rule(name, text, trial)
            return Column(rule, (values if rule == trial else rule.parse(text))[index])
    return None


def _plausible_rules(probe: Cells, spellings: Cells) -> Iterator[Rule]:
    """The rules for numbers and for dates, if they read half of `probe`. A rare 1.2M shows only in `spellings`."""
    if matches(probe, r".*\d.*").mean() >= 0.5:
        unit = common_unit(probe)
        notation = find_notation(spellings, unit)
        number = Rule(unit=unit) if notation == "plain" else Rule(notation=notation)
        trials = (number, Rule("date"))
        yield from (trial for trial in trials if np.isnan(trial.parse(probe)).mean() <= 0.5)


def _few_strays(read: Array, strays: Array) -> bool:
    """Judge by how often each readable spelling occurs, and each other one."""
    share = strays.sum() / (strays.sum() + read.sum())
    if len(read) > 20:  # as categories, so many values would lose more than the strays do as gaps
        return share <= 0.2
    recurring = strays.max(initial=0) >= max(3, 0.02 * read.sum())  # a level, like the 3+ of 0, 1, 2, 3+
    return not recurring and (share <= 0.05 or (strays.sum() <= 3 and share <= 0.25))


def _categorise(text: Cells, index: Array, counts: Array, keep_case: bool) -> Column:
    present = np.flatnonzero(~among(text, GAPS))
    present = present[np.argsort(-counts[present], kind="stable")]  # the commonest spelling names its level
    spellings = text.take(present)
    keep_case = keep_case or case_matters(spellings)
    _, level = distinct(category_keys(spellings, keep_case))
    codes = np.full(len(text), GAP, np.int32)
    codes[present] = level
    firsts = np.diff(np.maximum.accumulate(level), prepend=-1) > 0
    return Column(Rule("category", keep_case=keep_case), codes[index], spellings.filter(firsts))


def _only(options: set[str]) -> str | None:
    return next(iter(options)) if len(options) == 1 else None


class Unclear(InputError):
    """A column reads in two ways, and only the user can tell which is meant."""


def _unclear_decimal(name: str, cells: Cells) -> Unclear:
    return Unclear(
        f'Column "{name}" holds {cells[0]}, where the mark may set off decimals or thousands. '
        "Name the decimal mark with --decimal point or --decimal comma."
    )


def _unclear_order(name: str, cells: Cells) -> Unclear:
    return Unclear(
        f'Column "{name}" holds {cells[0]}, where the order of day, month and year is open. '
        "Give it with --date-order dmy, mdy or ymd."
    )
