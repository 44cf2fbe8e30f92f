"""An axis's range and ticks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foldwise.arrays import Array
from foldwise.report.blocks import Axis
from foldwise.report.text import duration, inert, shortened, tick_text

LONG_TICK = 6  # characters; only half as many longer ones fit
LEAST_RATIO = 10  # of an axis of times; a closer view would magnify the clock's noise


@dataclass(frozen=True)
class Ruler:
    label: str
    low: float
    high: float
    is_log: bool
    ticks: Mapping[float, str]

    def share(self, values: ArrayLike) -> Array:
        """How far along the axis the values lie, from 0 to 1."""
        places, (low, high) = (_spaced(each, self.is_log) for each in (values, (self.low, self.high)))
        return (places - low) / (high - low)


def ruler(axis: Axis, values: Array, margin: float) -> Ruler:
    """One that holds all the finite `values`, with a share of their range to spare on each side."""
    is_log = axis.scale in ("log", "seconds")
    places = _spaced(np.append(values, [*(axis.ticks or ()), *axis.holds]), is_log)
    places = places[np.isfinite(places)]
    low, high = (places.min(), places.max()) if len(places) else (0.0, 1.0)
    spare = margin * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
    if axis.scale == "seconds":
        spare = max(spare, (np.log(LEAST_RATIO) - (high - low)) / 2)
    low, high = low - spare, high + spare
    if is_log:
        low, high = np.exp([low, high])
    if axis.scale == "share":
        low, high = -0.02, 1.02
    ticks = _ticks(axis.scale, low, high) if axis.ticks is None else axis.ticks
    return Ruler(shortened(axis.label, 40), low, high, is_log, {at: inert(text) for at, text in ticks.items()})


def round_numbers(low: float, high: float, most: int) -> list[float]:
    """The multiples of the smallest round step that cuts the range into at most `most` parts.

    >>> round_numbers(0.81, 0.99, 4)
    [0.85, 0.9, 0.95]
    """
    least = (high - low) / most
    power = 10 ** np.floor(np.log10(least))
    step = next(each * power for each in (1, 2, 2.5, 5, 10) if each * power >= least * (1 - 1e-9))
    multiples = range(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)
    return [float(f"{each * step:.14g}") for each in multiples]


def _spaced(values: ArrayLike, is_log: bool) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(np.asarray(values, float)) if is_log else np.asarray(values, float)


def _ticks(scale: str, low: float, high: float) -> dict[float, str]:
    if scale == "share":
        return {0: "0", 0.5: "0.5", 1: "1"}
    if scale == "seconds":
        return {value: duration(value).replace(".0 ", " ") for value in _powers(low, high)}
    values = _powers(low, high) if scale == "log" else round_numbers(low, high, 6)
    if any(len(tick_text(value)) > LONG_TICK for value in values):
        values = values[::2]
    return {value: tick_text(value) for value in values if scale != "count" or value.is_integer()}


def _powers(low: float, high: float) -> list[float]:
    """Two to five round values for a log axis."""
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    for steps in ((1,), (1, 3), (1, 2, 5)):
        values = [value for power in decades for step in steps if low <= (value := step * 10.0**power) <= high]
        if len(values) >= 3:
            return values[:: -(-len(values) // 5)]
    return round_numbers(low, high, 3)
