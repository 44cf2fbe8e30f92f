"""The baseline, linear models and Gaussian classes."""

import numpy as np

from foldwise.arrays import Array
from foldwise.model.export.answer import Answer, Encoded
from foldwise.model.export.functions import repeated, softmax
from foldwise.model.export.graph import Value, hstack
from foldwise.solvers.baseline import Mean, Prior
from foldwise.solvers.gaussian import Gaussians
from foldwise.solvers.linear import Linear


def prior(model: Prior, rows: Encoded) -> Answer:
    return Answer.from_probabilities(repeated(model.shares, rows.X))


def mean(model: Mean, rows: Encoded) -> Answer:
    return Answer(repeated(model.value, rows.X))


def linear(model: Linear, rows: Encoded) -> Answer:
    X = rows.X if model.binarize is None else (np.float32(model.binarize) < rows.X).astype(float)
    scores = X @ model.weights + model.intercepts
    return Answer.from_scores(scores, rows.classes, model.weights.shape[1], logits=model.logits)


def gaussians(model: Gaussians, rows: Encoded) -> Answer:
    spreads = [
        _spread(rows.X - centre, None if model.axes is None else model.axes[c], 1 / model.variances[c, :, np.newaxis])
        for c, centre in enumerate(model.means)
    ]
    log_joints = model.log_priors - (hstack(spreads) + np.log(model.variances).sum(axis=1)) / 2
    return Answer.from_probabilities(softmax(log_joints))


def _spread(Z: Value, axes: Array | None, precisions: Array) -> Value:
    """(rows, 1) squared Mahalanobis distances from one class's mean."""
    if axes is None:
        return (Z * Z) @ precisions
    count = np.count_nonzero(axes.any(axis=0))
    along = Z @ axes[:, :count]
    squares = along * along
    spread = squares @ precisions[:count]
    return spread if count == len(axes) else spread + ((Z * Z).sum() - squares.sum()) * precisions[-1]
