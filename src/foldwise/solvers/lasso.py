"""The lasso and the elastic net by coordinate descent, each penalty starting from the solution for the last.

Friedman, Hastie and Tibshirani, "Regularization paths for generalized linear models via coordinate descent" (2010).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array
from foldwise.solvers.compiled import compiled
from foldwise.solvers.least_squares import Centred
from foldwise.solvers.linear import Linear
from foldwise.solvers.packed import Packed, add, dot, pack
from foldwise.workers import Workers

FEWEST_PASSES, MOST_PASSES = 10, 100  # between one look at the duality gap and the next
FEWEST_ADMITTED = 50


class Descent(NamedTuple):
    """The columns of Z, and how far the fit has come."""

    columns: Packed  # a row for each; sparse ones are not centred
    offsets: Array  # (columns,) what centring would take from a product of two columns is the product of these
    squares: Array  # (columns,) each centred column's sum of squares
    weights: Array  # (columns,)
    residual: Array  # (1, width): the targets less the weighted `columns`
    pulls: Array  # (columns,) each centred column times the residual


class Paths:
    """One problem, ready for any number of paths."""

    def __init__(self, problem: Centred, workers: Workers) -> None:
        self.problem, self.workers = problem, workers
        self.start = _start(problem, workers)
        _descend(self.start, np.empty(0, np.intp), 0.0, 0.0)  # with no visits, it only fills in the pulls
        self.total_squares = float(np.vdot(problem.T, problem.T))

    def path(
        self, alphas: Sequence[float], l1_ratio: float, tol: float, max_iter: int
    ) -> Iterator[tuple[Linear, bool]]:
        """The model for each of the descending `alphas`, and whether it converged. All is as in `ElasticNet`."""
        start = self.start
        state = start._replace(weights=start.weights.copy(), residual=start.residual.copy(), pulls=start.pulls.copy())
        for alpha in alphas:
            penalty = alpha * self.problem.total
            converged = self._minimise(state, penalty * l1_ratio, penalty * (1 - l1_ratio), tol, max_iter)
            yield self.problem.model(state.weights[:, np.newaxis].copy()), converged

    def _minimise(self, state: Descent, l1: float, l2: float, tol: float, max_iter: int) -> bool:
        done, random = 0, np.random.default_rng(0)
        while self._gap(state, l1, l2) > tol * self.total_squares:
            if done >= max_iter:
                return False
            self.workers.check()
            passes = min(FEWEST_PASSES + done // 4, MOST_PASSES, max_iter - done)
            # In one fixed order, columns that share a common factor can take many times the passes.
            visits = random.permuted(np.tile(_working_set(state, l1), (passes, 1)), axis=1)
            _descend(state, visits.ravel(), l1, l2)
            done += passes
        return True

    def _gap(self, state: Descent, l1: float, l2: float) -> float:
        """The duality gap, which the objective's distance from its least value cannot exceed."""
        weights = state.weights
        along_targets = self.total_squares - weights @ self.start.pulls
        squares = along_targets - weights @ state.pulls + l2 * weights @ weights
        scale = l1 / max(l1, np.abs(state.pulls - l2 * weights).max())
        return squares * (1 + scale**2) / 2 + l1 * np.abs(weights).sum() - scale * along_targets


def _start(problem: Centred, workers: Workers) -> Descent:
    rows, columns = problem.X.shape
    offsets, targets = np.zeros(columns), problem.T[:, 0]
    if sp.issparse(problem.X):
        Z, offsets = sp.csc_array(problem.X.multiply(problem.roots)), problem.centre * np.sqrt(problem.total)
    elif columns < rows:
        Z, targets = _square(*problem.normal_equations(workers))
    else:
        Z = problem.rows()
    packed, uncentred = pack(Z.T), (Z * Z).sum(axis=0)
    squares, residual = uncentred - offsets**2, np.zeros((1, packed.width))
    squares[squares <= 1e-10 * uncentred] = 0  # all that is left of a constant column is rounding
    residual[0, : len(targets)] = targets
    return Descent(packed, offsets, squares, np.zeros(columns), residual, np.zeros(columns))


def _square(gram: Array, right: Array) -> tuple[Array, Array]:
    """Rows and targets with these normal equations, and no more rows than columns."""
    lengths = np.sqrt(gram.diagonal())
    scales = 1 / np.where(lengths > 0, lengths, 1)
    values, axes = np.linalg.eigh(gram * np.outer(scales, scales))
    real = values > 1e-12
    roots, axes = np.sqrt(values[real]), axes[:, real].T
    return roots[:, np.newaxis] * axes * lengths, axes @ (scales * right[:, 0]) / roots


def _working_set(state: Descent, l1: float) -> Array:
    """The columns in use, and at most as many again of those that the residual pulls hardest."""
    used = state.weights != 0
    waiting = np.flatnonzero(~used & (np.abs(state.pulls) > l1))
    used[waiting[np.argsort(-np.abs(state.pulls[waiting]))[: max(FEWEST_ADMITTED, used.sum())]]] = True
    return np.flatnonzero(used & (state.squares > 0))


@compiled
def _descend(state: Descent, visits: Array, l1: float, l2: float) -> None:
    """Give each visited column in turn its best weight, and at the end bring all the pulls up to date."""
    columns, offsets, squares, weights, residual, pulls = state
    only, offset = np.int64(0), 0.0  # `only` is the residual's one row
    for j in range(len(weights)):
        offset += offsets[j] * weights[j]
    for j in visits:
        pull = dot(columns, j, residual, only) + offsets[j] * offset + squares[j] * weights[j]
        change = np.copysign(max(abs(pull) - l1, 0.0), pull) / (squares[j] + l2) - weights[j]
        if change:
            add(columns, j, -change, residual, only)
            weights[j] += change
            offset += change * offsets[j]
    for j in range(len(weights)):
        pulls[j] = dot(columns, j, residual, only) + offsets[j] * offset if squares[j] else 0.0
