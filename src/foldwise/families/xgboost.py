"""Gradient boosting by XGBoost: one run to the last round serves all round counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import sqrt
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape
from foldwise.engine.sweep import EncodedSplit, Setting
from foldwise.families._estimator import ProbabilityMixin, SolverClassifier, SolverRegressor
from foldwise.families._rounds import Booster, Package, Rounds, round_counts, small_categories, with_regression
from foldwise.solvers.boosting.model import from_scores
from foldwise.workers import Workers

_PACKAGE = Package("xgboost")


@dataclass(frozen=True)
class XGBoostModel:
    content: Array  # the bytes of XGBoost's own binary JSON
    is_regression: bool

    @cached_property
    def _booster(self) -> Any:
        return _PACKAGE.load().Booster({"nthread": 1}, model_file=bytearray(self.content))

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        [scores] = _stages(self._booster, X, [self._booster.num_boosted_rounds()], workers)
        return from_scores(scores, self.is_regression)


def _matrix(X: Array, kinds: list[str], y: Array | None = None, weights: Array | None = None) -> Any:
    return _PACKAGE.load().DMatrix(X, y, weight=weights, feature_types=kinds, enable_categorical=True, nthread=1)


def _objective(split: EncodedSplit) -> dict[str, Any]:
    if split.is_regression:
        return {"objective": "reg:squarederror"}
    classes = len(split.classes)
    return {"objective": "multi:softprob", "num_class": classes} if classes > 2 else {"objective": "binary:logistic"}


def _train(params: Setting, split: EncodedSplit, workers: Workers) -> Any:
    categories = small_categories(split)
    native = {name: value for name, value in params.items() if name not in ("n_estimators", "random_state")}
    native |= _objective(split)
    native |= {"tree_method": "hist", "nthread": 1, "seed": check_random_state(params["random_state"]).randint(1 << 31)}
    kinds = ["c" if column in categories else "q" for column in range(split.X.shape[1])]
    data = _matrix(split.X_train, kinds, split.y_train, split.weights_train)
    booster = _PACKAGE.load().Booster(native, [data])
    for done in range(params["n_estimators"]):
        workers.check()
        booster.update(data, done)
    return booster


def _stages(booster: Any, X: Array, counts: Sequence[int], workers: Workers) -> Iterator[Array]:
    data = _matrix(X, booster.feature_types)
    for span in pairwise([0, *counts]):
        if span[0] < span[1]:
            scores = booster.predict(data, output_margin=True, iteration_range=span)
            data.set_base_margin(scores)  # the next rounds add to these, in place of the starting score
        yield scores


def _freeze(booster: Any, is_regression: bool) -> XGBoostModel:
    return XGBoostModel(np.frombuffer(booster.save_raw("ubj"), np.uint8), is_regression)


_ROUNDS = Rounds(_train, _stages, _freeze)


@dataclass(eq=False, repr=False)
class XGBoost(Booster):
    """The parameters and defaults of XGBoost's own estimators, in an estimator that exists without the package."""

    n_estimators: int = 100
    learning_rate: float = 0.3
    max_depth: int = 6
    max_leaves: int = 0
    grow_policy: str = "depthwise"
    min_child_weight: float = 1.0
    gamma: float = 0.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    reg_alpha: float = 0.0
    reg_lambda: float = 1.0
    max_bin: int = 256
    max_cat_to_onehot: int = 4
    random_state: Any = None

    _rounds = _ROUNDS


class XGBoostClassifier(ProbabilityMixin, SolverClassifier, XGBoost):
    """For classes."""


class XGBoostRegressor(SolverRegressor, XGBoost):
    """For numbers, by squared error."""


def _grid(shape: Shape) -> Grid:
    """Each round grows a tree for every class, so many classes get fewer, longer steps."""
    large, many = shape.rows > 10_000, shape.classes > 4
    return {
        "max_depth": [6, 10] if large else [3, 7],
        "n_estimators": round_counts(120 if many else 400),
        "learning_rate": [(0.1 if large else 0.05) * (2 if many else 1)],
        "subsample": [0.8],
        "colsample_bynode": [round(min(0.6, 2 / sqrt(shape.columns)), 3)],
        "max_cat_to_onehot": [4 if large else 32],
        "max_bin": [32 if shape.columns > 100 else 256],
    }


FAMILIES = with_regression(
    Family(
        name="xgboost",
        about="gradient-boosted trees (XGBoost)",
        estimator=XGBoostClassifier(),
        grid=_grid,
        solver=_ROUNDS.solver,
        view=View("native", selects_columns=True),
        can=Abilities(weights=True, why_unsuitable=_PACKAGE.why_unsuitable),
        cost=1.0,
        default=False,
        extra=True,
    ),
    XGBoostRegressor(),
)
