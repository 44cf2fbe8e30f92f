"""Dates in a format of Java's SimpleDateFormat, as ARFF declares them."""

import re
from collections.abc import Sequence

import pandas as pd

from foldwise.arrays import Array
from foldwise.errors import InputError

_TOKEN = re.compile(r"'[^']*'|([A-Za-z])\1*|.")
_DIRECTIVES = {
    "y": "%Y",
    "yy": "%y",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%d",
    "D": "%j",
    "E": "%a",
    "EEEE": "%A",
    "H": "%H",
    "h": "%I",
    "a": "%p",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "z": "%Z",
    "Z": "%z",
    "X": "%z",
}
_LATEST_YEAR = 2045  # of two digits. Java takes twenty years from today, but a file must read the same on any day


def parse_java_dates(cells: Sequence[str | None], pattern: str | None) -> Array:
    """Moments in UTC, NaT where a cell does not fit `pattern`. Without one, they are in ISO 8601."""
    format = "ISO8601" if pattern is None else _TOKEN.sub(_directive, pattern)
    moments = pd.to_datetime(pd.Series(cells, dtype=object), format=format, utc=True, errors="coerce")
    moments = moments.dt.tz_localize(None)
    if "%y" in format:
        moments = moments.mask(moments.dt.year > _LATEST_YEAR, moments - pd.DateOffset(years=100))
    return moments.to_numpy("datetime64[us]")


def _directive(token: re.Match[str]) -> str:
    text, letter = token[0], token[1]
    if letter is None:
        return (text.strip("'") or "'").replace("%", "%%")
    if letter not in _DIRECTIVES:
        raise InputError(f'The date format "{token.string}" has the letter {letter}. Write the dates in ISO 8601.')
    return _DIRECTIVES.get(text, _DIRECTIVES[letter])
