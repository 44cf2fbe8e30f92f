"""Train one setting of one family, with its preprocessing."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Rows
from foldwise.data.dataset import Dataset
from foldwise.engine import dispatch
from foldwise.engine.family import Family
from foldwise.engine.labels import in_familys_terms, with_familys_target
from foldwise.engine.plain import configured
from foldwise.engine.sweep import Setting
from foldwise.engine.views import encode
from foldwise.errors import InputError
from foldwise.model.resolve import families_for
from foldwise.model.trained import Trained
from foldwise.problem.target import Truth
from foldwise.stats.decisions import Decision, class_shares
from foldwise.workers import Workers


@dataclass(frozen=True)
class Recipe:
    """What to train."""

    family: Family
    setting: Setting
    decision: Decision
    limit: int | None = None  # the most rows to train on


def train(recipe: Recipe, data: Dataset, rows: Rows, workers: Workers) -> Trained:
    family, truth = recipe.family, Truth.of(data, rows)
    encoder, split = encode(data, family.view, rows, rows[:0])
    split, scale = with_familys_target(split, family, recipe.setting, data)
    estimator, [setting] = in_familys_terms(family, [recipe.setting], data)
    model = dispatch.fit(family, configured(estimator, setting), split, workers)
    shares = class_shares(truth.y, len(data.classes), truth.weights) if scale is None else np.zeros(0)
    return Trained(encoder, model, shares, recipe.decision, scale)


def train_afresh(
    model: Any, setting: Setting, decision: Decision, seed: int, data: Dataset, workers: Workers
) -> Trained:
    """Outside a study, on all the rows, in the first way that the model can take them."""
    rows, families = np.arange(len(data.y)), families_for(model, seed, len(data.y), data.task)
    if data.weights is not None and not families[0].can.weights:
        raise InputError(f"{families[0].name} cannot take row weights. Leave out sample_weight.")
    *first, last = (Recipe(family, setting, decision) for family in families)
    for recipe in first:
        with suppress(Exception):
            return train(recipe, data, rows, workers)
    return train(last, data, rows, workers)
