"""Gradient boosting by LightGBM: one binned data set, and one run to the last round for all round counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Any

import lightgbm
import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.data.encoding.view import View
from foldwise.engine.family import Family, Grid, Shape, Solver
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting
from foldwise.families._paths import only
from foldwise.solvers.linear import probabilities
from foldwise.stored import stored
from foldwise.workers import Workers

_WRAPPERS_OWN = ("n_estimators", "class_weight", "importance_type", "objective")
_LEAVE_BINS_ALONE = (
    "n_estimators",
    "num_leaves",
    "max_depth",
    "learning_rate",
    "colsample_bytree",
    "reg_lambda",
)


@stored("lightgbm")
@dataclass(frozen=True)
class Boosted:
    text: str

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return _from_logits(_logits(self._booster, X, num_threads=1))


def _logits(booster: lightgbm.Booster, X: Matrix, **options: Any) -> Array:
    return np.reshape(np.asarray(booster.predict(X, raw_score=True, **options)), (X.shape[0], -1))


def _from_logits(logits: Array) -> Prediction:
    return Prediction.from_decisions(logits, probabilities(logits))


def _binned(X: Matrix, y: Array) -> lightgbm.Dataset:
    """LightGBM would store a mostly constant column sparsely, which is slower, and only a sparse table needs it."""
    return lightgbm.Dataset(X, y, params={"is_enable_sparse": sp.issparse(X)})


def _train(params: Setting, data: lightgbm.Dataset, classes: int, workers: Workers) -> lightgbm.Booster:
    native = {name: value for name, value in params.items() if name not in _WRAPPERS_OWN and value is not None}
    native |= {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}
    watch = [lambda _: workers.check()]
    return lightgbm.train(native, data, params["n_estimators"], callbacks=watch, keep_training_booster=True)


def fit(estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Boosted:
    X, y = split.X_train, split.y_train
    return Boosted(_train(estimator.get_params(), _binned(X, y), y.max() + 1, workers).model_to_string())


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        X_test, binned = split.X_test, dict[int, lightgbm.Dataset]()
        for group in job.paths(*_LEAVE_BINS_ALONE):
            binned |= dict.fromkeys(group, _binned(split.X_train, split.y_train))
        for group in job.paths("n_estimators"):
            group.sort(key=lambda setting: job.params[setting]["n_estimators"])
            booster = _train(job.params[group[-1]], binned[group[0]], len(split.classes), job.workers)
            done, logits = 0, np.zeros((1, 1))
            for setting in group:
                rounds = min(job.params[setting]["n_estimators"], booster.current_iteration())
                if rounds > done:
                    span = {"start_iteration": done, "num_iteration": rounds - done}
                    done, logits = rounds, logits + _logits(booster, X_test, num_threads=1, **span)
                job.workers.check()
                yield Record(at, setting, _from_logits(logits))


def _grid(shape: Shape) -> Grid:
    """Each round grows a tree for every class, so many classes get fewer, longer steps."""
    many, wide, small = shape.classes > 4, shape.columns > 100, shape.rows < max(2000, 200 * shape.classes)
    rounds = [3, 6, 12, 20, 30] if shape.classes > 40 else [5, 10, 20, 40, 70] if many else [10, 25, 50, 100, 200]
    return {
        "num_leaves": [4, 12] if small or wide else [6, 31],
        "n_estimators": rounds,
        "learning_rate": [0.25 if many else 0.1],
        "colsample_bytree": [round(min(0.7, 2 / sqrt(min(shape.columns, max(1000, 2 * shape.rows)))), 3)],
        "min_child_samples": [min(20, max(2, shape.rows // 30))],
        "max_bin": [15 if wide else 63 if small else 255],
    }


FAMILIES = (
    Family(
        name="boosting",
        about="gradient-boosted trees (LightGBM)",
        estimator=lightgbm.LGBMClassifier(
            reg_lambda=1.0, n_jobs=1, deterministic=True, force_col_wise=True, verbose=-1, max_bin=255
        ),
        grid=_grid,
        solver=Solver(
            sweep=sweep,
            fit=fit,
            shared=("n_estimators", "num_leaves"),
            why_plain=only(boosting_type=["gbdt"], objective=[None], class_weight=[None]),
        ),
        view=View("unscaled", sparse=True, selects_columns=True),
        cost=0.3,
    ),
)
