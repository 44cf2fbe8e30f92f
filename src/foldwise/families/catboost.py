"""Gradient boosting by CatBoost: one run to the last round serves all round counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape
from foldwise.engine.sweep import EncodedSplit, Setting
from foldwise.families._estimator import ProbabilityMixin, SolverClassifier, SolverRegressor
from foldwise.families._rounds import Booster, Package, Rounds, round_counts, with_regression
from foldwise.solvers.boosting.model import from_scores
from foldwise.workers import Workers

_PACKAGE = Package("catboost")


@dataclass(frozen=True)
class CatBoostModel:
    content: Array  # the bytes of CatBoost's own model file
    is_regression: bool

    @cached_property
    def _booster(self) -> Any:
        return _PACKAGE.load().CatBoost().load_model(blob=self.content.tobytes())

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        [scores] = _stages(self._booster, X, [self._booster.tree_count_], workers)
        return from_scores(scores, self.is_regression)


@dataclass(frozen=True)
class _UntilCancelled:
    workers: Workers

    def after_iteration(self, info: Any) -> bool:
        return not self.workers.flag[0]


def _pool(X: Array, categories: Sequence[int], y: Array | None = None, weights: Array | None = None) -> Any:
    """CatBoost takes a category as whole numbers with no gaps, so a level that training lacked becomes -1."""
    frame = pd.DataFrame(X)
    for column in categories:
        frame[column] = np.nan_to_num(X[:, column], nan=-1).astype(np.int64)
    return _PACKAGE.load().Pool(frame, y, weight=weights, cat_features=list(categories), thread_count=1)


def _train(params: Setting, split: EncodedSplit, workers: Workers) -> Any:
    native = {name: value for name, value in params.items() if value is not None} | {
        "loss_function": "RMSE" if split.is_regression else "MultiClass" if len(split.classes) > 2 else "Logloss",
        "random_state": check_random_state(params["random_state"]).randint(1 << 31),
        "thread_count": 1,
        "allow_writing_files": False,
        "logging_level": "Silent",
    }
    booster = _PACKAGE.load().CatBoost(native)
    booster.fit(
        _pool(split.X_train, split.categories, split.y_train, split.weights_train), callbacks=[_UntilCancelled(workers)]
    )
    workers.check()
    return booster


def _stages(booster: Any, X: Array, counts: Sequence[int], workers: Workers) -> Iterator[Array]:
    pool = _pool(X, booster.get_cat_feature_indices())
    for count in counts:
        yield booster.predict(pool, prediction_type="RawFormulaVal", ntree_end=count, thread_count=1)


def _freeze(booster: Any, is_regression: bool) -> CatBoostModel:
    with TemporaryDirectory() as folder:  # CatBoost saves only to a file
        path = Path(folder, "model")
        booster.save_model(str(path))
        return CatBoostModel(np.fromfile(path, np.uint8), is_regression)


_ROUNDS = Rounds(_train, _stages, _freeze)


@dataclass(eq=False, repr=False)
class CatBoost(Booster):
    """Parameters of CatBoost's own estimators, in an estimator that exists without the package.

    None is CatBoost's own choice. Some of its choices go by the number of rounds, and those are fixed here, since
    a short run must be the start of a long one.
    """

    n_estimators: int = 1000
    learning_rate: float = 0.03
    depth: int = 6
    l2_leaf_reg: float = 3.0
    boosting_type: str = "Plain"
    leaf_estimation_iterations: int = 1
    max_ctr_complexity: int = 4
    random_strength: float | None = None
    rsm: float | None = None
    border_count: int | None = None
    one_hot_max_size: int | None = None
    grow_policy: str | None = None
    min_data_in_leaf: int | None = None
    bootstrap_type: str | None = None
    subsample: float | None = None
    bagging_temperature: float | None = None
    random_state: Any = None

    _rounds = _ROUNDS


class CatBoostClassifier(ProbabilityMixin, SolverClassifier, CatBoost):
    """For classes."""


class CatBoostRegressor(SolverRegressor, CatBoost):
    """For numbers, by squared error."""


def _grid(shape: Shape) -> Grid:
    large = shape.rows > 10_000
    return {
        "depth": [8 if large else 6],
        "n_estimators": round_counts(600),
        "learning_rate": [0.15 if large else 0.06],
        "rsm": [round(min(1, 3 / sqrt(shape.columns)), 3)],
        "border_count": [254 if shape.rows > 2000 and shape.columns <= 100 else 32],
        "one_hot_max_size": [8],
        "max_ctr_complexity": [2],
    }


FAMILIES = with_regression(
    Family(
        name="catboost",
        about="gradient-boosted symmetric trees (CatBoost)",
        estimator=CatBoostClassifier(),
        grid=_grid,
        solver=_ROUNDS.solver,
        view=View("native", selects_columns=True),
        can=Abilities(weights=True, why_unsuitable=_PACKAGE.why_unsuitable),
        cost=1.0,
        default=False,
        extra=True,
    ),
    CatBoostRegressor(),
)
