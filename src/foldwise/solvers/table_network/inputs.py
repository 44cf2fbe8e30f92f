"""What the network reads: normal scores of the numbers, the same with their correlations taken out, and flags."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from foldwise.arrays import Array

BINS = 64  # a learned curve has one value for each
MOST_RANKED = 128  # more numbers than this are pixels or spectra, which are taken as they are
KNOTS = 1024
TAIL = 1e-3  # ranks stop this far from 0 and 1, so that their normal scores are finite
SOFT_LIMIT = 3.0
LEAST_SPREAD = 1e-3  # of a column's normal scores, which is near 0 if one value has nearly all the weight
RIDGE = 0.03  # on the correlations' eigenvalues, so that whitening does not magnify mere rounding
WHITENED_SCALE, PLAIN_SCALE = 0.5, 0.6  # beside the normal scores' 1


class Inputs(NamedTuple):
    values: Array  # (rows, columns + ranked columns)
    bins: Array  # (rows, ranked columns) which of `BINS` equal parts of the ranks each number is in


@dataclass(frozen=True)
class Preparation:
    """Whitening brings out small differences between columns that move together, which trees cannot see."""

    ranked: Array  # positions of the columns with more than two values
    knots: Array  # (ranked, knots) training values in order
    ranks: Array  # (ranked, knots) their ranks from 0 to 1, where equal values share their middle one
    centre: Array  # (columns,)
    scale: Array  # (columns,)
    whitening: Array  # (ranked, ranked)

    def __call__(self, X: Array, dtype: type = np.float64) -> Inputs:
        ranks = _rank(X, self.ranked, self.knots, self.ranks)
        scores = (ndtri(ranks) - self.centre[self.ranked]) * self.scale[self.ranked]
        values = np.empty((len(X), X.shape[1] + len(self.ranked)), dtype)
        plain = values[:, : X.shape[1]]
        plain[:] = _soft_clip(X - self.centre) * self.scale
        plain[:, self.ranked] = scores
        values[:, X.shape[1] :] = WHITENED_SCALE * _soft_clip(scores @ self.whitening)
        return Inputs(values, (ranks * BINS).astype(np.uint8))


def fit_preparation(X: Array, weights: Array | None = None) -> Preparation:
    """Learned from at most `KNOTS` evenly spaced values of each column, and the correlations of all the rows."""
    low, high = X.min(axis=0), X.max(axis=0)
    ranked = np.flatnonzero((np.greater(X, low) & np.less(X, high)).any(axis=0))
    if len(ranked) > MOST_RANKED:
        ranked = ranked[:0]
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    knots, ranks = _knots(X[:, ranked], None if weights is None else shares)
    scores = ndtri(_rank(X, ranked, knots, ranks))

    centre, scale = np.einsum("r,rc->c", shares, X), PLAIN_SCALE * (high > low)
    centre[ranked] = shares @ scores
    scores -= centre[ranked]
    scale[ranked] = 1 / np.sqrt(shares @ scores**2).clip(LEAST_SPREAD)
    scores *= scale[ranked] * np.sqrt(shares)[:, np.newaxis]
    variances, axes = np.linalg.eigh(scores.T @ scores)
    return Preparation(ranked, knots, ranks, centre, scale, (axes / np.sqrt(variances + RIDGE)) @ axes.T)


def _knots(X: Array, shares: Array | None) -> tuple[Array, Array]:
    places = np.linspace(0, len(X) - 1, min(len(X), KNOTS)).round().astype(np.intp)
    ordered = np.sort(X.T)
    knots = ordered[:, places]
    ranks = np.empty(knots.shape, np.float32)
    below = np.linspace(0, 1, len(X) + 1)  # the share of the rows before each place in the order
    for column, (values, at) in enumerate(zip(ordered, knots, strict=True)):
        if shares is not None:
            below[1:] = shares[X[:, column].argsort()].cumsum()
        ranks[column] = (below[values.searchsorted(at, "left")] + below[values.searchsorted(at, "right")]) / 2
    return np.ascontiguousarray(knots), ranks.clip(TAIL, 1 - TAIL)


def _rank(X: Array, ranked: Array, knots: Array, ranks: Array) -> Array:
    found = np.empty((len(X), len(ranked)))
    for at, column in enumerate(ranked):
        found[:, at] = np.interp(X[:, column], knots[at], ranks[at])
    return found


def _soft_clip(values: Array) -> Array:
    return np.asarray(values / np.sqrt(1 + (values / SOFT_LIMIT) ** 2))
