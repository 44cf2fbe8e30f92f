"""A data set as each family sees it, encoded once for each set of training rows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from foldwise.arrays import Array, Matrix, Rows, is_sparse
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.categories import fit_flags
from foldwise.data.encoding.choice import DENSE_COLUMNS, is_wide_sparse
from foldwise.data.encoding.encoder import Encoder, Learner
from foldwise.data.encoding.outcomes import FOLDS, Outcomes
from foldwise.data.encoding.text import TOPICS
from foldwise.data.encoding.view import View
from foldwise.data.encoding.weighted import bands, some
from foldwise.engine.family import Shape
from foldwise.engine.sweep import EncodedSplit
from foldwise.problem.folds import Split

CACHE_BYTES = 400_000_000
LEARNED_BYTES = 400_000_000
BLOCK_BYTES = 48  # for each column: its bounds, median, centre and scale


def shape_of(data: Dataset, *, rebalance: bool = False) -> Shape:
    numbers = data.features.numbers
    columns = DENSE_COLUMNS if is_wide_sparse(numbers) else len(data.schema.names)
    columns += TOPICS * len(data.features.texts)
    negative = (_cells(numbers) < 0).any()
    flags = sum(len(levels) - 1 for levels in fit_flags(data.features.codes).levels)
    return Shape(len(data.y), columns, len(data.classes), data.image, rebalance, not negative, flags)


def _cells(X: Matrix) -> Array:
    return X.data if is_sparse(X) else X


def encode(data: Dataset, view: View, train: Rows, test: Rows) -> tuple[Encoder | None, EncodedSplit]:
    """What is learned from the training rows, and the split as a model takes it. The raw view learns nothing."""
    if view.form == "raw":
        return None, EncodedSplit(data.raw, data.y, train, test, weights=data.weights)
    if view.form == "none":
        return Encoder([], sparse=False), _as_split(
            data, np.empty((len(train) + len(test), 0), np.float32), train, test
        )
    view, learner = _in_effect(view, data), _learner(data, train, test)
    encoder, X = learner.encode(view, learner.blocks(view), learner.lessons(words=view.words))
    return encoder, _as_split(data, X, train, test, encoder.categories)


def _learner(data: Dataset, train: Rows, test: Rows) -> Learner:
    outcomes = Outcomes(data.y[train], _kept_together(data, train), some(data.weights, train))
    return Learner(data.features, train, test, outcomes)


def _as_split(data: Dataset, X: Matrix, train: Rows, test: Rows, categories: tuple[int, ...] = ()) -> EncodedSplit:
    """`X` holds the training rows, then the test rows."""
    rows = np.concatenate([train, test])
    first, last = np.split(np.arange(len(rows)), [len(train)])
    return EncodedSplit(X, data.y[rows], first, last, categories, some(data.weights, rows))


def _kept_together(data: Dataset, train: Rows) -> Array | None:
    """Groups, or stretches of time: within one, rows tell more of each other than they will of new rows."""
    if data.groups is not None:
        return data.groups[train]
    return None if data.time is None else bands(data.time[train], FOLDS, some(data.weights, train))


def _in_effect(view: View, data: Dataset) -> View:
    """The view without the wishes that change nothing on this table, so that more families share one matrix."""
    numbers = data.features.numbers
    wide = data.image is None and numbers.shape[1] > DENSE_COLUMNS and not is_sparse(numbers)
    return View(
        view.form,
        sparse=view.sparse and is_wide_sparse(numbers),
        selects_columns=view.selects_columns and wide,
        words=view.words and bool(data.features.texts),
    )


class Views:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._splits, self._learned = _Cache(CACHE_BYTES), _Cache(LEARNED_BYTES)

    @cached_property
    def _native_is_unscaled(self) -> bool:
        features = self.data.features
        return not features.codes.size and not np.isnan(_cells(features.numbers)).any()

    def encode(self, view: View, splits: Sequence[Split]) -> EncodedSplit:
        """Splits with the same training rows, as one whose test rows are theirs in turn."""
        train, test = splits[0].train, np.concatenate([split.test for split in splits])
        if view.form in ("raw", "none"):
            return encode(self.data, view, train, test)[1]
        if view.form == "native" and self._native_is_unscaled:
            view = replace(view, form="unscaled")
        view, key = _in_effect(view, self.data), tuple(split.key for split in splits)
        return self._splits.get((view, key), lambda: self._encode(view, train, test, key), _bytes_of)

    def _encode(self, view: View, train: Rows, test: Rows, key: Hashable) -> EncodedSplit:
        learner = _learner(self.data, train, test)
        lessons = self._learned.get(
            (view.words, key),
            lambda: _Shared(learner.lessons(words=view.words)),
            lambda made: sum(2 * _matrix_bytes(lesson.columns) for lesson in made),  # tables are no larger
        )
        blocks = self._learned.get(
            (view, key),
            lambda: _Shared(learner.blocks(view)),
            lambda made: BLOCK_BYTES * sum(block.width for block in made),
        )
        encoder, X = learner.encode(view, blocks, lessons)
        return _as_split(self.data, X, train, test, encoder.categories)


class _Shared[Value](list[Value]):
    """A list that a cache can refer to weakly."""


def _bytes_of(split: EncodedSplit) -> int:
    return _matrix_bytes(split.X) + 16 * len(split.y)


def _matrix_bytes(X: Matrix) -> int:
    return (8 if is_sparse(X) else 4) * X.size  # a sparse cell has an index too


class _Cache:
    """Families visit the splits in a cycle, so keeping the first values that fit beats evicting old ones."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._values: dict[Hashable, Any] = {}
        self._in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()  # those that did not fit too
        self._making: dict[Hashable, Lock] = defaultdict(Lock)
        self._bytes = 0
        self._lock = Lock()

    def get[Value](self, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]) -> Value:
        """A thread that wants a value which another is making waits for it."""
        with self._lock:
            making = self._making[key]
        with making:
            if (value := self._in_use.get(key)) is not None:
                return value
            value = self._in_use[key] = make()
            with self._lock:
                if self._bytes + size(value) <= self._most_bytes:
                    self._values[key], self._bytes = value, self._bytes + size(value)
            return value
