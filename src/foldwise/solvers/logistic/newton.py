"""Newton's method with a backtracking line search, each C starting from the solutions for the smaller ones."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix
from foldwise.solvers.linear import Linear
from foldwise.solvers.logistic.basis import Basis
from foldwise.solvers.logistic.direct import Direct
from foldwise.solvers.logistic.iterative import Iterative
from foldwise.solvers.logistic.problem import Point, Problem
from foldwise.workers import Workers

MOST_DIRECT = 2_000_000  # products in the whole Hessian; past this, conjugate gradients are clearly faster


class Path:
    """One table, ready to be fitted at any C."""

    def __init__(self, X: Matrix, y: Array, row_weights: Array, intercept: bool, workers: Workers) -> None:
        self.outputs, self.workers = 1 if y.max() == 1 else int(y.max()) + 1, workers
        direct = X.shape[0] * (self.outputs * (min(X.shape) + 1)) ** 2 <= MOST_DIRECT
        self.basis, X = Basis.of(X, intercept, np.float64 if direct else np.float32, workers)
        self.problem: Problem
        if direct and not sp.issparse(X):
            self.problem = Direct(X, y, row_weights, self.outputs)
        else:
            self.problem = Iterative(X, y, row_weights, self.basis.axes is not None, workers)
        self.penalties = self.basis.penalties(self.problem.width, intercept)

    def models(self, costs: Sequence[float], tol: float, max_iter: int) -> Iterator[tuple[Linear, int]]:
        """The model, and the steps that it needed, for each of the ascending `costs`."""
        problem = self.problem
        point = earlier = problem.at(np.zeros((self.outputs, problem.width)))
        for cost in costs:
            penalties = self.penalties / cost
            ahead = point if point is earlier else problem.at(2 * point.weights - earlier.weights)
            start = ahead if ahead.objective(penalties) < point.objective(penalties) else point
            earlier, (point, steps) = point, _minimise(problem, start, penalties, tol, max_iter, self.workers)
            yield self.basis.model(point.weights), steps


def _minimise(
    problem: Problem, point: Point, penalties: Array, tol: float, max_iter: int, workers: Workers
) -> tuple[Point, int]:
    """Step until Newton's method expects to gain under `tol` of the objective; past `max_iter` means it never did."""
    value = point.objective(penalties)
    for iteration in range(max_iter):
        descent = point.descent - penalties * point.weights
        step = problem.step(point, penalties, descent)
        workers.check()
        expected = np.vdot(descent, step)
        for halvings in range(40):
            trial = problem.at(point.weights + 0.5**halvings * step)
            if (reached := trial.objective(penalties)) <= value - 1e-4 * 0.5**halvings * expected:
                break
        else:
            trial, reached, expected = point, value, 0  # rounding leaves nothing to gain
        point, value = trial, reached
        if expected <= tol * value and problem.may_stop():
            return point, iteration + 1
    return point, max_iter + 1
