"""One setting of one family, trained with its preprocessing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Array, Prediction, Rows, chunks
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.encoder import Encoder
from foldwise.data.features import Features
from foldwise.engine import dispatch
from foldwise.engine.family import Family
from foldwise.engine.labels import in_familys_terms, with_familys_labels
from foldwise.engine.plain import configured
from foldwise.engine.sweep import Model, Setting
from foldwise.engine.views import encode
from foldwise.problem.target import Blend
from foldwise.stats.decisions import Decision, class_shares, widen
from foldwise.stored import stored
from foldwise.workers import Workers

PART_CELLS = 500_000  # encoded and labelled at a time, so that they stay in the cache


@dataclass(frozen=True)
class Recipe:
    """What to train."""

    family: Family
    setting: Setting
    decision: Decision
    limit: int | None = None  # the most rows to train on


@stored("trained")
@dataclass(frozen=True)
class Trained:
    encoder: Encoder | None  # None for a model that takes the rows as they were given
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


def train(recipe: Recipe, data: Dataset, rows: Rows, workers: Workers) -> Trained:
    family = recipe.family
    encoder, split = encode(data, family.view, rows, rows[:0])
    estimator, [setting] = in_familys_terms(family, [recipe.setting], data)
    model = dispatch.fit(family, configured(estimator, setting), with_familys_labels(split, family, data), workers)
    return Trained(encoder, model, class_shares(data.y[rows], len(data.classes)), recipe.decision)
