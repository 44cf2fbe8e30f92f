"""One answer about a number from several models: a weighted sum, with an interval from held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.errors import InputError
from foldwise.stats.quantiles import quantiles

USUAL_COVERAGE = 0.9
LEVELS = 1000  # of the errors' distribution that are kept


@dataclass(frozen=True)
class Errors:
    """How far held-out answers fell from the truth, in units of the error that is usual for an answer of that size."""

    usual_at_zero: float
    growth: float  # of the usual error with the answer
    least: float  # that the usual error may be
    sizes: Array  # ascending, at evenly spaced levels up to 1
    rows: float

    def usual(self, answers: Array) -> Array:
        return np.maximum(self.usual_at_zero + self.growth * answers, self.least)

    def reach(self, coverage: float) -> float:
        """A new row is one more among the held-out ones, as in conformal prediction."""
        if not 0 < coverage < 1:
            raise InputError(f"The coverage must lie between 0 and 1, such as 0.9, not {coverage}.")
        level = min(1.0, coverage * (self.rows + 1) / self.rows)
        return float(self.sizes[int(np.ceil(level * len(self.sizes))) - 1])


@dataclass(frozen=True)
class Average:
    weights: Array
    offset: float = 0.0
    errors: Errors | None = None  # None until it has been tried on held-out rows
    floor: float | None = None  # 0 for a target that was never negative

    def __call__(self, predictions: Sequence[Prediction]) -> Prediction:
        answers = self.weights @ np.array([each.labels for each in predictions]) + self.offset
        if self.floor is not None:
            answers = np.maximum(answers, self.floor)
        return Prediction(answers, bounds=None if self.errors is None else self.interval(answers, USUAL_COVERAGE))

    def interval(self, answers: Array, coverage: float) -> Array:
        """(rows, 2) lows and highs."""
        if self.errors is None:
            raise InputError("An interval is learned from held-out errors. Use a model from compare or tune.")
        reach = self.errors.reach(coverage) * self.errors.usual(answers)
        bounds = np.column_stack([answers - reach, answers + reach])
        return bounds if self.floor is None else np.maximum(bounds, self.floor)

    @property
    def decides(self) -> bool:
        return False

    def for_other_rows(self, y: Array) -> Self:
        return self if y.min() >= 0 else replace(self, floor=None)

    def tried_on(self, y: Array, held_out: Sequence[Prediction], weights: Array | None) -> Self:
        answers = self(held_out).labels
        sizes = np.abs(y - answers)
        mean = float(np.average(sizes, weights=weights))
        growth = slope(answers, sizes, weights) if len(y) >= 50 else 0.0
        at_zero = mean - growth * float(np.average(answers, weights=weights))
        errors = Errors(at_zero, growth, mean / 2 or 1.0, np.zeros(0), len(y) if weights is None else weights.sum())
        levels = np.arange(1, LEVELS + 1) / LEVELS
        return replace(self, errors=replace(errors, sizes=quantiles(sizes / errors.usual(answers), levels, weights)))


def slope(x: Array, y: Array, weights: Array | None) -> float:
    """Of the least-squares line, or 0 if `x` is constant."""
    x, y = (each - np.average(each, weights=weights) for each in (x, y))
    spread = np.average(x**2, weights=weights)
    return float(np.average(x * y, weights=weights) / spread) if np.ptp(x) and spread else 0.0
