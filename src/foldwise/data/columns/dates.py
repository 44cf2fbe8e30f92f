"""Dates and times in their common spellings, as days since 1970 in UTC."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.reading.cells import among, cast, extract, filled, matches, strings, substitute
from foldwise.data.reading.table import Cells

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE = (
    rf"(?P<a>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/ 年]|\. ?)"
    rf"(?P<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/月]|[.,]? |\.)(?P<c>\d{{4}}|\d\d?)日?"
)
_TIME = (
    r"(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_PATTERN = rf"(?:{_WEEKDAY}{_DATE})?(?:(?:^|t|,? ){_TIME})?"
_SERIAL = r"[2-6]\d{4}(?:\.\d+)?"  # how a spreadsheet shows 1954 to 2091 when a cell loses its date format
_SERIAL_OF_1970 = 25_569
_CENTURY_TURNS = 69  # POSIX's rule for two-digit years
_MICROSECONDS = 86_400e6  # in a day


def as_days(moments: Array) -> Array:
    days = moments.astype("datetime64[us]", copy=False).view(np.int64) / _MICROSECONDS
    days[np.isnat(moments)] = np.nan
    return days


def as_moments(days: Array) -> Array:
    return (np.round(days * _MICROSECONDS, -3)).astype("datetime64[us]")


def iso_dates(text: Cells) -> Array | None:
    """The quick way, for a column of ISO 8601 dates without a zone."""
    moments = cast(text, pa.timestamp("us"))
    return None if moments is None else as_days(moments)


def parse_dates(text: Cells, order: str) -> Array:
    """Tidy text as days, NaN where it is no date. `order` decides only the cells that read both ways."""
    parts = _parts(text)
    first, second = _days(parts, order), _days(parts, "mdy" if order == "dmy" else "dmy")
    days = np.where(np.isnan(first), second, first)
    days[filled(parts["hour"]) & ~filled(parts["a"])] = 0  # a time of day alone
    days = (days * _MICROSECONDS + np.round(_seconds(parts) * 1e6)) / _MICROSECONDS
    serial = matches(text, _SERIAL)
    days[serial] = _number(text.filter(serial)) - _SERIAL_OF_1970
    return days


def order_evidence(text: Cells) -> tuple[set[str], Cells]:
    """The orders that some cell requires, and the cells, like 01/02/2024, whose value depends on it."""
    parts = _parts(text)
    dmy, mdy = _days(parts, "dmy"), _days(parts, "mdy")
    required = {"dmy": np.isnan(mdy) & ~np.isnan(dmy), "mdy": np.isnan(dmy) & ~np.isnan(mdy)}
    return {order for order, cells in required.items() if cells.any()}, text.filter(abs(dmy - mdy) > 0)


def may_start_with_year(text: Cells, order: str) -> bool:
    """Whether dates like 24/01/31 would lie much closer together with the year first than in `order`."""
    parts = _parts(text)
    year_first, other = _days(parts, "ymd"), _days(parts, order)
    read = ~np.isnan(other)
    return bool(read.any() and 3 * np.ptp(year_first[read]) < np.ptp(other[read]))


def _parts(text: Cells) -> dict[str, Cells]:
    text = pc.ascii_lower(text)
    text = substitute(text, r"^(\d{4})[-/年](0[1-9]|1[0-2])月?$", r"\1-\2-01")
    text = substitute(text, r"^(\d{4}-\d\d-\d\d[t ]\d\d)$", r"\1:00")
    text = substitute(text, rf"^({_MONTH})[- ](\d{{4}})$", r"1 \1 \2")
    text = substitute(text, r"^\d\d?\.\d\.\d$|^\d\.\d\d?\.\d\d?$", "")  # a version, not a date
    return extract(text, _PATTERN)


def _days(parts: dict[str, Cells], order: str) -> Array:
    (a, a_named), (b, b_named), (c, _) = (_field(parts[name]) for name in "abc")
    a_long, c_long = (pc.binary_length(parts[name]).to_numpy() == 4 for name in "ac")
    year_first = ~a_named & ~c_long & (a_long | (a > 31) | (order == "ymd"))
    month_first = ~year_first & (a_named | (order == "mdy") & ~b_named)
    year = np.where(year_first, a, c)
    year += np.select([np.where(year_first, a_long, c_long), year < _CENTURY_TURNS], [0, 2000], 1900)
    month, day = np.where(month_first, a, b), np.select([year_first, month_first], [c, b], a)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    start, end = as_days(months), as_days(months + 1)
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start), start + day - 1, np.nan)


def _field(text: Cells) -> tuple[Array, Array]:
    """A day, month or year as a number, and whether it was a month's name."""
    month = pc.index_in(pc.utf8_slice_codeunits(text, 0, 3), strings(_MONTHS)).fill_null(-1).to_numpy() + 1
    return np.where(month > 0, month, _number(pc.if_else(month > 0, "", text))), month > 0


def _seconds(parts: dict[str, Cells]) -> Array:
    hour = _number(parts["hour"])
    hour = np.where(filled(parts["half"]), hour % 12 + 12 * among(parts["half"], ["pm"]), hour)
    zone = 60 * _number(parts["zone_hour"]) + _number(parts["zone_minute"])
    minutes = 60 * hour + _number(parts["minute"]) + np.where(among(parts["sign"], ["-"]), zone, -zone)
    return 60 * minutes + _number(parts["second"])


def _number(digits: Cells) -> Array:
    return pc.if_else(filled(digits), digits, "0").cast(pa.float64()).to_numpy()
