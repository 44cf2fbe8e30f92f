"""What Newton's method needs of the loss."""

from typing import NamedTuple, Protocol

import numpy as np

from foldwise.arrays import Array

LEAST_LOGIT = -60.0  # keeps probabilities clear of denormals, which are slow
NEGLIGIBLE = 3e-3  # of a class's mean curvature; leaving such rows out keeps one wild row from stalling the steps


class Point(NamedTuple):
    """Some weights, and the loss there without the penalty. Two classes have one output."""

    weights: Array  # (outputs, width)
    loss: float
    descent: Array  # minus the gradient
    shares: Array  # (rows, outputs)

    def objective(self, penalties: Array) -> float:
        return self.loss + float(np.vdot(self.weights * penalties, self.weights)) / 2


class Problem(Protocol):
    width: int  # of the weights

    def at(self, weights: Array) -> Point: ...

    def step(self, point: Point, penalties: Array, descent: Array) -> Array:
        """Newton's step from the point, where `descent` is minus the gradient with the penalty."""

    def may_stop(self) -> bool:
        """Whether the last step can be trusted to show how little is left to gain."""
