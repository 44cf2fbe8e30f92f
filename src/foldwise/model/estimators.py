"""The delivered model as a classifier, and as a regressor."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from foldwise.arrays import Array
from foldwise.data.dataset import Dataset
from foldwise.model.table_model import TableModel
from foldwise.stats.average import USUAL_COVERAGE, Average
from foldwise.stats.calibration import Calibration
from foldwise.stats.mixture import Mixture


class TableClassifier(ClassifierMixin, TableModel):
    """A `TableModel` of classes. Labels come back as they were given.

    A study calibrates the probabilities on held-out predictions. After a plain `fit` they are the model's own.
    """

    task, _usual_model = "classification", "logistic"

    @property
    def classes_(self) -> Array:
        return self.labels_

    def predict(self, X: Any) -> Array:
        """The label of each row, of shape (rows,)."""
        labels = self._prediction(X).labels
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class in `classes_`, of shape (rows, classes)."""
        probabilities = self._prediction(X).probabilities
        assert probabilities is not None
        return probabilities

    def _coded(self, y: Array) -> tuple[Array, Array]:
        return np.unique(y, return_inverse=True)

    def _plain_blend(self, data: Dataset) -> Mixture:
        return Mixture([Calibration(len(data.classes))], np.ones(1))


class TableRegressor(RegressorMixin, TableModel):
    """A `TableModel` of numbers."""

    task, _usual_model = "regression", "ridge"

    def predict(self, X: Any) -> Array:
        """The predicted number for each row, of shape (rows,)."""
        return self._prediction(X).labels

    def predict_interval(self, X: Any, coverage: float = USUAL_COVERAGE) -> Array:
        """Lows and highs of shape (rows, 2), between which this share of new rows' targets lies."""
        answers, blend = self._prediction(X).labels, self.delivered_.blend
        assert isinstance(blend, Average)
        return blend.interval(answers, coverage)

    def _coded(self, y: Array) -> tuple[Array, Array]:
        return np.zeros(0), y.astype(float)

    def _plain_blend(self, data: Dataset) -> Average:
        return Average(np.ones(1))


def estimator_for(labels: Any) -> type[TableModel]:
    """A regression has no labels."""
    return TableClassifier if len(labels) else TableRegressor
