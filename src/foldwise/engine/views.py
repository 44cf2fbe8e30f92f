"""A data set as each family sees it, encoded once for each set of training rows."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from foldwise.arrays import Array, Matrix, Rows
from foldwise.data.dataset import Dataset
from foldwise.data.encode import DENSE_COLUMNS, Encoder, fit_encoder, is_wide_sparse
from foldwise.engine.folds import Split
from foldwise.engine.sweep import EncodedSplit, Family, Shape

CACHE_BYTES = 400_000_000


def shape_of(data: Dataset, *, rebalance: bool = False) -> Shape:
    numbers = data.features.numbers
    columns = DENSE_COLUMNS if is_wide_sparse(numbers) else len(data.schema.names)
    negative = ((numbers.data if sp.issparse(numbers) else numbers) < 0).any()
    return Shape(len(data.y), columns, len(data.classes), data.image, rebalance, not negative)


def training_rows(data: Dataset, family: Family, rows: Rows) -> tuple[Encoder | None, Matrix, Array]:
    """What is learned from `rows`, and their matrix and labels. The user's own estimators get them as given."""
    if family.view == "raw":
        return None, _safe_indexing(data.raw, rows), _labels(data)[data.y[rows]]
    features = data.features[rows]
    encoder = fit_encoder(features, scaled=family.view == "scaled", sparse=family.sparse)
    return encoder, encoder(features), np.unique(data.y[rows], return_inverse=True)[1]


def _labels(data: Dataset) -> Array:
    """The labels as given, so that a `class_weight` can name them, if scikit-learn would order them alike."""
    labels = np.array(data.classes.tolist())
    usable = labels.dtype.kind in "biuU" and np.array_equal(np.unique(labels), labels)
    return labels if usable else np.arange(len(labels))


class Views:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._cache: dict[Any, EncodedSplit] = {}
        self._bytes = 0
        self._lock = Lock()

    def encode(self, family: Family, splits: Sequence[Split]) -> EncodedSplit:
        """Splits with the same training rows, as one whose test rows are theirs in turn."""
        data, train, test = self.data, splits[0].train, np.concatenate([split.test for split in splits])
        if family.view == "raw":
            return EncodedSplit(data.raw, _labels(data)[data.y], train, test)
        sparse = family.sparse and is_wide_sparse(data.features.numbers)
        key = (family.view, sparse, *(split.key for split in splits))
        with self._lock:
            if key in self._cache:
                return self._cache[key]
        rows = np.concatenate([train, test])
        encoder = fit_encoder(data.features[train], scaled=family.view == "scaled", sparse=sparse)
        X, positions = encoder(data.features[rows]), np.arange(len(rows))
        return self._remember(key, EncodedSplit(X, data.y[rows], positions[: len(train)], positions[len(train) :]))

    def _remember(self, key: Any, split: EncodedSplit) -> EncodedSplit:
        """Families visit the splits in a cycle, so keeping the first that fit beats evicting old ones."""
        size = 4 * split.X.size + 16 * len(split.y)
        with self._lock:
            if key not in self._cache and self._bytes + size <= CACHE_BYTES:
                self._cache[key], self._bytes = split, self._bytes + size
        return split
