"""What the trees are fitted to: log loss for classes, and squared error for numbers."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.boosting.sums import F, spliced
from foldwise.solvers.compiled import hot

# Of squared error. It is that of an undecided row under log loss, so that one penalty suits both.
CURVATURE = 0.25


class Targets(NamedTuple):
    """Both tasks, with weights or without, have the same types, and so share their compiled code."""

    values: Array  # (outputs, rows): a flag for each class, or for the second of two, or a standardised number
    weights: Array  # (rows,)
    is_regression: bool

    def means(self) -> Array:
        return np.average(self.values.astype(float), axis=1, weights=self.weights)


class Slopes(NamedTuple):
    """Of the loss at each row's scores. All are (outputs, rows), and the gradients point downhill."""

    gradients: Array
    hessians: Array
    packed: Array


def as_targets(y: Array, weights: Array | None) -> tuple[Targets, float, float]:
    """The targets, and the centre and the spread by which numbers were standardised."""
    weights = np.ones(len(y)) if weights is None else weights
    if y.dtype.kind != "f":
        outputs = np.arange(y.max() + 1) if y.max() > 1 else np.array([1])
        return Targets((y == outputs[:, np.newaxis]).astype(F), weights.astype(F), False), 0.0, 1.0
    centre = float(np.average(y, weights=weights))
    spread = float(np.sqrt(np.average((y - centre) ** 2, weights=weights))) or 1.0
    return Targets(((y[np.newaxis] - centre) / spread).astype(F), weights.astype(F), True), centre, spread


def starting_scores(targets: Targets) -> Array:
    """(outputs,) the best constant."""
    if targets.is_regression:
        return np.zeros(1)
    shares = targets.means().clip(1e-12, 1 - 1e-12)
    return np.log(shares / (1 - shares) if len(shares) == 1 else shares)


@spliced
def find_slopes(targets: Targets, scores: Array, out: Slopes) -> None:
    if targets.is_regression:
        for t in range(scores.shape[1]):
            out.hessians[0, t] = F(CURVATURE) * targets.weights[t]
            out.gradients[0, t] = out.hessians[0, t] * (targets.values[0, t] - scores[0, t])
    else:
        _log_loss(targets, scores, out)


@hot
def _log_loss(targets: Targets, scores: Array, out: Slopes) -> None:
    outputs, rows = scores.shape
    for t in range(rows):
        total = F(outputs == 1)  # the first of two classes has a score of 0
        for k in range(outputs):
            out.gradients[k, t] = np.exp(min(max(scores[k, t], F(-60)), F(60)))
            total += out.gradients[k, t]
        for k in range(outputs):
            share = out.gradients[k, t] / total
            out.gradients[k, t] = targets.weights[t] * (targets.values[k, t] - share)
            out.hessians[k, t] = targets.weights[t] * share * max(F(1) - share, F(0))
