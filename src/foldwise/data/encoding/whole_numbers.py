"""Find the columns of whole numbers that may be codes, such as a store's number.

Such a column stays a number, and gets a category's statistics too. So a wrong guess costs little either way.
"""

import numpy as np

from foldwise.arrays import Array, is_sparse
from foldwise.data.encoding.categories import MANY_LEVELS
from foldwise.data.encoding.outcomes import Outcomes
from foldwise.data.encoding.weighted import moments, some, weigh
from foldwise.data.features import Features

FEWEST_LEVELS, FEW_LEVELS = 8, 100
MOST_SUSPECTS = 32  # a table with more such columns holds pixels or counts
SAMPLE, HEAD = 20_000, 200  # rows
HEAPED = 3  # times as many ties as a smooth distribution would have
JAGGED = 0.55  # codes in no order give about 1, and a smooth effect about 0
SURE = 4  # standard errors


def find_codes(features: Features, outcomes: Outcomes) -> Array:
    """Positions among the number columns."""
    suspects = _suspects(features)
    rows = slice(None, None, 1 + len(features) // SAMPLE)
    weights = some(outcomes.counts, rows)
    found = [at for at in suspects if _is_code(features.numbers[rows, at], outcomes.deviations[rows], weights)]
    return np.array(found, np.intp)


def with_few_levels(features: Features) -> Array:
    """Positions of the columns of whole numbers such as an hour, or a day of the month."""
    head = slice(None, None, 1 + len(features) // (10 * HEAD))
    return np.array(
        [at for at in _suspects(features) if len(np.unique(features.numbers[head, at])) <= FEW_LEVELS], np.intp
    )


def _suspects(features: Features) -> Array:
    if is_sparse(features.numbers):
        return np.empty(0, np.intp)
    head = features.numbers[:: 1 + len(features) // HEAD]
    whole = np.flatnonzero(~(head > np.floor(head)).any(axis=0))
    ordered = np.sort(head[:, whole], axis=0)
    varied = whole[1 + (ordered[1:] > ordered[:-1]).sum(axis=0) >= FEWEST_LEVELS]
    return np.setdiff1d(varied, features.dates) if len(varied) <= MOST_SUSPECTS else np.empty(0, np.intp)


def _is_code(values: Array, deviations: Array, weights: Array | None) -> bool:
    known = np.abs(values) < 2**53
    levels, positions = np.unique(values[known], return_inverse=True)
    weights = some(weights, known)
    counts = np.bincount(positions, weights)
    if len(levels) < FEWEST_LEVELS or len(levels) > 0.9 * counts.sum():
        return False
    heaped = len(levels) > MANY_LEVELS and _is_heaped(levels, counts)
    return heaped or _is_jagged(positions, counts, deviations[known], weights)


def _is_heaped(levels: Array, counts: Array) -> bool:
    """Whether rows share a value far more often than they differ by one step. For a measurement the two are alike.

    The commonest value is passed over, since it may be a zero or a filler.
    """
    steps = np.diff(levels.astype(np.int64))
    others = np.where(np.arange(len(counts)) == counts.argmax(), 0, counts)
    ties = others @ (others - 1)
    near_ties = (others[1:] * others[:-1])[steps == np.gcd.reduce(steps)].sum()
    return bool(ties >= len(counts) and ties > HEAPED * near_ties)


def _is_jagged(positions: Array, counts: Array, deviations: Array, weights: Array | None) -> bool:
    """Whether the target differs between neighbouring values beyond chance, and about as much as between any two."""
    sums = np.column_stack([np.bincount(positions, each) for each in weigh(deviations, weights).T])
    means, noise = sums / counts[:, np.newaxis], moments(deviations, weights)[1].sum()
    if not noise > 0:
        return False
    # Each of these is 0 by chance, and both are the levels' signal over the noise if their order means nothing.
    spread = counts @ np.square(means).sum(axis=1) / (len(counts) - 1) / noise - 1
    jumps = np.mean(np.square(np.diff(means, axis=0)).sum(axis=1) / (1 / counts[1:] + 1 / counts[:-1])) / noise - 1
    return bool(jumps > SURE * np.sqrt(3 / len(counts)) and jumps > JAGGED * spread)
