"""Numbers as people write them: 1,234.5 and 1.234,5, $5, 12%, (3), 3-, 70 kg, Rs. 500 and $1.2M."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.columns.durations import may_be_durations, parse_durations
from foldwise.data.reading.cells import extract, flags, matches, substitute
from foldwise.data.reading.table import Cells

_MARKS = {"point": ".", "comma": ","}
_OTHER = {"point": "comma", "comma": "point"}
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_CURRENCY = r" ?(?:(?:US|[ACR])?\p{Sc}|円|\b(?:USD|EUR|GBP|JPY|CHF)\b) ?"
_LETTER = r"(?:[A-Za-z]|[^[:ascii:]])"  # far quicker to compile than \pL
_NEARLY_ALL = 0.9

# Where these currencies are written in front, a comma before three digits sets off thousands.
_POINT_CURRENCY = r"[-(]?(?:Rs\.?|INR|[₹£¥]) ?-?\d+,\d{3}.*"
# An amount may name its currency in letters, and its size by a suffix.
_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CHF|AED|ARS|AUD|BDT|BRL|CAD|CLP|CNY|COP|CZK|DKK|EGP|HKD|HUF|IDR|ILS|INR|KES|KRW|LKR|MXN|MYR|"
    "NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|VND|ZAR"
)
_CURRENCY_WORDS = "Rs|Rp|RM|[Kk]r|S?Fr|Ksh|KSh|Tk|zł|Kč|Ft|lei|元"
# A zero straight after the letters makes a code, such as CAD001.
_NAMED_BEFORE = rf"^([-(]?)(?:[A-Z]{{1,3}}\p{{Sc}} ?|(?:{_CURRENCY_CODES}|{_CURRENCY_WORDS})\.? ?)(-?(?:[1-9]|0\b))"
_NAMED_AFTER = rf" ?(?:{_CURRENCY_CODES}|{_CURRENCY_WORDS})\.?$"
_SIZES = {
    1e3: "[Kk]|(?i:thousand)|千",
    1e4: "万",
    1e5: "(?i:lakhs?|lacs?)",
    1e6: "[Mm]|MM|(?i:mn|mil|mio|million)|百万",
    1e7: "(?i:cr|crores?)",
    1e8: "億",
    1e9: "[Bb]|(?i:bn|billion)",
    1e12: "T|(?i:tn|trillion)|兆",
}


def parse_numbers(text: Cells, decimal: str, unit: str = "", notation: str = "plain") -> Array:
    """Tidy text as numbers, NaN where it is none. `decimal` decides only the cells that read both ways.

    `notation` is "plain", "amount" or "duration", as `find_notation` gives it.
    """
    if notation == "duration":
        return parse_durations(text)
    if notation == "amount":
        digits, sizes = _split_amounts(text)
        return parse_numbers(digits, decimal) * sizes
    mark = _MARKS[decimal]
    simple = matches(text, rf"-?\d+(?:[{mark}]\d+)?{_EXPONENT}")
    numbers = np.empty(len(text))
    numbers[simple] = _floats(text.filter(simple), mark)
    if not simple.all():
        rest = _undress(text.filter(~simple), unit)
        first, second = _read(rest, decimal), _read(rest, _OTHER[decimal])
        numbers[~simple] = np.where(np.isnan(first), second, first)
    return numbers


def find_notation(text: Cells, unit: str) -> str:
    """How a column's different spellings are written: "plain" with `unit`, unless another notation reads more."""
    text = text.filter(matches(text, r".*\d.*"))

    def unread(notation: str) -> int:
        return int(np.isnan(parse_numbers(text, "point", unit, notation)).sum())

    if not (plain := unread("plain")):
        return "plain"
    # Nearly all must be explained: the M of 25M beside 31F is no million.
    tolerated = (1 - _NEARLY_ALL) * plain
    if _may_be_amounts(text) and unread("amount") <= tolerated:
        return "amount"
    if may_be_durations(text) and unread("duration") <= tolerated:
        return "duration"
    return "plain"


def decimal_evidence(text: Cells, unit: str = "", notation: str = "plain") -> tuple[set[str], Cells]:
    """The decimal marks that some cell requires, and the cells, like 1,234, whose value depends on it."""
    text = text.filter(flags(pc.match_substring_regex(text, "[.,]")))
    bare = _undress(_split_amounts(text)[0] if notation == "amount" else text, unit)
    point, comma = (matches(bare, _pattern(decimal)) for decimal in _MARKS)
    comma = comma & ~(point & matches(text, _POINT_CURRENCY))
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
    """The unit that follows nearly every number, if one does. A suffix on fewer, as in 5k among 500, is no unit."""
    units = extract(text, rf"[^A-Za-z]*\d\)?-? ?(?P<unit>{_LETTER}(?:{_LETTER}|[/. ])*[23]?)")["unit"].to_pylist()
    unit = max(sorted(set(units)), key=units.count, default="")
    return unit if units.count(unit) >= _NEARLY_ALL * len(units) else ""


def _may_be_amounts(text: Cells) -> bool:
    """False where the only suffixes are such as those of 12B and 5 m, which mostly mean something else."""
    plain = ~np.isnan(parse_numbers(text, "point"))
    return not (plain | matches(text, r"[-\d.,]+ ?[mBbT]")).all()


def _split_amounts(text: Cells) -> tuple[Cells, Array]:
    """Each cell without its currency and suffix, and what the suffix multiplies it by."""
    text = substitute(substitute(text, _NAMED_BEFORE, r"\1\2"), _NAMED_AFTER, "")
    text = substitute(text, _CURRENCY, "")
    sizes = np.ones(len(text))
    for size, suffixes in _SIZES.items():
        sizes[matches(text, rf".*\d ?(?:{suffixes})\.?\)?")] = size
    return substitute(text, rf"(\d) ?(?:{'|'.join(_SIZES.values())})\.?(\)?)$", r"\1\2"), sizes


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
