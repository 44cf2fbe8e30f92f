"""Numbers as people write them: 1,234.5 and 1.234,5, $5, 12%, (3), 3- and 70 kg."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.reading.cells import extract, flags, matches, substitute
from foldwise.data.reading.table import Cells

_MARKS = {"point": ".", "comma": ","}
_OTHER = {"point": "comma", "comma": "point"}
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_CURRENCY = r" ?(?:(?:US|[ACR])?\p{Sc}|円|\b(?:USD|EUR|GBP|JPY|CHF)\b) ?"
_LETTER = r"(?:[A-Za-z]|[^[:ascii:]])"  # far quicker to compile than \pL
_UNIT_SHARE = 0.9  # a suffix on fewer cells, as in "5k" among "500", changes the value and is no unit


def parse_numbers(text: Cells, decimal: str, unit: str = "") -> Array:
    """Tidy text as numbers, NaN where it is none. `decimal` decides only the cells that read both ways."""
    mark = _MARKS[decimal]
    simple = matches(text, rf"-?\d+(?:[{mark}]\d+)?{_EXPONENT}")
    numbers = np.empty(len(text))
    numbers[simple] = _floats(text.filter(simple), mark)
    if not simple.all():
        rest = _undress(text.filter(~simple), unit)
        first, second = _read(rest, decimal), _read(rest, _OTHER[decimal])
        numbers[~simple] = np.where(np.isnan(first), second, first)
    return numbers


def decimal_evidence(text: Cells, unit: str = "") -> tuple[set[str], Cells]:
    """The decimal marks that some cell requires, and the cells, like 1,234, whose value depends on it."""
    text = text.filter(flags(pc.match_substring_regex(text, "[.,]")))
    bare = _undress(text, unit)
    point, comma = (matches(bare, _pattern(decimal)) for decimal in _MARKS)
    required = {"point": point & ~comma, "comma": comma & ~point}
    return {decimal for decimal, cells in required.items() if cells.any()}, text.filter(point & comma)


def looks_like_thousands(text: Cells, decimal: str) -> bool:
    """Whether cells such as 850 and 1.065 are more likely whole numbers than `decimal` makes them."""
    mark = f"[{_MARKS[decimal]}]"
    grouped = matches(text, rf"-?[1-9]\d{{0,2}}{mark}\d{{3}}")
    contrary = matches(text, rf".*{mark}\d.*|-?\d{{4,}}") & ~grouped
    several = grouped.sum() > 1  # one such value may be a mean that filled the gaps
    return bool(several and not contrary.any() and matches(text, r"-?\d{3}").any())


def common_unit(text: Cells) -> str:
    """The unit that follows nearly every number, if one does."""
    units = extract(text, rf"[^A-Za-z]*\d\)?-? ?(?P<unit>{_LETTER}(?:{_LETTER}|[/. ])*[23]?)")["unit"].to_pylist()
    unit = max(sorted(set(units)), key=units.count, default="")
    return unit if units.count(unit) >= _UNIT_SHARE * len(units) else ""


def _undress(text: Cells, unit: str) -> Cells:
    """Remove units, currency and a spreadsheet's quoting, and put the minus sign in front."""
    if unit:
        text = substitute(text, rf" ?\Q{unit}\E$", "")
    text = substitute(text, "[\N{MINUS SIGN}\N{EN DASH}▲△]", "-")
    text = substitute(text, rf'^\'|^="|"$| ?%$|{_CURRENCY}', "")
    return substitute(text, r"^\((.+)\)$|^([^-]+)-$", r"-\1\2")


def _thousands(decimal: str) -> str:
    return f"[{_MARKS[_OTHER[decimal]]} '\N{RIGHT SINGLE QUOTATION MARK}]"


def _pattern(decimal: str) -> str:
    mark, between = _MARKS[decimal], _thousands(decimal)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{between}\d{{2,3}})*{between}\d{{3}})"  # India groups by two
    return rf"[-+]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}|(?i:inf|infinity))"


def _read(text: Cells, decimal: str) -> Array:
    valid = matches(text, _pattern(decimal))
    numbers = np.full(len(text), np.nan)
    numbers[valid] = _floats(substitute(text.filter(valid), _thousands(decimal), ""), _MARKS[decimal])
    return numbers


def _floats(text: Cells, mark: str) -> Array:
    return pc.replace_substring(text, mark, ".").cast(pa.float64()).to_numpy()
