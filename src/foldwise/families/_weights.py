"""Row weights and class weights, as the one weight for each row that a solver takes."""

from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.families._estimator import class_weights


def by_class(class_weight: Any, y: Array, labels: Array | None, weights: Array | None) -> Array:
    """The weight of each class. "balanced" counts a row of weight 2 as two rows."""
    if weights is None or class_weight != "balanced":
        return class_weights(class_weight, y, labels)
    totals = np.bincount(y, weights)
    return totals.mean() / totals


def by_row(class_weight: Any, y: Array, labels: Array | None, weights: Array | None) -> Array:
    """Each row's own weight times its class's."""
    return by_class(class_weight, y, labels, weights)[y] * (1 if weights is None else weights)
