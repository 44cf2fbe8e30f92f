"""Carry the members' contributions through the calibration, the blend and the link, to the answer.

Those steps are a smooth function of the members' scores. Its mean slopes on the straight line from the base scores
to a row's own weigh each score's Shapley values, as in Chen, Lundberg and Lee, "Explaining a series of models by
propagating Shapley values" (2022). Where the function is linear, the result is the Shapley values themselves.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array

SEGMENTS = 4
NUDGE = 1e-6
CANCELLED = 0.05  # a net change below this share of its terms' sizes is too unsteady to divide by


def mean_slopes(function: Callable[[Array], Array], base: Array, scores: Array) -> Array:
    """(rows, outputs), such that a row's slopes times `scores - base` add up to the function's change."""
    step = (scores - base) / SEGMENTS
    heights = [function(base + at * step) for at in range(SEGMENTS + 1)]
    slopes = [
        _fitted(_gradient(function, base + (at + 0.5) * step), step, after - before)
        for at, (before, after) in enumerate(pairwise(heights))
    ]
    return np.mean(slopes, axis=0)


def _gradient(function: Callable[[Array], Array], point: Array) -> Array:
    height, nudges, gradient = function(point), NUDGE * (1 + np.abs(point)), np.empty_like(point)
    for output in range(point.shape[1]):
        nudged = point.copy()
        nudged[:, output] += nudges[:, output]
        gradient[:, output] = (function(nudged) - height) / nudges[:, output]
    return gradient


def _fitted(gradient: Array, step: Array, change: Array) -> Array:
    """The gradient, corrected to give exactly this change: by scaling it if possible, and else along the step."""
    terms, length = gradient * step, (step**2).sum(axis=1)
    net, moved = terms.sum(axis=1), length > NUDGE**2
    scalable = moved & (np.abs(net) > CANCELLED * np.abs(terms).sum(axis=1))
    factor = np.divide(change, net, out=np.ones_like(net), where=scalable)
    rest = np.divide(change - factor * net, length, out=np.zeros_like(net), where=moved)
    return gradient * factor[:, np.newaxis] + step * rest[:, np.newaxis]


def adding_up_to(totals: Array, contributions: Array) -> Array:
    """What rounding has left over is spread by size, so a column that plays no part keeps its 0."""
    sizes = np.abs(contributions)
    shares = np.divide(sizes, sizes.sum(axis=1, keepdims=True), out=np.zeros_like(sizes), where=sizes > 0)
    return contributions + shares * (totals - contributions.sum(axis=1))[:, np.newaxis]
