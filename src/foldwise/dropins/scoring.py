"""Score a sweep's predictions with scikit-learn's scorers, which expect a fitted estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from foldwise.arrays import Array, Prediction, Rows
from foldwise.dropins.call import Call, scorers_in
from foldwise.sklearn_private import _MultimetricScorer, _PassthroughScorer, _safe_indexing, _score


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


def strict(scorer: Any) -> Any:
    """`scorer`, raising whatever goes wrong, so that the cell can go to scikit-learn to be reported."""
    return _MultimetricScorer(scorers=scorer._scorers) if isinstance(scorer, _MultimetricScorer) else scorer


def reads_labels_only(scorer: Any) -> bool:
    return all(getattr(each, "_response_method", "predict") == "predict" for each in scorers_in(scorer))


def scoring(call: Call, estimator: Any) -> Callable[[Prediction, Rows], Any]:
    """A function from the prediction for some rows to its score, or its scores by name."""
    classes, numbers = call.labels
    replay, scorer = Replay(estimator, classes), strict(call.scorer)

    def accuracy(prediction: Prediction, rows: Rows) -> Any:
        # scikit-learn's checks of the labels would take longer than most sweeps do.
        score = np.count_nonzero(prediction.labels == numbers[rows]) / len(rows)
        return dict.fromkeys(scorer._scorers, score) if isinstance(scorer, _MultimetricScorer) else score

    def any_metric(prediction: Prediction, rows: Rows) -> Any:
        return _score(replay, prediction, _safe_indexing(call.y, rows), scorer, {})

    return accuracy if all(map(_is_accuracy, scorers_in(scorer))) else any_metric


def _is_accuracy(scorer: Any) -> bool:
    if isinstance(scorer, _PassthroughScorer):
        return True
    return (scorer._score_func, scorer._sign, scorer._response_method) == (
        accuracy_score,
        1,
        "predict",
    ) and not scorer._kwargs
