"""Discriminant analysis, Gaussian naive Bayes and the nearest mean, each from one set of class moments."""

from collections.abc import Callable, Sequence

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.solvers.blocks import gram_of, summed
from foldwise.solvers.gaussian import Gaussians
from foldwise.solvers.least_squares import shifted_solves
from foldwise.solvers.linear import Linear
from foldwise.workers import Workers


class Moments:
    """Each class's share of the weight and its mean, and the rows about those means."""

    def __init__(self, X: Array, y: Array, weights: Array | None, workers: Workers) -> None:
        self.X, self.y, self.weights, self.workers = X, y, weights, workers
        self.totals = np.bincount(y, weights)
        self.priors = self.totals / self.totals.sum()
        self.means = self.class_means(lambda rows: X[rows])

    def class_means(self, block: Callable[[slice], Array]) -> Array:
        """(classes, columns) weighted means of what `block` gives for some rows."""

        def sums(rows: slice) -> Array:
            members = np.arange(len(self.totals))[:, np.newaxis] == self.y[rows]
            return members * (1.0 if self.weights is None else self.weights[rows]) @ block(rows)

        return summed(sums, self.X, self.workers) / self.totals[:, np.newaxis]

    def within(self, rows: Rows | slice) -> Array:
        """Some rows, each less its class's mean."""
        centres = self.means.take(self.y[rows], axis=0)
        return np.subtract(self.X[rows], centres, out=centres)

    def weighted(self, rows: Rows | slice) -> Array:
        """The same, times the roots of the weights, so that their products add up to the scatter."""
        Z = self.within(rows)
        return Z if self.weights is None else Z * np.sqrt(self.weights[rows, np.newaxis])


def centroid_path(moments: Moments, metrics: Sequence[str]) -> list[Linear]:
    return [Linear(moments.means.T, -(moments.means**2).sum(axis=1) / 2)] * len(metrics)


def naive_bayes_path(moments: Moments, smoothings: Sequence[float]) -> list[Gaussians]:
    priors, means = moments.priors, moments.means
    variances = moments.class_means(lambda rows: moments.within(rows) ** 2)
    widest = (priors @ (variances + (means - priors @ means) ** 2)).max() or 1.0
    return [Gaussians(means, variances + smoothing * widest, np.log(priors)) for smoothing in smoothings]


def lda_path(moments: Moments, shrinkages: Sequence[float]) -> list[Linear]:
    """The pooled covariance, shrunk towards its mean variance. Each shrinkage lies strictly within (0, 1)."""
    means, total, (rows, columns) = moments.means, moments.totals.sum(), moments.X.shape
    if columns <= rows:
        gram = gram_of(moments.weighted, moments.X, moments.workers) / total
    else:  # Woodbury's identity keeps the solve to rows by rows
        Z = moments.weighted(slice(None)) / np.sqrt(total)
        gram = Z @ Z.T
    level = gram.trace() / columns or 1.0  # classes with no spread at all are still told apart, by distance
    penalties = [level * shrinkage / (1 - shrinkage) for shrinkage in shrinkages]
    if columns <= rows:
        solutions = list(shifted_solves(gram, means.T, penalties))
    else:
        duals = shifted_solves(gram, Z @ means.T, penalties)
        solutions = [(means.T - Z.T @ dual) / penalty for dual, penalty in zip(duals, penalties, strict=True)]
    return [_discriminant(moments, each / (1 - s)) for each, s in zip(solutions, shrinkages, strict=True)]


def _discriminant(moments: Moments, weights: Array) -> Linear:
    intercepts = np.log(moments.priors) - np.einsum("cj,jc->c", moments.means, weights) / 2
    if len(intercepts) == 2:
        weights, intercepts = np.diff(weights), np.diff(intercepts)
    return Linear(weights, intercepts, logits=True)


def qda_path(moments: Moments, shrinkages: Sequence[float]) -> list[Gaussians]:
    def decompose(c: int) -> tuple[Array, Array, Array]:
        rows = np.flatnonzero(moments.y == c)
        moving = (moments.X[rows] != moments.X[rows[0]]).any(axis=0)
        if not moving.any():
            raise ValueError("a class has a single distinct training row, so it has no covariance")
        return moving, *_principal_axes(moments.weighted(rows).compress(moving, axis=1))

    means = moments.means
    parts = moments.workers.map(decompose, range(len(means)))
    variances, axes = np.zeros_like(means), np.zeros((*means.shape, max(len(squares) for _, squares, _ in parts)))
    for c, (moving, squares, vectors) in enumerate(parts):
        variances[c, : len(squares)], axes[c, moving, : len(squares)] = squares / moments.totals[c], vectors
    levels = variances.mean(axis=1, keepdims=True)
    if 0 in shrinkages and (variances <= 1e-12 * levels).any():
        raise ValueError("a class's rows do not vary in every direction, so shrinkage must be above 0")
    return [Gaussians(means, (1 - s) * variances + s * levels, np.log(moments.priors), axes) for s in shrinkages]


def _principal_axes(Z: Array) -> tuple[Array, Array]:
    """Centred rows' sums of squares along their axes, and the axes. With few rows, only those that they span."""
    if len(Z) >= Z.shape[1]:
        squares, axes = np.linalg.eigh(Z.T @ Z)
        return squares.clip(0), axes
    squares, mixtures = np.linalg.eigh(Z @ Z.T)
    real = squares > 1e-13 * squares[-1]
    return squares[real], Z.T @ (mixtures[:, real] / np.sqrt(squares[real]))
