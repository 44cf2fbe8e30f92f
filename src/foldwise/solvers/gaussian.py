"""Classifiers that model each class as a Gaussian, from one set of class moments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from foldwise.arrays import Array, Prediction
from foldwise.solvers.least_squares import shifted_solves
from foldwise.solvers.linear import Linear
from foldwise.stored import stored
from foldwise.workers import Workers


@stored("gaussians")
@dataclass(frozen=True)
class Gaussians:
    means: Array  # (classes, columns)
    variances: Array  # (classes, columns): along `axes`, then the one variance of every direction that they leave out
    log_priors: Array
    axes: Array | None = None  # (classes, columns, up to columns), padded with zeros; None for the columns themselves

    def predict(self, X: Array, workers: Workers) -> Prediction:
        return predict_together([self], X, workers)[0]


def predict_together(models: Sequence[Gaussians], X: Array, workers: Workers) -> list[Prediction]:
    """The answers of models that differ only in their variances."""
    means, axes = models[0].means, models[0].axes
    variances = np.stack([model.variances for model in models])  # (models, classes, columns)
    precisions = 1 / variances
    if axes is None:
        centre = means.mean(axis=0)
        Z, means = (X - centre).T, means - centre
        spreads = precisions @ (Z * Z) - 2 * (means * precisions) @ Z + (means**2 * precisions).sum(2, keepdims=True)
    else:
        spreads = np.stack(
            workers.map(lambda c: _spreads(X - means[c], axes[c], precisions[:, c]), range(len(means))), 1
        )
    log_joints = models[0].log_priors - (spreads.mT + np.log(variances).sum(axis=2)[:, np.newaxis]) / 2
    return [Prediction.from_probabilities(softmax(each, axis=1)) for each in log_joints]


def _spreads(Z: Array, axes: Array, precisions: Array) -> Array:
    """(models, rows) squared Mahalanobis distances from one class's mean."""
    moving, count = np.flatnonzero(axes.any(axis=1)), np.count_nonzero(axes.any(axis=0))
    squares = np.square(Z.take(moving, axis=1) @ axes[moving, :count])
    spreads = precisions[:, :count] @ squares.T
    if count < len(axes):
        spreads += precisions[:, -1:] * (np.einsum("ij,ij->i", Z, Z) - squares.sum(axis=1))
    return spreads


def _moments(X: Array, y: Array) -> tuple[Array, Array, Array]:
    """Each class's share and mean, and each row less its class's mean."""
    counts = np.bincount(y)
    means = np.array([X[y == c].mean(axis=0, dtype=float) for c in range(len(counts))])
    return counts / len(y), means, X - means[y]


def naive_bayes_path(X: Array, y: Array, smoothings: Sequence[float], workers: Workers) -> list[Gaussians]:
    priors, means, within = _moments(X, y)
    variances = np.array([(within[y == c] ** 2).mean(axis=0) for c in range(len(priors))])
    widest = (priors @ (variances + (means - priors @ means) ** 2)).max() or 1.0
    return [Gaussians(means, variances + smoothing * widest, np.log(priors)) for smoothing in smoothings]


def lda_path(X: Array, y: Array, shrinkages: Sequence[float], workers: Workers) -> list[Linear]:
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


def qda_path(X: Array, y: Array, shrinkages: Sequence[float], workers: Workers) -> list[Gaussians]:
    priors, means, within = _moments(X, y)
    moving = np.array([within[y == c].any(axis=0) for c in range(len(priors))])
    if not moving.any(axis=1).all():
        raise ValueError("a class has a single distinct training row, so it has no covariance")
    parts = workers.map(lambda c: _principal_axes(within[y == c].compress(moving[c], axis=1)), range(len(priors)))
    variances, axes = np.zeros_like(means), np.zeros((*means.shape, max(len(values) for values, _ in parts)))
    for c, (values, vectors) in enumerate(parts):
        variances[c, : len(values)], axes[c, moving[c], : len(values)] = values, vectors
    levels = variances.mean(axis=1, keepdims=True)
    return [Gaussians(means, (1 - s) * variances + s * levels, np.log(priors), axes) for s in shrinkages]


def _principal_axes(Z: Array) -> tuple[Array, Array]:
    """The variances of centred rows, and their directions. With few rows, only the directions that they span."""
    if len(Z) >= Z.shape[1]:
        variances, axes = np.linalg.eigh(Z.T @ Z / len(Z))
        return variances.clip(0), axes
    squares, mixtures = np.linalg.eigh(Z @ Z.T)
    real = squares > 1e-13 * squares[-1]
    return squares[real] / len(Z), Z.T @ (mixtures[:, real] / np.sqrt(squares[real]))
