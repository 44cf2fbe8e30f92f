"""The rule that codes a column's cells. It is fixed at training, and reads each cell on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.columns.dates import POSIX_LATEST_YEAR, as_days, iso_dates, parse_dates
from foldwise.data.columns.numerals import parse_numbers
from foldwise.data.features import GAP, UNSEEN
from foldwise.data.finding import Finding
from foldwise.data.reading.cells import (
    GAP_WORDS,
    GAPS,
    among,
    as_strings,
    cast,
    distinct,
    filled,
    is_text,
    lower,
    matches,
    pick,
    strings,
    tidy,
)
from foldwise.data.reading.containers import as_pandas_text
from foldwise.data.reading.table import Cells
from foldwise.wording import counted, listed

_EXAMPLES = 3  # of stray cells, in a finding


@dataclass(frozen=True)
class Rule:
    kind: str = "number"  # or "date", "category" or "text"
    decimal: str = "point"
    unit: str = ""
    date_order: str = "dmy"
    levels: tuple[str, ...] = ()  # each category in its commonest spelling, sorted
    keep_case: bool = False
    notation: str = "plain"  # or "amount" or "duration"
    latest_year: int = POSIX_LATEST_YEAR  # that two digits can stand for
    letters: bool = True  # whether text is read as runs of letters too, and not only as words

    @property
    def is_measured(self) -> bool:
        return self.kind in ("number", "date")

    def code(self, cells: Cells) -> Array:
        """Numbers and days as float64, categories as int32."""
        if (values := self.code_plain(cells)) is not None:
            return values
        text, index = distinct(cells)
        return self.parse(tidy(text))[index]

    def code_plain(self, cells: Cells) -> Array | None:
        """The quick way, for cells that need no interpreting."""
        if self.kind == "number" and not is_text(cells):
            return cells.astype(np.float64, copy=False) if cells.dtype.kind != "M" else None
        if self.kind == "number" and self.decimal == "point":
            return cast(cells, pa.float64())
        if self.kind == "date" and is_text(cells):
            return iso_dates(cells)
        return as_days(cells) if self.kind == "date" and cells.dtype.kind == "M" else None

    def parse(self, text: Cells) -> Array:
        if self.kind == "number":
            return parse_numbers(_truth_as_digits(text), self.decimal, self.unit, self.notation)
        if self.kind == "date":
            return parse_dates(text, self.date_order, self.latest_year)
        return self._find_levels(text)

    def _find_levels(self, text: Cells) -> Array:
        """By spelling, or failing that by value: 1, 1.0, 01 and True are one level unless training held several."""
        known, wanted = (category_keys(each, self.keep_case) for each in (strings(self.levels), text))
        codes = pc.index_in(wanted, known).fill_null(UNSEEN).to_numpy().astype(np.int32)
        codes[among(text, GAPS)] = GAP
        if (unseen := codes == UNSEEN).any():
            by_value = pc.index_in(_values(wanted.filter(unseen)), _values(known), skip_nulls=True)
            codes[unseen] = by_value.fill_null(UNSEEN).to_numpy()
        return codes

    def spell(self, values: Array, cells: Cells) -> Any:
        """A category's codes as a pandas column. `cells` are needed only for the unseen ones."""
        text = strings(self.levels).take(pa.array(values, mask=values < 0))
        if (unseen := values == UNSEEN).any():
            text = pc.if_else(unseen, tidy(as_strings(cells)), text)
        return as_pandas_text(text)


NUMBER = Rule()


def category_keys(text: Cells, keep_case: bool) -> Cells:
    """Tidy text in the form in which two spellings of one category are equal."""
    return pc.ascii_rtrim(text if keep_case else lower(text), ".")


def _truth_as_digits(text: Cells) -> Cells:
    for word, digit in (("true", "1"), ("false", "0")):
        if (found := among(text, [word])).any():
            text = pc.if_else(found, digit, text)
    return text


def _values(text: Cells) -> Cells:
    """The plain numbers that cells spell, and null for other cells and for numbers too long to be exact."""
    text = _truth_as_digits(text)
    plain = matches(text, r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]\d\d?)?")
    numbers = pc.if_else(plain, text, "0").cast(pa.float64()).to_numpy()
    return pa.array(numbers, mask=~plain | (np.abs(numbers) >= 2**53))


def case_matters(text: Cells) -> bool:
    """Whether different spellings are codes in which case is the point: an alphabet, or AA, Aa and aa."""
    if not len(text) or pc.max(pc.utf8_length(text)).as_py() > 2:
        return False
    spellings, folded = (len(pc.unique(each)) for each in (text, pc.utf8_lower(text)))
    return spellings - folded >= 5 or folded == 1 < spellings


@dataclass(frozen=True)
class Strays:
    """The cells of a number or date column that could not be read and are no mark for a gap."""

    kind: str
    count: int
    examples: tuple[str, ...]

    def __add__(self, later: Strays) -> Strays:
        examples = tuple(dict.fromkeys(self.examples + later.examples))
        return Strays(self.kind, self.count + later.count, examples[:_EXAMPLES])

    def finding(self, name: str) -> Finding:
        message = (
            f'Column "{name}" holds {self.kind}s, except for {counted(self.count, "cell")} read as missing: '
            f"{listed(self.examples)}."
        )
        return Finding("stray-cells", (name,), message, "Correct the cells, or name such marks with --gaps.")


def find_strays(rule: Rule, cells: Cells, values: Array) -> Strays | None:
    if not rule.is_measured or not (gaps := np.isnan(values)).any():
        return None
    cells = as_strings(cells)
    text = tidy(pick(cells, np.flatnonzero(gaps & filled(cells))))
    if not len(strays := text.filter(~among(text, GAP_WORDS))):
        return None
    return Strays(rule.kind, len(strays), tuple(pc.unique(strays)[:_EXAMPLES].to_pylist()))


def stray_cells(name: str, rule: Rule, cells: Cells, values: Array) -> Finding | None:
    strays = find_strays(rule, cells, values)
    return strays.finding(name) if strays else None


def unseen_cells(name: str, count: int, rows: int) -> Finding:
    message = f'"{name}" holds a category that training lacked in {count:,} of {rows:,} rows.'
    return Finding(
        "unseen-category", (name,), message, "They count as none of the known categories. Check their spelling."
    )
