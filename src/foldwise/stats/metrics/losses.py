"""Metrics that charge each row a loss. The score is the mean loss, negated."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from foldwise.arrays import Array, Prediction
from foldwise.errors import InputError
from foldwise.stats.bounds import Estimate, loss_bounds
from foldwise.stats.held_out import HeldOut, Support, weights_or_ones
from foldwise.stats.metrics.base import MissingScoresError, Reads, SmoothMetric


class MeanLoss(SmoothMetric):
    @abstractmethod
    def losses(self, y: Array, prediction: Prediction) -> Array:
        """Each row's."""

    def tally(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Array:
        weights = weights_or_ones(weights, len(y))
        return np.array([-np.sum(self.losses(y, prediction) * weights), weights.sum()])

    def influences(self, repeat: HeldOut, prediction: Prediction) -> tuple[float, Array]:
        mean, influences = mean_and_influences(self.losses(repeat.y, prediction), repeat.weights)
        return -mean, -influences


def mean_and_influences(values: Array, weights: Array | None) -> tuple[float, Array]:
    weights = weights_or_ones(weights, len(values))
    mean = float(np.average(values, weights=weights))
    return mean, (values - mean) * weights / weights.sum()


@dataclass(frozen=True)
class ProbabilityLoss(MeanLoss):
    reads: Reads = "probabilities"

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        """Low enough for one more row falling in the class that the model thought least likely."""
        worst = self.losses(probabilities_of(prediction).argmin(axis=1), prediction)
        unseen = np.sqrt(np.average(worst**2, weights=held_out.weights)) * estimate.support.step
        return loss_bounds(estimate, 0.0, unseen)


class LogLoss(ProbabilityLoss):
    def losses(self, y: Array, prediction: Prediction) -> Array:
        """Chances are floored as scikit-learn floors them, so that a certain and wrong answer costs 36."""
        own = probabilities_of(prediction)[np.arange(len(y)), y]
        return -np.log(own.astype(float).clip(np.finfo(float).eps, 1))


class Brier(ProbabilityLoss):
    def losses(self, y: Array, prediction: Prediction) -> Array:
        errors = probabilities_of(prediction).astype(float)
        errors[np.arange(len(y)), y] -= 1
        return np.sum(errors**2, axis=1) * self._most / 2

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        low, high = super().bounds(estimate, held_out, prediction)
        return min(estimate.score, max(low, -self._most)), high

    @property
    def _most(self) -> float:
        """Of two classes only one is counted, as in scikit-learn."""
        return 1.0 if self.classes == 2 else 2.0


def probabilities_of(prediction: Prediction) -> Array:
    if prediction.probabilities is None:
        raise MissingScoresError("the metric needs probabilities, and the model gives none")
    return prediction.probabilities


@dataclass(frozen=True)
class Cost(MeanLoss):
    costs: tuple[tuple[float, ...], ...] = ()  # by true class, then answered class

    @property
    def key(self) -> Hashable:
        return self.name, self.costs

    @property
    def rebalances(self) -> bool:
        return True

    def for_classes(self, classes: int) -> Self:
        """A mistake about a further class costs 1."""
        costs = 1 - np.eye(classes)
        costs[: self.classes, : self.classes] = self.costs
        return replace(self, classes=classes, costs=tuple(map(tuple, costs.tolist())))

    def losses(self, y: Array, prediction: Prediction) -> Array:
        return np.array(self.costs)[y, prediction.labels]

    def step(self, held_out: HeldOut, prediction: Prediction, support: Support) -> float:
        return float(np.ptp(self.costs, axis=1)[held_out.y].max()) * support.step

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        """Low enough for the costliest mistake, which a sample often lacks. Negative costs are gains."""
        costs = np.array(self.costs)
        unseen = 2 * self.step(held_out, prediction, estimate.support)
        low, high = loss_bounds(estimate, -costs.min(), unseen)
        return min(estimate.score, max(low, -float(costs.max()))), high


def cost_metric(matrix: ArrayLike, positive: int = 1) -> Cost:
    """The negative mean cost of a row, where `matrix[true class, answered class]` is what each answer costs."""
    costs = np.asarray(matrix, float)
    if costs.ndim != 2 or costs.shape[0] != costs.shape[1] or len(costs) < 2:
        raise InputError(f"The costs have the shape {costs.shape}. Give a row and a column for each class.")
    if not np.isfinite(costs).all():
        raise InputError("A cost is missing or infinite. Give a number for every pair of classes.")
    if not np.ptp(costs, axis=1).any():
        raise InputError(
            "Every answer costs the same, so no model can do better than another. Make a mistake cost more."
        )
    rows = tuple(tuple(row) for row in costs.tolist())
    return Cost("neg_cost", "negative cost per row", "labels", len(costs), positive, costs=rows)
