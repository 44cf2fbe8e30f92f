"""Classifiers that model each class as a Gaussian. They predict with NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Prediction, softmax
from foldwise.solvers.blocks import over_blocks
from foldwise.workers import Workers


@dataclass(frozen=True)
class Gaussians:
    means: Array  # (classes, columns)
    variances: Array  # (classes, columns): along `axes`, then the one variance of every direction that they leave out
    log_priors: Array
    axes: Array | None = None  # (classes, columns, up to columns), padded with zeros; None for the columns themselves

    def predict(self, X: Array, workers: Workers) -> Prediction:
        return predict_together([self], X, workers)[0]

    @cached_property
    def precisions(self) -> Array:
        return 1 / self.variances

    @cached_property
    def log_heights(self) -> Array:
        """(classes,) the log of each class's prior times its density at its mean, less a constant."""
        return self.log_priors - np.log(self.variances).sum(axis=1) / 2

    @cached_property
    def unpadded_axes(self) -> list[tuple[Array, Array]]:
        """For each class, the columns that its axes use, and the axes in just those."""
        assert self.axes is not None
        moving = [np.flatnonzero(axes.any(axis=1)) for axes in self.axes]
        return [(used, axes[used, : axes.any(axis=0).sum()]) for used, axes in zip(moving, self.axes, strict=True)]


def predict_together(models: Sequence[Gaussians], X: Array, workers: Workers) -> list[Prediction]:
    """The answers of models that differ only in their variances."""
    first, means = models[0], models[0].means
    precisions = np.array([model.precisions for model in models])  # (models, classes, columns)
    heights = np.array([model.log_heights for model in models])

    def log_joints(rows: slice) -> Array:
        """(models, classes, rows)."""
        if first.axes is None:
            spreads = _spreads_by_column(X[rows], means, precisions)
        else:
            by_class = [
                _spreads(X[rows] - means[c], *axes, precisions[:, c]) for c, axes in enumerate(first.unpadded_axes)
            ]
            spreads = np.array(by_class).swapaxes(0, 1)
        return heights[:, :, np.newaxis] - spreads / 2

    joints = np.concatenate(over_blocks(log_joints, X, workers), axis=2)
    return [Prediction.from_probabilities(softmax(each.T)) for each in joints]


def _spreads_by_column(X: Array, means: Array, precisions: Array) -> Array:
    """(models, classes, rows) squared distances from the means, each column in units of its own spread."""
    centre = means.sum(axis=0) / len(means)
    Z, means = (X - centre).T, means - centre
    pulls = means * precisions
    return precisions @ (Z * Z) - 2 * pulls @ Z + (means * pulls).sum(axis=2, keepdims=True)


def _spreads(Z: Array, moving: Array, axes: Array, precisions: Array) -> Array:
    """(models, rows) squared Mahalanobis distances from one class's mean."""
    squares, count = np.square(Z.take(moving, axis=1) @ axes), axes.shape[1]
    spreads = precisions[:, :count] @ squares.T
    if count < Z.shape[1]:
        spreads += precisions[:, -1:] * (np.einsum("ij,ij->i", Z, Z) - squares.sum(axis=1))
    return spreads
