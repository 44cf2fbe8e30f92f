"""Score models and sweeps' predictions with scikit-learn's scorers, which expect a fitted estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import isfunction
from math import isfinite
from typing import Any, Self

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from foldwise.arrays import Array, Prediction, Rows
from foldwise.dropins.request import Labels
from foldwise.sklearn_private import _MultimetricScorer, _PassthroughScorer, _score, _Scorer

RESPONSES = {"predict", "predict_proba", "decision_function"}


class Replay(ClassifierMixin, BaseEstimator):
    """Stands in for a fitted `estimator`. In place of rows it is given their `Prediction`, and reads it out."""

    def __init__(self, estimator: Any, classes: Array) -> None:
        self.estimator, self.classes = estimator, classes

    @property
    def classes_(self) -> Array:
        return self.classes

    def predict(self, X: Prediction) -> Array:
        return self.classes[X.labels]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Prediction) -> Array | None:
        return X.probabilities

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Prediction) -> Array | None:
        return X.decisions


class RegressorReplay(RegressorMixin, BaseEstimator):
    """The same for a regressor."""

    def predict(self, X: Prediction) -> Array:
        return X.labels


def _mean_squared(true: Array, predicted: Array) -> float:
    errors = true - predicted
    return float(errors @ errors) / len(errors)


def _r2(true: Array, predicted: Array) -> float:
    variance = _mean_squared(true, true.sum() / len(true))
    return 1 - _mean_squared(true, predicted) / variance if variance else np.nan


Formula = Callable[[Array, Array], float]
# scikit-learn's checks of a metric's arguments would take longer than most sweeps do.
_FORMULAS: dict[str, dict[Any, Formula]] = {
    "classification": {metrics.accuracy_score: lambda true, predicted: np.count_nonzero(true == predicted) / len(true)},
    "regression": {
        metrics.r2_score: _r2,
        metrics.mean_squared_error: _mean_squared,
        metrics.root_mean_squared_error: lambda true, predicted: _mean_squared(true, predicted) ** 0.5,
        metrics.mean_absolute_error: lambda true, predicted: float(np.abs(true - predicted).mean()),
    },
}


@dataclass(frozen=True)
class Scoring:
    """The `Reader` that gives a score, or several by name."""

    scorer: Any

    @classmethod
    def strictly(cls, scorer: Any) -> Self:
        """It raises whatever goes wrong, so that the cell can go to scikit-learn to be reported."""
        return cls(_MultimetricScorer(scorers=scorer._scorers) if isinstance(scorer, _MultimetricScorer) else scorer)

    @property
    def labels_suffice(self) -> bool:
        return all(getattr(each, "_response_method", "predict") == "predict" for each in _scorers_in(self.scorer))

    def of_model(self, model: Any, X: Any, y: Any) -> Any:
        return _score(model, X, y, self.scorer, {})

    def of_prediction(self, estimator: Any, prediction: Prediction, labels: Labels, rows: Rows) -> Any:
        scores = [_by_formula(scorer, labels, rows, prediction) for scorer in _scorers_in(self.scorer)]
        if not all(map(isfinite, scores)):
            replay = RegressorReplay() if labels.task == "regression" else Replay(estimator, labels.classes)
            return self.of_model(replay, prediction, labels.at(rows))
        if isinstance(self.scorer, _MultimetricScorer):
            return dict(zip(self.scorer._scorers, scores, strict=True))
        return scores[0]


def reads_predictions(scorer: Any) -> bool:
    """Whether a scorer asks nothing else of an estimator."""
    return all(
        type(each) is _PassthroughScorer
        or (type(each) is _Scorer and RESPONSES.issuperset(np.atleast_1d(each._response_method)))
        for each in _scorers_in(scorer)
    )


def _scorers_in(scorer: Any) -> list[Any]:
    return list(scorer._scorers.values()) if isinstance(scorer, _MultimetricScorer) else [scorer]


def _by_formula(scorer: Any, labels: Labels, rows: Rows, prediction: Prediction) -> float:
    """NaN where there is no formula, or it has no answer, so that scikit-learn's own code must give one."""
    if isinstance(scorer, _PassthroughScorer):
        sign, metric = 1, metrics.r2_score if labels.task == "regression" else metrics.accuracy_score
    elif scorer._response_method == "predict" and not scorer._kwargs:
        sign, metric = scorer._sign, scorer._score_func
    else:
        return np.nan
    formula = _FORMULAS[labels.task].get(metric) if isfunction(metric) else None
    return np.nan if formula is None else sign * formula(labels.numbers[rows], prediction.labels)
