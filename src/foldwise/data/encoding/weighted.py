"""Summaries in which a row of weight 2 counts as two such rows. Weights of None are all 1."""

import numpy as np

from foldwise.arrays import Array


def total(weights: Array | None, rows: int) -> float:
    return rows if weights is None else float(weights.sum())


def weigh(X: Array, weights: Array | None) -> Array:
    """Each row of `X`, times its weight."""
    return X if weights is None else X * weights[:, np.newaxis]


def some(weights: Array | None, rows: Array | slice) -> Array | None:
    return None if weights is None else weights[rows]


def means(X: Array, weights: Array | None) -> Array:
    sums = np.einsum("ij->j", X, dtype=float) if weights is None else np.einsum("i,ij->j", weights, X, dtype=float)
    return sums / total(weights, len(X))


def mean_squares(X: Array, weights: Array | None) -> Array:
    return np.einsum("ij,ij->j", weigh(X, weights), X, dtype=float) / total(weights, len(X))


def moments(X: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each column's mean and variance."""
    centre = means(X, weights)
    return centre, mean_squares(X - centre.astype(X.dtype), weights)


def medians(lines: Array, weights: Array | None) -> Array:
    """The lower median of each line of (lines, rows), passing over its gaps."""
    if weights is None:
        ordered = np.sort(lines)
        middles = (np.isfinite(ordered).sum(axis=1).clip(1) - 1) // 2
    else:
        order = np.argsort(lines)
        ordered = np.take_along_axis(lines, order, axis=1)
        reached = np.cumsum(weights[order] * np.isfinite(ordered), axis=1)
        middles = (reached < reached[:, -1:] / 2).sum(axis=1)
    return ordered[np.arange(len(ordered)), middles]


def typical_deviations(lines: Array, centres: Array, weights: Array | None) -> Array:
    """The median distance from each line's centre, among the values that lie off it. NaN if none does."""
    deviations = np.abs(lines - centres[:, np.newaxis])
    deviations[deviations == 0] = np.nan
    return medians(deviations, weights)


def bands(values: Array, count: int, weights: Array | None = None) -> Array:
    """The number of each value's band, among about `count` of equal weight. Equal values share one."""
    positions = np.unique(values, return_inverse=True)[1]
    amounts = np.bincount(positions, weights)
    middles = np.cumsum(amounts) - amounts / 2
    places = np.floor(middles * count / amounts.sum()).clip(max=count - 1)
    return np.unique(places, return_inverse=True)[1][positions]
