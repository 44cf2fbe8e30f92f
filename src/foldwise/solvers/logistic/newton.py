"""Newton's method with a backtracking line search, each C starting from the solutions for the smaller ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.solvers.compiled import compiled
from foldwise.solvers.linear import Linear
from foldwise.solvers.logistic.basis import Basis
from foldwise.solvers.logistic.curvature import curvature_of, guide_for, newton_step
from foldwise.solvers.packed import Packed, add, dot, pack
from foldwise.workers import Workers


class Point(NamedTuple):
    """Some weights, and the loss there without the penalty. Two classes have one output."""

    weights: Array  # (outputs, width)
    loss: float
    descent: Array  # minus the gradient
    shares: Array  # (rows, outputs)

    def objective(self, penalties: Array) -> float:
        return self.loss + float(np.vdot(self.weights * penalties, self.weights)) / 2


class Problem:
    def __init__(self, X: Matrix, y: Array, row_weights: Array, intercept: bool) -> None:
        self.basis, X = Basis.of(X, intercept)
        self.X, self.rotated = pack(X), np.empty((len(y), 0), np.float32) if self.basis.axes is None else X
        self.penalties = self.basis.penalties(self.X.width, intercept)
        self.y, self.row_weights = y.astype(np.intp), row_weights.astype(float)
        self.outputs = 1 if y.max() == 1 else int(y.max()) + 1

    def at(self, weights: Array) -> Point:
        descent, shares = np.zeros_like(weights), np.empty((len(self.y), self.outputs))
        return Point(weights, _assess(self.X, self.y, self.row_weights, weights, descent, shares), descent, shares)


def logistic_path(
    problem: Problem, costs: Sequence[float], tol: float, max_iter: int, workers: Workers
) -> Iterator[tuple[Linear, int]]:
    """The model, and the steps that it needed, for each of the ascending `costs`."""
    point = earlier = problem.at(np.zeros((problem.outputs, problem.X.width)))
    for cost in costs:
        penalties = problem.penalties / cost
        ahead = point if point is earlier else problem.at(2 * point.weights - earlier.weights)
        start = ahead if ahead.objective(penalties) < point.objective(penalties) else point
        earlier, (point, steps) = point, _minimise(problem, start, penalties, tol, max_iter, workers)
        yield problem.basis.model(point.weights), steps


def _minimise(
    problem: Problem, point: Point, penalties: Array, tol: float, max_iter: int, workers: Workers
) -> tuple[Point, int]:
    """Step until Newton's method expects to gain under `tol` of the objective; past `max_iter` means it never did."""
    value = point.objective(penalties)
    for iteration in range(max_iter):
        curvature = curvature_of(point.shares, problem.row_weights, penalties)
        if iteration % 3 == 0:  # it only steers, so it may be stale
            guide = guide_for(problem.X, problem.rotated, point.shares, curvature)
        descent = point.descent - penalties * point.weights
        step = newton_step(problem.X, curvature, guide, descent, workers.flag)
        workers.check()
        expected = np.vdot(descent, step)
        for halvings in range(40):
            trial = problem.at(point.weights + 0.5**halvings * step)
            if (reached := trial.objective(penalties)) <= value - 1e-4 * 0.5**halvings * expected:
                break
        else:
            return point, iteration + 1  # rounding leaves nothing to gain
        point, value = trial, reached
        if expected <= tol * value:
            return point, iteration + 1
    return point, max_iter + 1


@compiled
def _assess(X: Packed, y: Array, row_weights: Array, weights: Array, descent: Array, shares: Array) -> float:
    """The loss, in one pass that also fills `descent` and `shares`."""
    outputs, loss = len(weights), 0.0
    first = int(outputs == 1)  # the class of the first output; a class before it has the logit 0
    for row in range(len(y)):
        top, own = 0.0 if first else -np.inf, y[row] - first
        for c in range(outputs):
            shares[row, c] = dot(X, row, weights, c)
            top = max(top, shares[row, c])
        behind, total = top - (shares[row, own] if own >= 0 else 0.0), np.exp(-top) if first else 0.0
        for c in range(outputs):
            shares[row, c] = np.exp(max(shares[row, c] - top, -60.0))
            total += shares[row, c]
        loss += row_weights[row] * (behind + np.log(total))
        for c in range(outputs):
            shares[row, c] /= total
            miss = (c == own) - shares[row, c]
            if abs(miss) > 1e-14:
                add(X, row, row_weights[row] * miss, descent, c)
    return loss
