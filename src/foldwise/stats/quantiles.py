"""Quantiles of weighted rows."""

import numpy as np

from foldwise.arrays import Array


def quantiles(values: Array, levels: Array | float, weights: Array | None = None) -> Array:
    """Values that occur, so that a row of weight 2 counts exactly as two rows."""
    return np.quantile(values, levels, method="inverted_cdf", weights=weights)
