"""Linear models, and the penalised least squares that ridge and discriminant analysis come down to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import expit, softmax

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.stored import stored
from foldwise.workers import Workers


@stored("linear")
@dataclass(frozen=True)
class Linear:
    weights: Array  # (columns, classes), or (columns, 1) for the second of two classes
    intercepts: Array
    logits: bool = False  # whether the decision values are log odds
    binarize: float | None = None  # if set, a column counts as 1 above this and 0 otherwise

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        decisions = (X if self.binarize is None else self.binarize < X) @ self.weights + self.intercepts
        return Prediction.from_decisions(decisions, probabilities(decisions) if self.logits else None)


def probabilities(logits: Array) -> Array:
    return expit(np.hstack([-logits, logits])) if logits.shape[1] == 1 else softmax(logits, axis=1)


def shifted_solves(gram: Array, right: Array, penalties: Sequence[float]) -> Iterator[Array]:
    """(gram + penalty I)^-1 right. Cholesky, unlike an eigen-decomposition, is blind to the columns' scales."""
    for penalty in penalties:
        shifted = gram.copy()
        shifted.flat[:: len(gram) + 1] += penalty
        try:
            yield linalg.cho_solve((np.linalg.cholesky(shifted).T, False), right, check_finite=False)
        except linalg.LinAlgError:
            yield linalg.lstsq(shifted, right)[0]


def signed_targets(y: Array) -> Array:
    """+1 for a row's class and -1 for the others; two classes need only the second column."""
    targets = np.where(y[:, np.newaxis] == np.arange(y.max() + 1), 1.0, -1.0)
    return targets[:, 1:] if targets.shape[1] == 2 else targets


def ridge_path(X: Array, y: Array, row_weights: Array, alphas: Sequence[float], intercept: bool) -> list[Linear]:
    targets, shares = signed_targets(y), intercept * row_weights / row_weights.sum()
    centre, level, root = shares @ X, shares @ targets, np.sqrt(row_weights)[:, np.newaxis]
    Z, T = X - centre, (targets - level) * root
    if (root != 1).any():
        Z *= root
    if Z.shape[1] <= len(Z):
        solutions = shifted_solves(Z.T @ Z, Z.T @ T, alphas)
    else:
        solutions = (Z.T @ dual for dual in shifted_solves(Z @ Z.T, T, alphas))
    return [Linear(weights, level - centre @ weights) for weights in solutions]


def ridge_leave_one_out(X: Array, y: Array, alphas: Sequence[float], intercept: bool) -> Iterator[Array]:
    """Each row's decision values when it is left out: its residual grows by 1 / (1 - leverage)."""
    targets = signed_targets(y)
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
