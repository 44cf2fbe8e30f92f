"""Choose among columns or levels, where there are too many to use them all."""

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.outcomes import as_classes

DENSE_COLUMNS = 1000  # a wider sparse table stays sparse, or is cut to this many of its fullest columns


def is_wide_sparse(X: Matrix) -> bool:
    return sp.issparse(X) and X.shape[1] > DENSE_COLUMNS


def most_telling(X: Matrix, y: Array) -> Array | None:
    """Of far more columns than rows, those that differ most with the target. None stands for all."""
    most = max(DENSE_COLUMNS, 2 * X.shape[0])
    return None if X.shape[1] <= most else greatest(between_classes(X, y), most)


def between_classes(X: Matrix, y: Array) -> Array:
    """The share of each column's variance that lies between the classes. Gaps are passed over, unless sparse."""
    y = as_classes(y)
    members = (np.unique(y)[:, np.newaxis] == y).astype(float)
    with np.errstate(all="ignore"):
        if sp.issparse(X):
            X, counts = sp.csr_array(X, dtype=float, copy=True), members.sum(axis=1, keepdims=True)
            X.data[~np.isfinite(X.data)] = 0
        else:
            known = np.isfinite(X)
            means = np.sum(X, axis=0, dtype=float, where=known) / known.sum(axis=0)
            X, counts = np.where(known, X - means, 0), members @ known
        sums = members @ X
        centre = sums.sum(axis=0) ** 2 / counts.sum(axis=0)
        between, total = (sums**2 / np.maximum(counts, 1)).sum(axis=0) - centre, (X * X).sum(axis=0) - centre
        return np.nan_to_num(np.where(total > 1e-12 * centre, between / total, 0))


def commonest(counts: Array, most: int) -> Array:
    """The positions of at most `most` of the highest counts, in order. A zero is taken only if all are."""
    return greatest(counts, min(most, max(1, int(np.count_nonzero(counts)))))


def greatest(values: Array, count: int) -> Array:
    return np.sort(np.argsort(-values, kind="stable")[:count])
