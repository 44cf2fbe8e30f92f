"""The rule that codes a column's cells. It is fixed at training, and reads each cell on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.columns.dates import as_days, as_moments, iso_dates, parse_dates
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
    pick,
    strings,
    tidy,
)
from foldwise.data.reading.table import Cells
from foldwise.stored import stored
from foldwise.wording import counted, listed


@stored("column-rule")
@dataclass(frozen=True)
class Rule:
    kind: str = "number"  # or "date" or "category"
    decimal: str = "point"
    unit: str = ""
    date_order: str = "dmy"
    levels: tuple[str, ...] = ()  # each category in its commonest spelling, sorted
    keep_case: bool = False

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
            return parse_numbers(text, self.decimal, self.unit)
        if self.kind == "date":
            return parse_dates(text, self.date_order)
        known = category_keys(strings(self.levels), self.keep_case)
        codes = pc.index_in(category_keys(text, self.keep_case), known).fill_null(UNSEEN).to_numpy()
        return np.where(among(text, GAPS), GAP, codes).astype(np.int32)

    def typed(self, values: Array, cells: Cells) -> Any:
        """Coded `values` as a pandas column. `cells` are needed only to spell unseen categories."""
        if self.kind != "category":
            return as_moments(values) if self.kind == "date" else values
        text = strings(self.levels).take(pa.array(values, mask=values < 0))
        if (unseen := values == UNSEEN).any():
            text = pc.if_else(unseen, tidy(as_strings(cells)), text)
        return pd.array(text, dtype="str")


NUMBER = Rule()


def category_keys(text: Cells, keep_case: bool) -> Cells:
    """Tidy text in the form in which two spellings of one category are equal."""
    return pc.ascii_rtrim(text if keep_case else lower(text), ".")


def case_matters(text: Cells) -> bool:
    """Whether different spellings are codes in which case is the point: an alphabet, or AA, Aa and aa."""
    if not len(text) or pc.max(pc.utf8_length(text)).as_py() > 2:
        return False
    spellings, folded = (len(pc.unique(each)) for each in (text, pc.utf8_lower(text)))
    return spellings - folded >= 5 or folded == 1 < spellings


def stray_cells(name: str, rule: Rule, cells: Cells, values: Array) -> Finding | None:
    """Name the cells of a number or date column that could not be read and are no mark for a gap."""
    if rule.kind == "category" or not (gaps := np.isnan(values)).any():
        return None
    cells = as_strings(cells)
    text = tidy(pick(cells, np.flatnonzero(gaps & filled(cells))))
    if not len(strays := text.filter(~among(text, GAP_WORDS))):
        return None
    message = (
        f'Column "{name}" holds {rule.kind}s, except for {counted(len(strays), "cell")} read as missing: '
        f"{listed(pc.unique(strays)[:3].to_pylist())}."
    )
    return Finding("stray-cells", (name,), message, "Correct the cells, or name such marks with --gaps.")
