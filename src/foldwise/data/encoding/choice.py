"""Choose among columns or levels, where there are too many to use them all."""

import numpy as np

from foldwise.arrays import Array, Matrix, is_sparse, scipy_sparse
from foldwise.data.encoding.outcomes import Outcomes, as_classes
from foldwise.data.encoding.weighted import total

DENSE_COLUMNS = 1000  # a wider sparse table stays sparse, or is cut to this many of its fullest columns


def is_wide_sparse(X: Matrix) -> bool:
    return is_sparse(X) and X.shape[1] > DENSE_COLUMNS


def most_telling(X: Matrix, outcomes: Outcomes) -> Array | None:
    """Of far more columns than rows, those that differ most with the target. None stands for all."""
    most = max(DENSE_COLUMNS, int(2 * total(outcomes.counts, X.shape[0])))
    return None if X.shape[1] <= most else greatest(between_classes(X, outcomes.y, outcomes.weights), most)


def between_classes(X: Matrix, y: Array, weights: Array | None = None) -> Array:
    """The share of each column's variance that lies between the classes. Gaps are passed over, unless sparse."""
    y = as_classes(y, weights)
    weights = np.ones(len(y)) if weights is None else weights
    members = (np.unique(y)[:, np.newaxis] == y) * weights
    with np.errstate(all="ignore"):
        if is_sparse(X):
            X, counts = scipy_sparse().csr_array(X, dtype=float, copy=True), members.sum(axis=1, keepdims=True)
            X.data[~np.isfinite(X.data)] = 0
        else:
            known = np.isfinite(X)
            X, counts = np.where(known, X, 0), members @ known
            X = np.where(known, X - weights @ X / counts.sum(axis=0), 0)
        sums = members @ X
        centre = sums.sum(axis=0) ** 2 / counts.sum(axis=0)
        between, overall = (sums**2 / np.maximum(counts, 1e-300)).sum(axis=0) - centre, weights @ (X * X) - centre
        return np.nan_to_num(np.where(overall > 1e-12 * centre, between / overall, 0))


def cell_weights(X: Matrix, weights: Array | None) -> Array | None:
    """For each stored cell of a CSR matrix, the weight of its row."""
    return None if weights is None else np.repeat(weights, np.diff(X.indptr))


def holders(X: Matrix, weights: Array | None) -> Array:
    """How many rows hold each column of a CSR matrix, up to the last that any holds."""
    return np.bincount(X.indices, cell_weights(X, weights), minlength=1)


def commonest(counts: Array, most: int) -> Array:
    """The positions of at most `most` of the highest counts, in order. A zero is taken only if all are."""
    return greatest(counts, min(most, max(1, int(np.count_nonzero(counts)))))


def greatest(values: Array, count: int) -> Array:
    return np.sort(np.argsort(-values, kind="stable")[:count])
