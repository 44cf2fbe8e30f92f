"""Dates and times in their common spellings, as days since 1970 in UTC."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.reading.cells import among, cast, extract, filled, matches, strings, substitute
from foldwise.data.reading.table import Cells

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SHORT_MONTH = "|".join(_MONTHS)
_MONTH = rf"(?:{_SHORT_MONTH})[a-z]*"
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
_MICROSECONDS = 86_400e6  # in a day
# Other spellings, and how `_PATTERN` spells them.
_RESPELLINGS = {
    r"^(\d{4})[-/年](0[1-9]|1[0-2])月?$": r"\1-\2-01",
    r"^(\d{4}-\d\d-\d\d[t ]\d\d)$": r"\1:00",
    rf"^({_MONTH})[- ](\d{{4}})$": r"1 \1 \2",
    rf"^({_SHORT_MONTH})-?(\d\d|\d{{4}})$": r"\1 1 \2",  # Mar-89, MAR1989
    rf"^(\d\d?)({_SHORT_MONTH})(\d{{4}}|\d\d)(?:$|[: ](.+))": r"\2 \1 \3 \4",  # 24MAR89, 24MAR1989:13:05
    rf"^(\d{{4}})({_SHORT_MONTH})(\d\d?)$": r"\1 \2 \3",  # 1989MAR24
    r"^((?:19|20)\d\d)(\d\d)(\d\d)($|[t ])": r"\1-\2-\3\4",  # 19890324
    r"(\dt\d\d)(\d\d)(\d\d)": r"\1:\2:\3",  # T130509
    r"(\dt\d\d)(\d\d)": r"\1:\2",
    r" $": "",
    r"^\d\d?\.\d\.\d$|^\d\.\d\d?\.\d\d?$": "",  # a version, not a date
}

# Two-digit years lie in the hundred years that end with a column's latest year. No clock is asked, so that a
# file reads the same on any day.
POSIX_LATEST_YEAR = 2068
_USUAL_LATEST_YEAR = 2029
_FURTHEST_YEAR = 2040  # years that would run beyond this are of the century before


def as_days(moments: Array) -> Array:
    days = moments.astype("datetime64[us]", copy=False).view(np.int64) / _MICROSECONDS
    days[np.isnat(moments)] = np.nan
    return days


def as_moments(days: Array) -> Array:
    return np.round(days * _MICROSECONDS, -3).astype("datetime64[us]")


def iso_dates(text: Cells) -> Array | None:
    """The quick way, for a column of ISO 8601 dates without a zone."""
    moments = cast(text, pa.timestamp("us"))
    return None if moments is None else as_days(moments)


def parse_dates(text: Cells, order: str, latest_year: int = POSIX_LATEST_YEAR) -> Array:
    """Tidy text as days, NaN where it is no date. `order` decides only the cells that read both ways."""
    parts = _parts(text)
    days = _days_either_way(parts, order, latest_year)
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


def find_latest_year(text: Cells, order: str) -> int:
    """The latest year that two digits should stand for, so that a column's years stay together."""
    parts = _parts(text)
    days = _days_either_way(parts, order, POSIX_LATEST_YEAR)
    short = ~np.isnan(days) & ~_is_long(parts["a"]) & ~_is_long(parts["c"])
    if not short.any():
        return latest_year_near(days)
    years = np.unique(_in_century(_years(days[short]), _USUAL_LATEST_YEAR))
    pauses = np.diff(years, append=years[0] + 100)  # to each one's next, round the century
    if pauses.max() <= max(5, 2 * pauses[-1]):  # the usual end of the century falls in a pause as good as any
        return max(_USUAL_LATEST_YEAR, int(years[-1] + pauses[-1] // 2))
    last = _in_century(years[pauses.argmax()], _FURTHEST_YEAR)
    return int(last + pauses.max() // 2)


def latest_year_near(days: Array) -> int:
    """The same for dates whose century is known, in case new rows leave it out."""
    known = days[~np.isnan(days)]
    if not len(known):
        return POSIX_LATEST_YEAR
    first, last = _years(np.array([known.min(), known.max()]))
    return int(max(last, (first + last) // 2 + 50))


def are_digit_dates(numbers: Array) -> bool:
    """Whether a column of numbers holds dates such as 20240131."""
    if not len(numbers) or not (np.isnan(numbers[0]) or 1900_01_01 <= numbers[0] <= 2099_12_31):
        return False  # spares most columns a pass
    known = numbers[~np.isnan(numbers)]
    if not len(known) or not ((known >= 1900_01_01) & (known <= 2099_12_31)).all() or (known % 1).any():
        return False
    spellings = pa.array(np.unique(known).astype(np.int64)).cast(pa.string())
    return len(spellings) > 2 and not np.isnan(parse_dates(spellings, "ymd")).any()


def _parts(text: Cells) -> dict[str, Cells]:
    text = pc.ascii_lower(text)
    for spelling, replacement in _RESPELLINGS.items():
        text = substitute(text, spelling, replacement)
    return extract(text, _PATTERN)


def _days_either_way(parts: dict[str, Cells], order: str, latest_year: int) -> Array:
    preferred = _days(parts, order, latest_year)
    other = _days(parts, "mdy" if order == "dmy" else "dmy", latest_year)
    return np.where(np.isnan(preferred), other, preferred)


def _days(parts: dict[str, Cells], order: str, latest_year: int = _USUAL_LATEST_YEAR) -> Array:
    (a, a_named), (b, b_named), (c, _) = (_field(parts[name]) for name in "abc")
    a_long, c_long = _is_long(parts["a"]), _is_long(parts["c"])
    year_first = ~a_named & ~c_long & (a_long | (a > 31) | (order == "ymd"))
    month_first = ~year_first & (a_named | (order == "mdy") & ~b_named)
    year = np.where(year_first, a, c)
    year = np.where(np.where(year_first, a_long, c_long), year, _in_century(year, latest_year))
    month, day = np.where(month_first, a, b), np.select([year_first, month_first], [c, b], a)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    start, end = as_days(months), as_days(months + np.timedelta64(1, "M"))
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start), start + day - 1, np.nan)


def _is_long(field: Cells) -> Array:
    return matches(field, r"\d{4}")


def _in_century(years: Array, latest_year: int) -> Array:
    """The years with the same last two digits among the hundred that end with `latest_year`."""
    return latest_year - (latest_year - years) % 100


def _years(days: Array) -> Array:
    return as_moments(days).astype("datetime64[Y]").view(np.int64) + 1970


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
