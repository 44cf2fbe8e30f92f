"""Score models and sweeps' predictions with scikit-learn's scorers, which expect a fitted estimator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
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
        if not self._only_accuracy:
            return self.of_model(Replay(estimator, labels.classes), prediction, labels.at(rows))
        # scikit-learn's checks of the labels would take longer than most sweeps do.
        score = np.count_nonzero(prediction.labels == labels.numbers[rows]) / len(rows)
        return dict.fromkeys(self.scorer._scorers, score) if isinstance(self.scorer, _MultimetricScorer) else score

    @cached_property
    def _only_accuracy(self) -> bool:
        return all(map(_is_accuracy, _scorers_in(self.scorer)))


def reads_predictions(scorer: Any) -> bool:
    """Whether a scorer asks nothing else of an estimator."""
    return all(
        type(each) is _PassthroughScorer
        or (type(each) is _Scorer and RESPONSES.issuperset(np.atleast_1d(each._response_method)))
        for each in _scorers_in(scorer)
    )


def _scorers_in(scorer: Any) -> list[Any]:
    return list(scorer._scorers.values()) if isinstance(scorer, _MultimetricScorer) else [scorer]


def _is_accuracy(scorer: Any) -> bool:
    if isinstance(scorer, _PassthroughScorer):
        return True
    as_it_comes = scorer._sign == 1 and scorer._response_method == "predict" and not scorer._kwargs
    return scorer._score_func is accuracy_score and as_it_comes
