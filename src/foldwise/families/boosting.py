"""Gradient boosting by LightGBM: one run to the last round serves all round counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import sqrt
from typing import Any

import lightgbm
import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape
from foldwise.engine.sweep import EncodedSplit, Setting
from foldwise.families._paths import only
from foldwise.families._rounds import FEW_LEVELS, LARGE, Rounds, round_counts, small_categories, with_regression
from foldwise.solvers.boosting.model import from_scores
from foldwise.workers import Workers

WATCHED_SHARE, MOST_WATCHED = 0.05, 5000  # of the training rows, set aside to tell when to stop
LEAST_GAIN = 0.01  # of the watched loss
_NOT_PASSED_ON = ("n_estimators", "class_weight", "importance_type", "objective", "early_stopping_round")


@dataclass(frozen=True)
class Boosted:
    text: str
    is_regression: bool = False

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return from_scores(_scores(self._booster, X), self.is_regression)


def _scores(booster: lightgbm.Booster, X: Matrix, **span: Any) -> Array:
    return np.asarray(booster.predict(X, raw_score=True, num_threads=1, **span))


def _train(params: Setting, split: EncodedSplit, workers: Workers) -> lightgbm.Booster:
    X, y, weights = split.X_train, split.y_train, split.weights_train
    native = {name: value for name, value in params.items() if name not in _NOT_PASSED_ON and value is not None}
    native |= _objective(split)
    # LightGBM would store a mostly constant column sparsely, which is slower, and only a sparse table needs it.
    native["is_enable_sparse"] = sp.issparse(X)

    patience = params["early_stopping_round"]
    watched = watched_rows(y) if patience else np.zeros(len(y), bool)

    def part(rows: Array) -> dict[str, Any]:
        return {"data": X[rows], "label": y[rows], "weight": None if weights is None else weights[rows]}

    data = lightgbm.Dataset(**part(~watched), categorical_feature=small_categories(split), params=native)
    booster = lightgbm.Booster(native, data)
    watches = watched.any()
    if watches:  # a data set made without these parameters would give LightGBM every core from then on
        booster.add_valid(data.create_valid(**part(watched), params=native), "watched")
    losses = []
    for _ in range(params["n_estimators"]):
        workers.check()
        booster.update()
        if watches:
            losses.append(booster.eval_valid()[0][2])
            if has_stalled(losses, patience):
                break
    return booster


def has_stalled(losses: Sequence[float], patience: int) -> bool:
    """Whether the last `patience` rounds have together gained little.

    Waiting for no gain at all would not do. A view's target statistics are shared between the watched rows and
    the others, so the watched loss creeps down long after new rows have ceased to gain.
    """
    return len(losses) > patience and min(losses) >= (1 - LEAST_GAIN) * min(losses[:-patience])


def _objective(split: EncodedSplit) -> dict[str, Any]:
    if split.is_regression:
        return {"objective": "regression"}
    classes = len(split.classes)
    return {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}


def watched_rows(y: Array) -> Array:
    """A mask of evenly spaced rows of each class. A class too small to spare any keeps them all."""
    step = max(round(1 / WATCHED_SHARE), len(y) // MOST_WATCHED)
    watched, classes = np.zeros(len(y), bool), np.zeros(len(y)) if y.dtype.kind == "f" else y
    for label in np.unique(classes):
        watched[np.flatnonzero(classes == label)[step - 1 :: step]] = True
    return watched


def _stages(booster: lightgbm.Booster, X: Matrix, counts: Sequence[int], workers: Workers) -> Iterator[Array]:
    scores: Any = 0
    for start, stop in pairwise([0, *counts]):
        stop = min(stop, booster.current_iteration())
        if stop > start:
            scores = scores + _scores(booster, X, start_iteration=start, num_iteration=stop - start)
        yield scores


_ROUNDS = Rounds(_train, _stages, lambda booster, is_regression: Boosted(booster.model_to_string(), is_regression))


def _grid(shape: Shape) -> Grid:
    """Each round grows a tree for every class, so many classes get fewer, longer steps.

    There is one run, since a second with other leaves adds less to the ensemble than its time buys elsewhere.
    """
    many, wide = shape.classes > 4, shape.columns > 100
    rounds = 30 if shape.classes > 40 else 60 if many else 100
    root = sqrt(min(shape.columns, max(1000, 2 * shape.rows)))
    if shape.rows >= LARGE:
        return {
            "num_leaves": [31 if many or wide else 127],
            "n_estimators": round_counts(rounds * (2 if wide else 6)),
            "learning_rate": [0.2 if many else 0.1],
            "colsample_bytree": [round(min(0.7, (2 if wide else 3.5) / root), 3)],
            "max_bin": [15 if wide else 255],
            "early_stopping_round": [40],
        }
    small, middling = shape.rows < max(2000, 200 * shape.classes), shape.rows >= LARGE / 2 and not wide
    numbers = not shape.classes  # they tell more than classes do, and so bear more rounds and smaller leaves
    return {
        "num_leaves": [8 if small or wide else 31 if middling else 16],
        "n_estimators": round_counts(rounds * (3 if numbers else 2 if middling else 1)),
        "learning_rate": [0.2 if many else 0.08 if numbers else 0.12],
        "colsample_bytree": [round(min(0.7, 2 / root), 3)],
        "max_bin": [15 if wide else 63 if small else 127],
        "min_child_samples": [min(5 if numbers else 20, max(2, shape.rows // 30))],
        "max_cat_to_onehot": [FEW_LEVELS],  # LightGBM splits off a set of levels only with 100 rows in it
    }


_FIXED: dict[str, Any] = {
    "reg_lambda": 1.0,
    "n_jobs": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
    # LightGBM's defaults, given so that a grid may name them:
    "max_bin": 255,
    "extra_trees": False,
    "max_cat_to_onehot": 4,
    "early_stopping_round": 0,
}

FAMILIES = with_regression(
    Family(
        name="boosting",
        about="gradient-boosted trees (LightGBM)",
        estimator=lightgbm.LGBMClassifier(**_FIXED),
        grid=_grid,
        solver=replace(_ROUNDS.solver, why_plain=only(boosting_type=["gbdt"], objective=[None], class_weight=[None])),
        view=View("native", sparse=True, selects_columns=True),
        can=Abilities(weights=True),
        cost=0.06,
        version=5,
    ),
    lightgbm.LGBMRegressor(**_FIXED),
)
