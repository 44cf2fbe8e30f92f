"""Newton's method with a backtracking line search, each C starting from the solutions for the smaller ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix
from foldwise.solvers.compiled import compiled, hot
from foldwise.solvers.linear import Linear
from foldwise.solvers.logistic.basis import Basis
from foldwise.solvers.logistic.curvature import curvature_of, guide_for, misleads, newton_step
from foldwise.solvers.packed import Packed, add, dot, pack
from foldwise.workers import Workers

LEAST_LOGIT = -60.0  # keeps probabilities clear of denormals, which are slow
BAND = 8  # rows taken through each stage together: they stay in the cache, and overlap their exponentials
SPARSE_LEADING = 128
STALE = 24  # a guide only steers, so it is kept for this many passes over the rows, which cost about as much as it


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
        self.X = pack(X)
        if sp.issparse(X):
            self.rotated = X[:, :SPARSE_LEADING].toarray().astype(np.float32)
        else:
            self.rotated = np.empty((len(y), 0), np.float32) if self.basis.axes is None else X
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
    value, served = point.objective(penalties), STALE
    for iteration in range(max_iter):
        curvature = curvature_of(point.shares, problem.row_weights, penalties)
        if served >= STALE:
            guide, served = guide_for(problem.X, problem.rotated, point.shares, curvature), 0
        descent = point.descent - penalties * point.weights
        step, passes = newton_step(problem.X, curvature, guide, descent, workers.flag)
        served += passes
        workers.check()
        expected = np.vdot(descent, step)
        for halvings in range(40):
            trial = problem.at(point.weights + 0.5**halvings * step)
            if (reached := trial.objective(penalties)) <= value - 1e-4 * 0.5**halvings * expected:
                break
        else:
            trial, reached, expected = point, value, 0  # rounding leaves nothing to gain
        point, value = trial, reached
        if expected <= tol * value:
            if not misleads(guide, problem.X, curvature):
                return point, iteration + 1
            served = STALE
    return point, max_iter + 1


@compiled
def _assess(X: Packed, y: Array, row_weights: Array, weights: Array, descent: Array, shares: Array) -> float:
    """The loss, in one pass that also fills `descent` and `shares`."""
    loss = 0.0
    for first in range(0, len(y), BAND):
        rows = range(first, min(first + BAND, len(y)))
        for c in range(len(weights)):
            for row in rows:
                shares[row, c] = dot(X, row, weights, c)
        for row in rows:
            loss += row_weights[row] * (
                _sigmoid(shares, row, y[row]) if len(weights) == 1 else _softmax(shares, row, y[row])
            )
        for c in range(len(weights)):
            for row in rows:
                miss = (c + (len(weights) == 1) == y[row]) - shares[row, c]
                if abs(miss) > 1e-14:
                    add(X, row, row_weights[row] * miss, descent, c)
    return loss


@hot
def _softmax(shares: Array, row: int, label: int) -> float:
    """Turn a row's logits into probabilities, and return its loss."""
    top, own, total = -np.inf, shares[row, label], 0.0
    for c in range(shares.shape[1]):
        top = max(top, shares[row, c])
    for c in range(shares.shape[1]):
        shares[row, c] = np.exp(max(shares[row, c] - top, LEAST_LOGIT))
        total += shares[row, c]
    for c in range(shares.shape[1]):
        shares[row, c] /= total
    return top - own + np.log(total)


@hot
def _sigmoid(shares: Array, row: int, label: int) -> float:
    """The same for the one logit of two classes."""
    logit = shares[row, 0]
    odds = np.exp(max(-abs(logit), LEAST_LOGIT))
    shares[row, 0] = max(odds, np.float64(logit > 0)) / (1 + odds)
    return max(logit * (1 - 2 * label), 0.0) + np.log(1 + odds)
