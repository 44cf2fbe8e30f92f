"""Lengths of time, in seconds: 1h 30m, 2 days 03:04:05, 37:15, PT90S and 3 years 2 months."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.reading.cells import extract, filled, flags, matches, substitute
from foldwise.data.reading.table import Cells

_DAY = 86_400
_UNITS = {  # name: (spellings, seconds), in the order in which they are written
    "years": ("y|yrs?|years?|年", 365.25 * _DAY),
    "months": ("mos?|mths?|months?|[ヶかカケ]月", 365.25 * _DAY / 12),
    "weeks": ("w|wks?|weeks?|週間?", 7 * _DAY),
    "days": ("d|days?|日間?", _DAY),
    "hours": ("h|hrs?|hours?|時間", 3600),
    "minutes": ("m|mins?|minutes?|分間?", 60),
    "seconds": ("s|secs?|seconds?|秒間?", 1),
    "milliseconds": ("ms|msecs?|milliseconds?", 0.001),
}
_COUNT = r"\d+(?:\.\d+)?"
_WORDS = "".join(rf"(?:(?P<{name}>{_COUNT}) ?(?:{words})\.?,? ?(?:and )?)?" for name, (words, _) in _UNITS.items())
_CLOCK = r"(?:\+?(?:(?P<clock_hours>\d+):)?(?P<clock_minutes>\d+):(?P<clock_seconds>[0-5]\d(?:\.\d+)?))?"
_SECONDS = {name: seconds for name, (_, seconds) in _UNITS.items()}
_SECONDS |= {"clock_hours": 3600, "clock_minutes": 60, "clock_seconds": 1, "bare": 1}


def parse_durations(text: Cells) -> Array:
    """Tidy text as seconds, NaN where it is no duration. A bare number is seconds, as a frame's timedelta is."""
    parts = extract(_spelled_out(text), rf"(?P<minus>-)?(?:(?P<bare>{_COUNT})|{_WORDS}{_CLOCK})")
    seconds, read = np.zeros(len(text)), np.zeros(len(text), bool)
    for name, size in _SECONDS.items():
        present = filled(parts[name])
        seconds[present] += size * parts[name].filter(present).cast(pa.float64()).to_numpy()
        read |= present
    # Python and pandas write minus one hour as "-1 day, 23:00:00": the sign belongs to the days alone.
    negative, signed_days = filled(parts["minus"]), filled(parts["days"]) & filled(parts["clock_seconds"])
    seconds[negative & ~signed_days] *= -1
    seconds[negative & signed_days] -= 2 * _DAY * parts["days"].filter(negative & signed_days).cast("double").to_numpy()
    return np.where(read, seconds, np.nan)


def may_be_durations(text: Cells) -> bool:
    """False where the cells that `parse_durations` reads may well mean something else."""
    text = pc.ascii_lower(text)
    if matches(text, r"-?0*[1-9][\d.]*").any():  # bare numbers, in a unit that nothing states
        return False
    clocks = matches(text, r"\d+:\d\d(?::\d\d)?(?:\.\d+)?")
    if clocks.mean() > 0.5 and not matches(text, r"(?:2[5-9]|[3-9]\d|\d{3,}):[\d:.]+|\d+:\d\d\.\d+").any():
        return False  # times of day
    if matches(text, rf"{_COUNT} ?m").any():  # minutes beside hours or seconds; otherwise months or metres
        return bool(flags(pc.match_substring_regex(text, r"\d ?[hs]")).any())
    return True


def _spelled_out(text: Cells) -> Cells:
    """In lower case, with a decimal point, and with "mo" for an "m" that stands for months."""
    text = pc.ascii_lower(text)
    text = substitute(text, r"(\d),(\d{3})\b", r"\1\2")
    text = substitute(text, r"(\d),(\d)", r"\1.\2")
    text = substitute(text, r"^(-?p\d+|.*\d ?(?:y|yrs?|years?),? ?\d+ ?)m($|[ ,t\d])", r"\1mo\2")
    return substitute(text, r"^(-?)p([^t]*)t?", r"\1\2")  # ISO 8601
