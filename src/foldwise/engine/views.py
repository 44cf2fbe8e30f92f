"""A data set as each family sees it, encoded once for each set of training rows."""

from collections.abc import Callable, Hashable, Sequence
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from foldwise.arrays import Array, Matrix, Rows
from foldwise.data.dataset import Dataset
from foldwise.data.encode import DENSE_COLUMNS, Encoder, fit_encoder, fit_levels, is_wide_sparse
from foldwise.engine.folds import Split
from foldwise.engine.sweep import EncodedSplit, Family, Shape

Value = TypeVar("Value")

CACHE_BYTES = 400_000_000


def shape_of(data: Dataset, *, rebalance: bool = False) -> Shape:
    numbers = data.features.numbers
    columns = DENSE_COLUMNS if is_wide_sparse(numbers) else len(data.schema.names)
    negative = ((numbers.data if sp.issparse(numbers) else numbers) < 0).any()
    flags = sum(len(levels) - 1 for levels in fit_levels(data.features.codes))
    return Shape(len(data.y), columns, len(data.classes), data.image, rebalance, not negative, flags)


def training_rows(data: Dataset, family: Family, rows: Rows) -> tuple[Encoder | None, Matrix, Array]:
    """What is learned from `rows`, and their matrix and labels. The user's own estimators get them as given."""
    if family.view == "raw":
        return None, _safe_indexing(data.raw, rows), _labels(data)[data.y[rows]]
    encoder = _encoder(data, family, rows)
    return encoder, encoder(data.features, rows), np.unique(data.y[rows], return_inverse=True)[1]


def _encoder(data: Dataset, family: Family, rows: Rows) -> Encoder:
    sift_by = data.y[rows] if _sifts(data, family) else None
    return fit_encoder(data.features[rows], scaled=family.view == "scaled", sparse=family.sparse, sift_by=sift_by)


def _sifts(data: Dataset, family: Family) -> bool:
    numbers = data.features.numbers
    return family.sifts and data.image is None and numbers.shape[1] > DENSE_COLUMNS and not sp.issparse(numbers)


def _labels(data: Dataset) -> Array:
    """The labels as given, so that a `class_weight` can name them, if scikit-learn would order them alike."""
    labels = np.array(data.classes.tolist())
    usable = labels.dtype.kind in "biuU" and np.array_equal(np.unique(labels), labels)
    return labels if usable else np.arange(len(labels))


class Views:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        # A large table's matrices soon fill their share, but its encoders are small and cost as much to make.
        self._encoders, self._splits = _Cache(), _Cache()

    def encode(self, family: Family, splits: Sequence[Split]) -> EncodedSplit:
        """Splits with the same training rows, as one whose test rows are theirs in turn."""
        data, train, test = self.data, splits[0].train, np.concatenate([split.test for split in splits])
        if family.view == "raw":
            return EncodedSplit(data.raw, _labels(data)[data.y], train, test)
        view = (family.view, family.sparse and is_wide_sparse(data.features.numbers), _sifts(data, family))

        def encoded() -> EncodedSplit:
            key, size = (view, splits[0].train_key), 40 * data.features.numbers.shape[1]
            encoder = self._encoders.get(key, lambda: _encoder(data, family, train), lambda _: size)
            rows, positions = np.concatenate([train, test]), np.arange(len(train) + len(test))
            return EncodedSplit(encoder(data.features, rows), data.y[rows], *np.split(positions, [len(train)]))

        key = (view, *(split.key for split in splits))
        return self._splits.get(key, encoded, lambda split: 4 * split.X.size + 16 * len(split.y))


class _Cache:
    """Families visit the splits in a cycle, so keeping the first values that fit beats evicting old ones."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._bytes = 0
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]) -> Value:
        if key in self._values:
            return self._values[key]
        value = make()
        with self._lock:
            if key not in self._values and self._bytes + size(value) <= CACHE_BYTES:
                self._values[key], self._bytes = value, self._bytes + size(value)
        return value
