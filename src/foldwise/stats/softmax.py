"""Fit softmax(sum of weight * logits + offsets) to labels. Calibrating one model and mixing several are both this."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array
from foldwise.stats.held_out import weights_or_ones

OFFSET_PENALTY = 0.05  # keeps the offset of a class with no rows finite
MOST_STEPS, MOST_HALVINGS = 40, 20
SETTLED = 1e-3  # of the summed log loss


@dataclass(frozen=True)
class SoftmaxFit:
    weights: Array  # (models,), none of them negative
    offsets: Array  # (classes,)
    loss: float  # summed over the rows, with the penalties


def fit_softmax(
    logits: Array, y: Array, row_weights: Array | None = None, *, offsets: bool, penalty: float = 0.0
) -> SoftmaxFit:
    """Projected Newton steps on the summed log loss, plus `penalty` times the squared weights.

    `logits` has shape (models, rows, classes), on a scale at which weights that add up to 1 are a fair start.
    """
    models, _, classes = logits.shape
    objective = _Objective(
        logits, y, weights_or_ones(row_weights, len(y)), np.repeat([penalty, OFFSET_PENALTY], [models, classes])
    )
    values = np.append(np.full(models, 1 / models), np.zeros(classes))
    least = np.repeat([0, -np.inf], [models, classes])
    movable = np.repeat([True, offsets], [models, classes])
    loss, probabilities = objective.at(values)
    for _ in range(MOST_STEPS):
        gradient, hessian = objective.derivatives(values, probabilities)
        free = movable & ((values > least) | (gradient < 0))
        step = np.zeros(len(values))
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], -gradient[free])
        if -gradient @ step < SETTLED:
            break
        for halvings in range(MOST_HALVINGS):
            tried = np.maximum(values + step / 2**halvings, least)
            new_loss, new_probabilities = objective.at(tried)
            if new_loss < loss:
                values, loss, probabilities = tried, new_loss, new_probabilities
                break
        else:
            break
    return SoftmaxFit(values[:models], values[models:], loss)


class _Objective:
    """Arrays are laid out as (classes, rows), so that sums over a few classes run along whole lines."""

    def __init__(self, logits: Array, y: Array, row_weights: Array, penalties: Array) -> None:
        self.logits = np.ascontiguousarray(logits.transpose(0, 2, 1), float)
        self.flat = self.logits.reshape(len(logits), -1)
        self.row_weights, self.penalties = row_weights, penalties
        classes = logits.shape[2]
        # Platt's softened targets, so that a perfect model does not become certain.
        doubt = 1 / (np.bincount(y, row_weights)[y] + 2)
        self.targets = row_weights * np.where(np.arange(classes)[:, np.newaxis] == y, 1 - doubt, doubt / (classes - 1))

    def at(self, values: Array) -> tuple[float, Array]:
        weights, offsets = values[: len(self.flat)], values[len(self.flat) :]
        scores = (weights @ self.flat).reshape(self.targets.shape) + offsets[:, np.newaxis]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        loss = self.row_weights @ np.log(totals) - np.vdot(self.targets, scores) + self.penalties @ values**2
        return float(loss), odds / totals

    def derivatives(self, values: Array, probabilities: Array) -> tuple[Array, Array]:
        expected = probabilities * self.row_weights
        errors = expected - self.targets
        gradient = np.concatenate([self.flat @ errors.ravel(), errors.sum(axis=1)]) + 2 * self.penalties * values
        weighted = self.logits * expected
        means = np.concatenate([weighted.sum(axis=1), expected])  # of what each value multiplies, in each row
        models, products = len(self.flat), np.diag(means.sum(axis=1))
        products[:models, :models] = weighted.reshape(self.flat.shape) @ self.flat.T
        products[:models, models:] = weighted.sum(axis=2)
        products[models:, :models] = products[:models, models:].T
        return gradient, products - (means / self.row_weights) @ means.T + np.diag(2 * self.penalties + 1e-6)
