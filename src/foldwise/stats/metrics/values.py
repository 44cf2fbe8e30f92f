"""Metrics of predicted numbers. Errors are pooled over folds."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.stats.bounds import Estimate, error_bounds
from foldwise.stats.held_out import HeldOut, Support, weights_or_ones
from foldwise.stats.metrics.base import Reads, SmoothMetric
from foldwise.stats.metrics.losses import MeanLoss, mean_and_influences


@dataclass(frozen=True)
class ValueMetric(SmoothMetric):
    reads: Reads = "values"
    classes: int = 0
    best: ClassVar[float] = 0.0

    def step(self, held_out: HeldOut, prediction: Prediction, support: Support) -> float:
        """One row's part of the error, so that nothing depends on the target's units."""
        return (self.best - self.influences(held_out, prediction)[0]) * support.step

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        return error_bounds(estimate, self.best)


class Mae(ValueMetric, MeanLoss):
    def losses(self, y: Array, prediction: Prediction) -> Array:
        return np.abs(_errors(y, prediction))


class Rmse(ValueMetric, MeanLoss):
    def losses(self, y: Array, prediction: Prediction) -> Array:
        return _errors(y, prediction) ** 2

    def value(self, tallies: Array) -> Array:
        return -np.sqrt(-super().value(tallies))

    def influences(self, repeat: HeldOut, prediction: Prediction) -> tuple[float, Array]:
        negative_square, influences = super().influences(repeat, prediction)
        root = float(np.sqrt(-negative_square))
        return -root, influences / (2 * root) if root else influences


@dataclass(frozen=True)
class R2(ValueMetric):
    """Against the mean of all the scored rows, and not of each fold's. It is undefined for a constant target."""

    centre: float = 0.0  # any number near the targets, so that rounding does not lose their spread
    best = 1.0

    @property
    def key(self) -> Hashable:
        return self.name, self.centre

    def tally(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Array:
        weights, centred = weights_or_ones(weights, len(y)), y.astype(float) - self.centre
        return np.array([np.sum(weights * part) for part in (_errors(y, prediction) ** 2, 1, centred, centred**2)])

    def value(self, tallies: Array) -> Array:
        errors, rows, total, squares = np.moveaxis(tallies, -1, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            spread = squares - total**2 / rows
            return np.where(spread > 1e-14 * squares, 1 - errors / spread, np.nan)

    def influences(self, repeat: HeldOut, prediction: Prediction) -> tuple[float, Array]:
        y = repeat.y.astype(float)
        if np.ptp(y) == 0:
            return np.nan, np.zeros(len(y))
        error, of_error = mean_and_influences(_errors(y, prediction) ** 2, repeat.weights)
        spread, of_spread = mean_and_influences((y - np.average(y, weights=repeat.weights)) ** 2, repeat.weights)
        return 1 - error / spread, (of_spread * error / spread - of_error) / spread


def _errors(y: Array, prediction: Prediction) -> Array:
    return prediction.labels.astype(float) - y
