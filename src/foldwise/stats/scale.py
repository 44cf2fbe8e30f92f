"""The scale on which a model learns a target of numbers."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Array

SKEWED = 1.0  # the skewness from which a log scale is worth trying
REACH = 1.25  # times the greatest training value, past which a log scale gives no answer


class NoLogScale(ValueError):
    """The target has values that no logarithm takes."""


@dataclass(frozen=True)
class Scale:
    """(y - centre) / spread, where y is first replaced by log(y + shift) if there is a shift."""

    centre: float = 0.0
    spread: float = 1.0
    shift: float | None = None
    ceiling: float = 0.0  # of the logarithm, so that one odd row cannot give an enormous answer

    def __call__(self, y: Array) -> Array:
        return ((y if self.shift is None else np.log(y + self.shift)) - self.centre) / self.spread

    def restore(self, values: Array) -> Array:
        values = np.asarray(values, float) * self.spread + self.centre
        return values if self.shift is None else np.maximum(np.exp(np.minimum(values, self.ceiling)) - self.shift, 0)


def fit_scale(y: Array, weights: Array | None, *, log: bool) -> Scale:
    scale = Scale()
    if log:
        if y.min() < 0:
            raise NoLogScale("a target with negative values has no log scale")
        shift = 0.0 if y.min() > 0 else float(y.min(where=y > 0, initial=y.max() or 1.0))
        scale = Scale(shift=shift, ceiling=float(np.log(REACH * (y.max() + shift))))
    values = scale(y)
    centre = float(np.average(values, weights=weights))
    spread = float(np.sqrt(np.average((values - centre) ** 2, weights=weights)))
    return replace(scale, centre=centre, spread=spread or 1.0)


def is_skewed(y: Array) -> bool:
    """Whether the values are never negative, and have a long upper tail."""
    centred = y - y.mean()
    return bool(y.min() >= 0 and np.mean(centred**3) > SKEWED * np.mean(centred**2) ** 1.5)
