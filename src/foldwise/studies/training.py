"""Train one setting with its preprocessing, and time it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from numba.core import event

from foldwise.arrays import Array, Prediction, Rows, chunks
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.encoder import Encoder
from foldwise.data.features import Features
from foldwise.engine import dispatch
from foldwise.engine.family import Family
from foldwise.engine.runner import class_shares
from foldwise.engine.sweep import Model, Setting
from foldwise.engine.views import encode
from foldwise.sklearn_private import _safe_indexing
from foldwise.stats.decisions import Decision, widen
from foldwise.stored import stored
from foldwise.workers import Workers

Value = TypeVar("Value")

PART_CELLS = 500_000  # encoded and labelled at a time, so that they stay in the cache
TIMED_ROWS = 2000
BRIEF = 0.2  # seconds; anything quicker is timed twice, since a first call's overheads or one hiccup would show


@stored("trained")
@dataclass(frozen=True)
class Trained:
    encoder: Encoder | None  # None for the user's own estimator, which takes the rows as they were given
    model: Model
    shares: Array  # each class's share of the training rows
    decision: Decision

    def predict(self, features: Features, raw: Any, workers: Workers) -> Prediction:
        if (encoder := self.encoder) is None:
            prediction = self.model.predict(raw, workers)
        else:
            rows = PART_CELLS * len(features) // max(1, features.numbers.size)  # a sparse size counts stored cells
            parts = chunks(len(features), int(np.clip(rows, 256, 5000)))
            prediction = Prediction.join(
                workers.map(lambda part: self.model.predict(encoder(features[part]), workers), parts)
            )
        return self.decision(widen(prediction, np.flatnonzero(self.shares), len(self.shares)), self.shares)

    def ready(self, features: Features, workers: Workers) -> None:
        """A built-in model prepares itself on first use, which is no part of its time for a row."""
        if self.encoder is not None:
            self.predict(features[:2], None, workers)


def train(data: Dataset, rows: Rows, family: Family, setting: Setting, decision: Decision, workers: Workers) -> Trained:
    encoder, split = encode(data, family.view, rows, rows[:0])
    model = dispatch.fit(family, setting, split, workers)
    return Trained(encoder, model, class_shares(data.y[rows], len(data.classes)), decision)


def timed(function: Callable[[], Value]) -> tuple[Value, float]:
    """The value and a warm time. A call is repeated if it was brief, or had code to import, compile or load."""
    best = np.inf
    for _ in range(2):
        with event.install_recorder("numba:compiler_lock") as compiling:
            modules, start = len(sys.modules), perf_counter()
            value = function()
            best = min(best, perf_counter() - start)
        if best > BRIEF and not compiling.buffer and len(sys.modules) == modules:
            break
    return value, best


def seconds_per_row(trained: Trained, data: Dataset, workers: Workers) -> float:
    rows = np.linspace(0, len(data.y) - 1, min(len(data.y), TIMED_ROWS)).astype(np.intp)
    features, raw = data.features[rows], _safe_indexing(data.raw, rows) if trained.encoder is None else None
    trained.ready(features, workers)
    return timed(lambda: trained.predict(features, raw, workers))[1] / len(rows)
