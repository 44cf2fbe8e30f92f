"""Classifiers that model each class as a Gaussian, from one set of class moments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from foldwise.arrays import Array, Prediction
from foldwise.solvers.linear import Linear, shifted_solves
from foldwise.stored import stored
from foldwise.workers import Workers


@stored("gaussians")
@dataclass(frozen=True)
class Gaussians:
    means: Array  # (classes, columns)
    variances: Array  # (classes, columns), along `axes`
    log_priors: Array
    axes: Array | None = None  # (classes, columns, columns); None for the columns themselves

    def predict(self, X: Array, workers: Workers) -> Prediction:
        precisions = 1 / self.variances
        if self.axes is None:
            centre = self.means.mean(axis=0)
            Z, means = X - centre, self.means - centre
            spread = (Z * Z) @ precisions.T - 2 * Z @ (means * precisions).T + (means**2 * precisions).sum(1)
        else:
            each = zip(self.means, self.axes, precisions, strict=True)
            spread = np.column_stack([((X - mean) @ axes) ** 2 @ precision for mean, axes, precision in each])
        log_joint = self.log_priors - (spread + np.log(self.variances).sum(axis=1)) / 2
        return Prediction.from_probabilities(softmax(log_joint, axis=1))


def _moments(X: Array, y: Array) -> tuple[Array, Array, Array]:
    """Each class's share and mean, and each row less its class's mean."""
    counts = np.bincount(y)
    means = np.array([X[y == c].mean(axis=0, dtype=float) for c in range(len(counts))])
    return counts / len(y), means, X - means[y]


def naive_bayes_path(X: Array, y: Array, smoothings: Sequence[float]) -> list[Gaussians]:
    priors, means, within = _moments(X, y)
    variances = np.array([(within[y == c] ** 2).mean(axis=0) for c in range(len(priors))])
    widest = (priors @ (variances + (means - priors @ means) ** 2)).max() or 1.0
    return [Gaussians(means, variances + smoothing * widest, np.log(priors)) for smoothing in smoothings]


def lda_path(X: Array, y: Array, shrinkages: Sequence[float]) -> list[Linear]:
    """The pooled covariance, shrunk towards its mean variance. Each shrinkage lies strictly within (0, 1)."""
    priors, means, within = _moments(X, y)
    Z = within / np.sqrt(len(y))
    # Classes with no spread at all are still told apart, by distance.
    level = np.einsum("ij,ij->", Z, Z) / Z.shape[1] or 1.0
    penalties = [level * shrinkage / (1 - shrinkage) for shrinkage in shrinkages]
    if Z.shape[1] <= len(Z):
        solutions = list(shifted_solves(Z.T @ Z, means.T, penalties))
    else:  # Woodbury's identity keeps the solve to rows by rows
        duals = shifted_solves(Z @ Z.T, Z @ means.T, penalties)
        solutions = [(means.T - Z.T @ dual) / penalty for dual, penalty in zip(duals, penalties, strict=True)]
    models = []
    for solution, shrinkage in zip(solutions, shrinkages, strict=True):
        weights = solution / (1 - shrinkage)
        intercepts = np.log(priors) - np.einsum("cj,jc->c", means, weights) / 2
        if len(priors) == 2:
            weights, intercepts = np.diff(weights), np.diff(intercepts)
        models.append(Linear(weights, intercepts, logits=True))
    return models


def qda_path(X: Array, y: Array, shrinkages: Sequence[float]) -> list[Gaussians]:
    priors, means, within = _moments(X, y)
    classes = (within[y == c] for c in range(len(priors)))
    variances, axes = np.linalg.eigh([rows.T @ rows / len(rows) for rows in classes])
    levels = variances.mean(axis=1, keepdims=True)
    if not levels.all():
        raise ValueError("a class has a single distinct training row, so it has no covariance")
    return [Gaussians(means, (1 - s) * variances.clip(0) + s * levels, np.log(priors), axes) for s in shrinkages]
