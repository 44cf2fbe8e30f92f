"""The scikit-learn contract, written once for foldwise's own estimators."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.engine.family import Shape
from foldwise.engine.sweep import EncodedSplit, Model
from foldwise.workers import Workers, open_workers


class SolverClassifier(ClassifierMixin, BaseEstimator):
    """Checks the input and numbers the classes; a subclass's `solve` does the rest."""

    _takes_sparse: ClassVar[bool] = False

    def solve(self, X: Matrix, y: Array, workers: Workers) -> Model:
        """The model for checked rows, where `y` holds every class number from 0 up."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to `X` of shape (rows, columns) and labels `y` of shape (rows,)."""
        X, y = self._training_rows(X, y)
        with open_workers(getattr(self, "n_jobs", None)) as workers:
            self.model_ = workers.watch(lambda: self.solve(X, y, workers))
        if not getattr(self, "converged_", True):
            advice = "The solver hit its iteration cap or its precision; scale the columns, lower C or raise max_iter."
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """The label of each row, of shape (rows,)."""
        labels = self._prediction(X).labels
        return self.classes_[labels]

    def _training_rows(self, X: Any, y: Any) -> tuple[Matrix, Array]:
        """The checked rows and their class numbers."""
        self._validate_params()
        X, y = validate_data(self, X, y, **self._input_rules())
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold only one class; a classifier needs at least two.")
        return X, y

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **self._input_rules())
        with open_workers(getattr(self, "n_jobs", None)) as workers:
            return self.model_.predict(X, workers)

    def _input_rules(self) -> dict[str, Any]:
        return {"dtype": [np.float64, np.float32], "accept_sparse": self._takes_sparse and "csr"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags


class ProbabilityMixin:
    def predict_proba(self: Any, X: Any) -> Array:
        """The probability of each class, of shape (rows, classes)."""
        return self._prediction(X).probabilities


class DecisionMixin:
    def decision_function(self: Any, X: Any) -> Array:
        """Decision values, of shape (rows,) for two classes and (rows, classes) for more."""
        return self._prediction(X).decisions


def solve(estimator: SolverClassifier, split: EncodedSplit, workers: Workers) -> Model:
    """The `fit` of a family whose estimator is foldwise's own."""
    estimator.classes_ = split.classes
    return estimator.solve(split.X_train, split.y_train, workers)


def class_weights(class_weight: Any, y: Array, labels: Array | None = None) -> Array:
    """scikit-learn's `class_weight` as one weight for each class number. A dict is keyed by `labels`."""
    counts = np.bincount(y)
    if isinstance(class_weight, dict):
        labels = np.arange(len(counts)) if labels is None else labels
        return compute_class_weight(class_weight, classes=labels, y=labels)
    return len(y) / (len(counts) * counts) if class_weight == "balanced" else np.ones(len(counts))


def weightings(shape: Shape) -> dict[str, list[Any]]:
    """A grid's class weights, for families with no probabilities that a study could threshold instead."""
    return {"class_weight": [None, "balanced"]} if shape.rebalance else {}
