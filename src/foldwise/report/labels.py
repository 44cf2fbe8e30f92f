"""Where to put names on a plot so that none overlaps another."""

import numpy as np

from foldwise.arrays import Array

DOT = 0.045  # a point's radius in inches, as every length here is
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (0.7, 0.7), (0.7, -0.7), (-0.7, 0.7), (-0.7, -0.7)])
REACHES = DOT + 0.02 + 0.1 * np.arange(16)


def spread_out(wanted: Array, gap: float) -> Array:
    """Places from 0 to 1, near those `wanted` and in their order, that lie at least `gap` apart."""
    from scipy.optimize import isotonic_regression

    order, steps = np.argsort(wanted, kind="stable"), gap * np.arange(len(wanted))
    places = np.empty(len(wanted))
    places[order] = isotonic_regression(wanted[order] - steps).x.clip(0, max(0, 1 - steps[-1])) + steps
    return places


def place_near(points: Array, sizes: Array, room: Array) -> Array:
    """The centre of a box of each size, as near its point as it can be inside `room` without covering anything.

    `points` and `sizes` are (labels, 2). Where no place is free, the one that covers least is taken.
    """
    centres, halves = list(points), [np.full(2, DOT)] * len(points)
    for point, half in zip(points, sizes / 2, strict=True):
        tried = (point + REACHES[:, np.newaxis, np.newaxis] * DIRECTIONS + np.sign(DIRECTIONS) * half).reshape(-1, 2)
        overlaps = half + np.array(halves) - np.abs(tried[:, np.newaxis] - np.array(centres))
        outside = np.maximum(half - tried, tried + half - room).clip(0).sum(axis=1)
        centres.append(tried[np.argmin(overlaps.clip(0).prod(axis=2).sum(axis=1) + outside)])
        halves.append(half)
    return np.array(centres[len(points) :])
