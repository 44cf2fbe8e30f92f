"""L2-penalised logistic regression along a path of C, by Newton's method with conjugate gradients.

The preconditioner is the Hessian with each row's curvature averaged over the classes. For two classes that
is the Hessian itself, so one conjugate-gradient step is a full Newton step.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular
from scipy.special import expit

from foldwise.arrays import Array, Matrix, dense
from foldwise.solvers.linear import Linear
from foldwise.solvers.pairwise import NARROW
from foldwise.workers import Workers

WIDE = 1200  # past this many columns only the Hessian's diagonal is worth forming
Operator = Callable[[Array], Array]


class Problem:
    """Weights are (outputs, columns + 1) and logits (outputs, rows); two classes have one output."""

    def __init__(self, X: Matrix, y: Array, row_weights: Array, intercept: bool) -> None:
        ones = np.full((len(y), 1), float(intercept))
        if sp.issparse(X):
            self.used, self.centre = np.arange(X.shape[1]), np.zeros(X.shape[1])
            self.X = sp.hstack([X, ones], format="csr", dtype=float)
        else:
            self.used = np.flatnonzero(np.ptp(X, axis=0) if intercept else X.any(axis=0))
            X = X.take(self.used, axis=1)
            self.centre = intercept * X.mean(axis=0, dtype=float)
            self.X = np.hstack([X - self.centre, ones])
        # Curvature only steers the steps, so float32 costs no accuracy in the end.
        self.rough = self.X.astype(np.float32) if NARROW < self.X.shape[1] <= WIDE else self.X
        self.penalised = np.append(np.ones(len(self.used)), not intercept)
        self.targets = (y == np.arange(y.max() + 1)[:, np.newaxis])[int(y.max() == 1) :].astype(float)
        self.row_weights = row_weights

    def logits(self, weights: Array) -> Array:
        return np.ascontiguousarray((self.X @ weights.T).T)

    def evaluate(self, weights: Array, logits: Array, penalty: Array) -> tuple[float, Array]:
        """The objective, and the probabilities."""
        if len(logits) == 1:
            against = logits * (1 - 2 * self.targets)
            losses, shares = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))), expit(logits)
        else:
            shifted = logits - logits.max(axis=0)
            shares = np.exp(np.maximum(shifted, -40))
            totals = shares.sum(axis=0)
            losses, shares = np.log(totals) - (shifted * self.targets).sum(axis=0), shares / totals
        return float(losses.ravel() @ self.row_weights + np.vdot(weights * penalty, weights) / 2), shares

    def curvature(self, shares: Array, penalty: Array) -> tuple[Operator, Array, Matrix]:
        """The Hessian as an operator, each row's mean curvature, and the rows, less those with next to none."""
        bend = (shares * (1 - shares)).mean(axis=0) * self.row_weights
        live = np.flatnonzero(bend >= 1e-3 * bend.mean()) if self.rough is not self.X else slice(None)
        X, kind = self.rough[live], self.rough.dtype
        p, weighted = shares[:, live].astype(kind), (shares * self.row_weights)[:, live].astype(kind)

        def hessian(direction: Array) -> Array:
            change = (X @ direction.T.astype(kind)).T
            return (weighted * (change - (p * change).sum(axis=0))) @ X + penalty * direction

        return hessian, bend[live], X


def _preconditioner(X: Matrix, bend: Array, penalty: Array) -> Operator:
    if X.shape[1] > WIDE:
        diagonal = bend @ (X.multiply(X) if sp.issparse(X) else X * X) + penalty + 1e-300
        return lambda residual: residual / diagonal
    root = np.sqrt(bend).astype(X.dtype)[:, np.newaxis]
    scaled = X.multiply(root) if sp.issparse(X) else X * root
    gram = dense(scaled.T @ scaled).astype(float)
    gram.flat[:: len(gram) + 1] += penalty + 100 * np.finfo(X.dtype).eps * gram.diagonal() + 1e-30
    factor = np.linalg.cholesky(gram).T

    def solve(residual: Array) -> Array:
        half = solve_triangular(factor, residual.T, trans="T", check_finite=False)
        return solve_triangular(factor, half, check_finite=False).T

    return solve


def _conjugate_gradients(hessian: Operator, precondition: Operator, residual: Array, workers: Workers) -> Array:
    step, direction = np.zeros_like(residual), precondition(residual)
    size = first = np.vdot(residual, direction)
    for _ in range(200):
        workers.check()
        bent = hessian(direction)
        if not (curvature := np.vdot(direction, bent)) > 0:
            break
        step += size / curvature * direction
        residual = residual - size / curvature * bent
        guided = precondition(residual)
        size, previous = np.vdot(residual, guided), size
        if size <= 0.01 * first:
            break
        direction = guided + size / previous * direction
    return step


def _minimise(
    problem: Problem, weights: Array, penalty: Array, tol: float, max_iter: int, workers: Workers
) -> tuple[Array, int]:
    """Step until Newton's method expects to gain under `tol` of the objective; past `max_iter` means it never did."""
    logits = problem.logits(weights)
    value, shares = problem.evaluate(weights, logits, penalty)
    for iteration in range(max_iter):
        descent = ((problem.targets - shares) * problem.row_weights) @ problem.X - penalty * weights
        hessian, bend, rows = problem.curvature(shares, penalty)
        if iteration % 4 == 0 or len(weights) == 1:  # for many classes it is only a guide, so it may be stale
            precondition = _preconditioner(rows, bend, penalty)
        step = _conjugate_gradients(hessian, precondition, descent, workers)
        expected, moved = np.vdot(descent, step), problem.logits(step)
        for length in 0.5 ** np.arange(40):
            trial, shares = problem.evaluate(weights + length * step, logits + length * moved, penalty)
            if trial <= value - 1e-4 * length * expected:
                break
        else:
            return weights, iteration + 1  # rounding leaves nothing to gain
        weights, logits, value = weights + length * step, logits + length * moved, trial
        if expected <= tol * value:
            return weights, iteration + 1
    return weights, max_iter + 1


def logistic_path(
    problem: Problem, columns: int, costs: Sequence[float], tol: float, max_iter: int, workers: Workers
) -> Iterator[tuple[Linear, int]]:
    """The model, and the steps that it needed, for each of the ascending `costs`."""
    weights = earlier = np.zeros((len(problem.targets), problem.X.shape[1]))
    for cost in costs:
        penalty = problem.penalised / cost
        guesses = (weights, 2 * weights - earlier)
        start = min(guesses, key=lambda guess: problem.evaluate(guess, problem.logits(guess), penalty)[0])
        earlier, (weights, steps) = weights, _minimise(problem, start, penalty, tol, max_iter, workers)
        full = np.zeros((columns, len(weights)))
        full[problem.used] = weights[:, :-1].T
        yield Linear(full, weights[:, -1] - weights[:, :-1] @ problem.centre, logits=True), steps
