"""The penalised least squares that ridge, the lasso and discriminant analysis come down to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy import linalg

from foldwise.arrays import Array, Matrix, chunks
from foldwise.solvers.blocks import CELLS, summed
from foldwise.solvers.linear import Linear
from foldwise.workers import Workers

RESIDUAL, MOST_STEPS = 1e-9, 5000  # where conjugate gradients stop
TOLERABLE = 1e-4  # a residual that still serves, if the steps run out


def targets_of(y: Array) -> Array:
    """(rows, outputs): a regression's numbers, or +1 for a row's class and -1 for the others.

    Two classes need only the second column. Floats that have this shape already are left as they are.
    """
    if y.dtype.kind == "f":
        return y.reshape(len(y), -1)
    targets = np.where(y[:, np.newaxis] == np.arange(y.max() + 1), 1.0, -1.0)
    return targets[:, 1:] if targets.shape[1] == 2 else targets


class Centred:
    """A weighted problem with an intercept, as a plain one without: `Z @ weights` should come near `T`.

    Z and T are the rows and the targets less their means, times the roots of the rows' weights.
    """

    def __init__(self, X: Matrix, y: Array, row_weights: Array | None, intercept: bool, workers: Workers) -> None:
        self.weighted, self.regression = row_weights is not None, y.dtype.kind == "f"
        row_weights = np.ones(len(y)) if row_weights is None else row_weights
        self.total = float(row_weights.sum())
        targets, shares = targets_of(y), intercept * row_weights / self.total
        self.X = sp.csr_array(X, dtype=float) if sp.issparse(X) else X
        self.centre = shares @ self.X if sp.issparse(X) else summed(lambda rows: shares[rows] @ X[rows], X, workers)
        self.level, self.roots = shares @ targets, np.sqrt(row_weights)[:, np.newaxis]
        self.T = (targets - self.level) * self.roots

    def rows(self, rows: slice = slice(None)) -> Array:
        """Some rows of Z, for a dense table."""
        Z = self.X[rows] - self.centre
        if self.weighted:
            Z *= self.roots[rows]
        return Z

    def normal_equations(self, workers: Workers) -> tuple[Array, Array]:
        """`Z.T @ Z` and `Z.T @ T`, for a dense table."""

        def products(rows: slice) -> Array:
            Z = self.rows(rows)
            return np.hstack([Z.T @ Z, Z.T @ self.T[rows]])

        both, columns = summed(products, self.X, workers), len(self.centre)
        return both[:, :columns], both[:, columns:]

    def times(self, weights: Array) -> Array:
        """`Z @ weights`, which leaves a sparse table sparse."""
        return self.roots[:, 0] * (self.X @ weights - self.centre @ weights)

    def transposed_times(self, amounts: Array) -> Array:
        amounts = self.roots[:, 0] * amounts
        return amounts @ self.X - amounts.sum() * self.centre

    def model(self, weights: Array) -> Linear:
        return Linear(weights, self.level - self.centre @ weights, regression=self.regression)


@dataclass(frozen=True)
class Products:
    """All that ridge needs to know of some dense rows. Those of separate rows can be pooled."""

    total: float  # the rows' weight
    centre: Array  # (columns,)
    level: Array  # (outputs,)
    gram: Array  # (columns, columns)
    right: Array  # (columns, outputs)

    @classmethod
    def of(cls, problem: Centred, workers: Workers) -> Self:
        return cls(problem.total, problem.centre, problem.level, *problem.normal_equations(workers))

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """The spread within the parts, plus that between their means. Nothing is subtracted, so nothing cancels."""
        totals = np.array([part.total for part in parts])
        centres, levels = np.array([part.centre for part in parts]), np.array([part.level for part in parts])
        centre, level = totals @ centres / totals.sum(), totals @ levels / totals.sum()
        offsets = (centres - centre).T * totals
        gram = sum((part.gram for part in parts), offsets @ (centres - centre))
        right = sum((part.right for part in parts), offsets @ (levels - level))
        return cls(totals.sum(), centre, level, gram, right)

    def ridge_path(self, alphas: Sequence[float], *, regression: bool) -> list[Linear]:
        solutions = np.array(list(shifted_solves(self.gram, self.right, alphas)))  # (alphas, columns, outputs)
        intercepts = self.level - self.centre @ solutions
        return [Linear(*each, regression=regression) for each in zip(solutions, intercepts, strict=True)]


def shifted_solves(gram: Array, right: Array, penalties: Sequence[float]) -> Iterator[Array]:
    """(gram + penalty I)^-1 right. Cholesky, unlike an eigen-decomposition, is blind to the columns' scales."""
    for part in chunks(len(penalties), CELLS // max(1, gram.size)):  # small ones share the calls
        shifted = np.tile(gram, (len(penalties[part]), 1, 1))
        shifted.reshape(len(shifted), -1)[:, :: len(gram) + 1] += np.reshape(penalties[part], (-1, 1))
        yield from _solves(shifted, right)


def _solves(matrices: Array, right: Array) -> list[Array]:
    try:
        return [linalg.lapack.dpotrs(lower.T, right)[0] for lower in np.linalg.cholesky(matrices)]
    except linalg.LinAlgError:  # one is singular to rounding
        if len(matrices) == 1:
            return [linalg.lstsq(matrices[0], right)[0]]
        return [_solves(matrix[np.newaxis], right)[0] for matrix in matrices]


def ridge_path(problem: Centred, alphas: Sequence[float], workers: Workers) -> list[Linear]:
    rows, columns = problem.X.shape
    if sp.issparse(problem.X):
        by_output = [_sparse_solves(problem, target, np.array(alphas, float), workers) for target in problem.T.T]
        solutions = list(np.stack(by_output, axis=2))
    elif columns <= rows:
        return Products.of(problem, workers).ridge_path(alphas, regression=problem.regression)
    else:
        Z = problem.rows()
        solutions = [Z.T @ dual for dual in shifted_solves(Z @ Z.T, problem.T, alphas)]
    return [problem.model(weights) for weights in solutions]


def _sparse_solves(problem: Centred, target: Array, alphas: Array, workers: Workers) -> Array:
    """(alphas, columns), by conjugate gradients on the shorter side of the table."""
    forth, back = problem.times, problem.transposed_times
    if len(problem.centre) <= len(target):
        return shifted_gradients(lambda weights: back(forth(weights)), back(target), alphas, workers)
    return np.array([back(dual) for dual in shifted_gradients(lambda dual: forth(back(dual)), target, alphas, workers)])


def shifted_gradients(times: Callable[[Array], Array], right: Array, penalties: Array, workers: Workers) -> Array:
    """(penalties, size): `shifted_solves` for a matrix that is known only by its products.

    Every penalty's residual is a multiple of the smallest one's, so one product serves a step of them all:
    Jegerlehner, "Krylov space solvers for shifted linear systems" (1996).
    """
    least = penalties.min()
    solutions, directions = np.zeros((len(penalties), len(right))), np.tile(right, (len(penalties), 1))
    multiples, ratios = np.ones((2, len(penalties)))
    residual, direction, size, step, carried = right, right, right @ right, 1.0, 0.0
    enough = RESIDUAL**2 * size
    for _ in range(MOST_STEPS):
        workers.check()
        live = np.flatnonzero(multiples**2 * size > enough)
        if not len(live):
            break
        bent = times(direction) + least * direction
        earlier_step, step = step, size / (direction @ bent)
        ratios = 1 / (1 + step * (penalties - least) + step * carried / earlier_step * (1 - ratios))
        multiples, residual = multiples * ratios, residual - step * bent
        carried, size = residual @ residual / size, residual @ residual
        direction = residual + carried * direction
        for at in live:
            solutions[at] += step * ratios[at] * directions[at]
            directions[at] = multiples[at] * residual + carried * ratios[at] ** 2 * directions[at]
    if size > TOLERABLE**2 * (right @ right):
        raise ValueError(
            f"ridge did not converge on these sparse rows at alpha={least:g}; raise it, or scale the columns"
        )
    return solutions


def ridge_leave_one_out(X: Array, y: Array, alphas: Sequence[float], intercept: bool) -> Iterator[Array]:
    """Each row's decision values when it is left out: its residual grows by 1 / (1 - leverage)."""
    targets = targets_of(y)
    Z, T = X - intercept * X.mean(axis=0, dtype=float), targets - intercept * targets.mean(axis=0)
    if Z.shape[1] < len(Z) - 1:
        for inverse in shifted_solves(Z.T @ Z, Z.T, alphas):
            slack = 1 - intercept / len(Z) - np.einsum("ij,ji->i", Z, inverse)
            yield targets - (T - Z @ (inverse @ T)) / slack[:, np.newaxis]
    else:
        # Leverages near 1 would cancel, so work with the dual. Centring leaves the Gram matrix no weight
        # along the constant vector; any weight there is harmless, and keeps it well conditioned.
        gram, centring = Z @ Z.T, np.eye(len(Z)) - intercept / len(Z)
        for inverse in shifted_solves(gram + intercept * gram.trace() / gram.size, centring, alphas):
            yield targets - inverse @ T / inverse.diagonal()[:, np.newaxis]
