"""ROC and precision-recall curves of weighted rows, and their 95% bands."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array
from foldwise.stats.bounds import ALPHA, student_quantile, wilson
from foldwise.stats.held_out import numbered
from foldwise.stats.thresholds import Thresholds, thresholds

RESAMPLES, MOST_BUNDLES, LEVELS = 200, 400, 100
FEWEST_ROWS = 5  # above a threshold; with fewer, a bootstrap's band misses the true curve too often
STEPS = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class Curve:
    x: Array
    y: Array
    area: float


@dataclass(frozen=True)
class Band:
    x: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Ranked:
    """One class against the rest. Both must occur."""

    positive: Array
    scores: Array
    weights: Array
    units: Array  # what varies independently: the row, or its group
    inflation: float = 1.0  # of variances, since splits share training rows

    @cached_property
    def table(self) -> Thresholds:
        return thresholds(self.positive, self.scores, self.weights)

    def roc(self) -> Curve:
        x, y = (each / each[-1] for each in (self.table.false_alarms, self.table.found))
        return Curve(x, y, float(np.trapezoid(y, x)))

    def precision_recall(self) -> Curve:
        found = self.table.found
        recall, precision = found / found[-1], found[1:] / (found + self.table.false_alarms)[1:]
        # As steps, since a straight line between two thresholds would promise a precision that none gives.
        return Curve(np.repeat(recall, 2)[1:-1], np.repeat(precision, 2), float(np.diff(recall) @ precision))

    def roc_band(self) -> Band:
        """For the recall at each rate of false alarms, which are closer together where the curve is steep."""
        rates = self._supported(STEPS**2, ~self.positive)

        def recall(found: Array, alarms: Array) -> Array:
            return np.interp(rates, alarms / alarms[-1], found / found[-1])

        return self._band(rates, recall, np.full(len(rates), self._worth(self.positive)))

    def precision_band(self) -> Band:
        """For the precision at each recall. It stops short of the last, which turns on a single row."""
        recalls = self._supported(STEPS[:-1], self.positive)

        def precision(found: Array, alarms: Array) -> Array:
            first = np.searchsorted(found, recalls * found[-1])
            return found[first] / (found + alarms)[first]

        flagged = recalls * self._worth(self.positive) / precision(self.table.found, self.table.false_alarms)
        return self._band(recalls, precision, flagged)

    def _band(self, x: Array, heights: Callable[[Array, Array], Array], most_rows: Array) -> Band:
        """Wilson's interval, at the sample size that a bootstrap's variance implies, as a score's interval has it."""
        centres = heights(self.table.found, self.table.false_alarms)
        variances = np.var([heights(*each) for each in self._resampled], axis=0)
        varies = (centres > 0) & (centres < 1) & (variances > 0)
        implied = np.divide(centres * (1 - centres), variances, out=most_rows.copy(), where=varies)
        sizes = np.minimum(implied, most_rows) / self.inflation
        quantile = student_quantile(len(np.unique(self.units)), ALPHA / 2)
        return Band(x, *np.transpose([wilson(*each, quantile) for each in zip(centres, sizes, strict=True)]))

    def _supported(self, shares: Array, rows: Array) -> Array:
        return shares[shares >= min(0.5, FEWEST_ROWS / self._worth(rows))]

    def _worth(self, rows: Array) -> float:
        """As a count of rows of equal weight."""
        weights = self.weights[rows]
        return float(weights.sum() ** 2 / (weights @ weights))

    @cached_property
    def _resampled(self) -> Array:
        """(resamples, 2, thresholds): the rows found, and the false alarms.

        Units are dealt into bundles and scores into levels first, so the resampling costs the same for any table.
        """
        rng, units = np.random.default_rng(0), numbered(self.units)
        count = min(units.max() + 1, MOST_BUNDLES)
        bundles = rng.permutation(units.max() + 1)[units] % count
        sides = (np.sort(-self.scores[rows]) for rows in (self.positive, ~self.positive))
        edges = np.unique([side[np.linspace(0, len(side) - 1, LEVELS).astype(int)] for side in sides])
        levels, width = 1 + np.searchsorted(edges, -self.scores), 1 + len(edges)
        cells = np.bincount((2 * bundles + ~self.positive) * width + levels, self.weights, count * 2 * width)
        draws = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)
        totals = (draws @ cells.reshape(count, -1)).reshape(RESAMPLES, 2, width).cumsum(axis=2)
        return totals[(totals[:, :, -1] > 0).all(axis=1)]
