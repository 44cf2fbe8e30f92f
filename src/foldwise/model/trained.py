"""A trained model: members, each with its preprocessing, and their blend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Array, Prediction, chunks
from foldwise.data.encoding.encoder import Encoder
from foldwise.data.features import Features
from foldwise.engine.model import Model
from foldwise.model.background import Background
from foldwise.stats.blend import Blend
from foldwise.stats.decisions import Decision, widen
from foldwise.stats.scale import Scale
from foldwise.workers import Workers, open_workers

ENSEMBLE = "ensemble"  # named like a family, and made of the others
FEW_ROWS = 200  # are answered on the caller's thread, since starting others would take longer
PART_CELLS = 500_000  # encoded and labelled at a time, so that they stay in the cache


@dataclass(frozen=True)
class Trained:
    """One setting of one family."""

    encoder: Encoder | None  # None for a model that takes the rows as they were given
    model: Model
    shares: Array  # each class's share of the training rows; none in a regression
    decision: Decision
    scale: Scale | None = None  # on which a regression was learned
    background: Background | None = None  # a model that is delivered has one, unless its run is of format 1

    def predict(self, features: Features, raw: Any, workers: Workers) -> Prediction:
        if (encoder := self.encoder) is None:
            prediction = self.model.predict(raw, workers)
        elif len(features) <= FEW_ROWS:
            prediction = self.model.predict(encoder(features), workers)
        else:
            rows = PART_CELLS * len(features) // max(1, features.numbers.size)  # a sparse size counts stored cells
            parts = chunks(len(features), int(np.clip(rows, 256, 5000)))
            prediction = Prediction.join(
                workers.map(lambda part: self.model.predict(encoder(features[part]), workers), parts)
            )
        return self.finish(prediction)

    def finish(self, prediction: Prediction) -> Prediction:
        """The model's own prediction, on the target's scale or about all its classes."""
        if self.scale is not None:
            return Prediction(self.scale.restore(prediction.labels))
        return self.decision(widen(prediction, np.flatnonzero(self.shares), len(self.shares)), self.shares)


@dataclass(frozen=True)
class Delivered:
    """A list of weighted members, each with its encoder. A single family is a list of one."""

    members: Sequence[Trained]
    blend: Blend

    @property
    def reads_raw(self) -> bool:
        return any(member.encoder is None for member in self.members)

    def predict(self, features: Features, raw: Any, workers: Workers) -> Prediction:
        """`raw` is the same rows uncoded, if the model `reads_raw`."""
        return self.blend([member.predict(features, raw, workers) for member in self.members])

    def answer(self, features: Features, raw: Any, jobs: int | None) -> Prediction:
        """The same, on threads of its own."""
        if len(features) <= FEW_ROWS:
            return self.predict(features, raw, Workers())
        with open_workers(jobs) as workers:
            return self.predict(features, raw, workers)
