"""Models that give stored predictions back, since a scikit-learn scorer asks an estimator for them."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.arrays import Array, Prediction
from foldwise.stats.metrics.base import Reads
from foldwise.stats.metrics.losses import probabilities_of
from foldwise.stats.metrics.rankings import ranking_scores


class ReplayedRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, prediction: Prediction) -> None:
        self.prediction = prediction

    def predict(self, X: Array) -> Array:
        return self.prediction.labels


class ReplayedClassifier(ClassifierMixin, BaseEstimator):
    """`shown` is the label of each class number. Scorers expect columns in the labels' sorted order."""

    def __init__(self, prediction: Prediction, shown: Array) -> None:
        self.prediction, self.shown = prediction, shown
        self.order = np.argsort(shown)
        self.classes_ = shown[self.order]
        self.asked: set[Reads] = set()

    @property
    def reads(self) -> Reads:
        """The most that was asked for. Probabilities rank the rows too."""
        if "probabilities" in self.asked:
            return "probabilities"
        return "ranking" if "ranking" in self.asked else "labels"

    def predict(self, X: Array) -> Array:
        return self.shown[self.prediction.labels]

    def predict_proba(self, X: Array) -> Array:
        self.asked.add("probabilities")
        return probabilities_of(self.prediction)[:, self.order]

    def decision_function(self, X: Array) -> Array:
        self.asked.add("ranking")
        scores = ranking_scores(self.prediction)[:, self.order]
        return scores[:, 1] - scores[:, 0] if len(self.order) == 2 else scores


def answering(labels: Array, classes: int) -> Prediction:
    """A model that is certain of `labels`."""
    return Prediction(labels, np.eye(classes)[labels] if classes else None)


def both_ways(prediction: Prediction, row: int, truth: int, classes: int) -> list[Prediction]:
    """`prediction` with one row answered rightly, then wrongly, as confidently as the model answers any row."""
    has_scores = prediction.probabilities is not None or prediction.decisions is not None
    confidence = ranking_scores(prediction)[:, truth] if has_scores else prediction.labels == truth
    tried = []
    for label, source in ((truth, confidence.argmax()), ((truth + 1) % classes, confidence.argmin())):
        rows = np.arange(len(confidence))
        rows[row] = source
        answers = prediction[rows]
        answers.labels[row] = label
        tried.append(answers)
    return tried
