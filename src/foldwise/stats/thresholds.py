"""What is found and what is missed at every threshold on a score."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.arrays import Array
from foldwise.stats.held_out import weights_or_ones


@dataclass(frozen=True)
class Thresholds:
    """Weighted counts of rows for each threshold, from the highest down. A row is flagged if its score is above it."""

    thresholds: Array
    found: Array
    false_alarms: Array
    missed: Array
    cleared: Array
    row: float  # the weight of a typical row, or 1 where weights are counts

    def with_another_mistake(self) -> Self:
        """Of each kind that the threshold can make."""
        missed = self.missed + self.row * (self.cleared + self.missed > 0)
        return replace(
            self, missed=missed, false_alarms=self.false_alarms + self.row * (self.found + self.false_alarms > 0)
        )

    def tallies(self, positive: int) -> Array:
        """(thresholds, 6), as the metrics of counts read them."""
        hit = self.cleared, self.found
        called = self.cleared + self.missed, self.found + self.false_alarms
        held = self.cleared + self.false_alarms, self.found + self.missed
        return np.column_stack([pair[label == positive] for pair in (hit, called, held) for label in (0, 1)])

    def costs(self, matrix: Array, positive: int) -> Array:
        """The total at each threshold, where `matrix[true class, answered class]` is what an answer costs."""
        of_positives, of_negatives, other = matrix[positive], matrix[1 - positive], 1 - positive
        flagged = self.found * of_positives[positive] + self.false_alarms * of_negatives[positive]
        return flagged + self.missed * of_positives[other] + self.cleared * of_negatives[other]


def thresholds(positive: Array, probabilities: Array, weights: Array | None = None) -> Thresholds:
    """One between each pair of neighbouring probabilities, with 1 and 0 at the ends."""
    weights = weights_or_ones(weights, len(positive))
    levels, level = np.unique(-probabilities.astype(float), return_inverse=True)
    found, false_alarms = (np.append(0, np.bincount(level, weights * each).cumsum()) for each in (positive, ~positive))
    cuts = np.concatenate([[1], -(levels[1:] + levels[:-1]) / 2, [0]])
    row = 1.0 if (weights % 1 == 0).all() else float(weights @ weights / weights.sum())
    return Thresholds(cuts, found, false_alarms, found[-1] - found, false_alarms[-1] - false_alarms, row)
