"""Numbers, settings and users' text as they are shown to people."""

import re
from collections.abc import Mapping
from math import floor, log10
from typing import Any

from rich.cells import cell_len, set_cell_size

Summary = Mapping[str, Any]  # or any part of one

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: object) -> str:
    """`text` with control characters spelt out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def shortened(text: str, cells: int) -> str:
    """For a chart, where text cannot wrap. A Japanese character takes two cells."""
    text = inert(text)
    return text if cell_len(text) <= cells else f"{set_cell_size(text, cells - 1).rstrip()}…"


def duration(seconds: float) -> str:
    for unit, size in (("min", 120), ("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.995 * size:
            amount = seconds / min(size, 60)
            return f"{amount:.{int(amount < 9.95)}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def value_text(value: Any) -> str:
    """1.0 keeps its point: as `max_features` it means all the columns, where 1 means one of them."""
    return f"{value:g}" if isinstance(value, float) and value != 1 else str(value)


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in settings.items())


def number(value: float, sign: str = "", *, like: float | None = None) -> str:
    """Three decimals for a share, and about four digits for anything larger.

    A quantity in the target's units gives a typical size as `like`, so that all its values have the same last digit.

    >>> number(0.5), number(31415.9), number(12.3, like=31415.9), number(0.00031, like=0.0004), number(2718281.8)
    ('0.500', '31,416', '12', '0.000310', '2.718M')
    """
    size = like or max(1, abs(value))
    if not 1e-4 <= size < 1e9:
        return f"{value:{sign}.2e}"
    if size >= 1e6:
        return f"{number(value / 1e6, sign, like=size / 1e6)}M"
    power = floor(log10(size))
    return f"{value:{sign}z,.{max(0, 3 - power) if power >= 0 else 2 - power}f}"


def tick_text(value: float) -> str:
    """A round number, as short as an axis needs it.

    >>> tick_text(0.25), tick_text(2500), tick_text(250000), tick_text(2.5e6)
    ('0.25', '2500', '250k', '2.5M')
    """
    for suffix, unit, least in (("M", 1e6, 1e6), ("k", 1e3, 1e4)):
        if least <= abs(value) < 1e10:
            return f"{value / unit:,.10g}{suffix}"
    return f"{value:.10g}"  # a year takes no comma


def threshold_text(probability: float) -> str:
    """One that is close to 1 must not be rounded to it, which would flag nothing."""
    return f"{probability:.{3 if probability < 0.9995 else 9}g}"


def share_text(share: float) -> str:
    return f"{share:.1%}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
