"""The scikit-learn contract, written once for foldwise's own estimators."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.engine.family import Shape
from foldwise.engine.sweep import EncodedSplit, Model
from foldwise.workers import Workers, open_workers


class SolverEstimator(BaseEstimator):
    """Checks the input; a subclass's `solve` does the rest."""

    _takes_sparse: ClassVar[bool] = False

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Model:
        """The model for checked rows. `y` holds every class number from 0 up, or floats.

        Only an estimator with the `WeightsMixin` is given weights, and they are all above 0.
        """
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to `X` of shape (rows, columns) and `y` of shape (rows,)."""
        return self._fit(X, y, None)

    def _fit(self, X: Any, y: Any, weights: Any) -> Self:
        X, y, weights = self._training_rows(X, y, weights)
        with open_workers(getattr(self, "n_jobs", None)) as workers:
            self.model_ = workers.watch(lambda: self.solve(X, y, workers, weights))
        if not getattr(self, "converged_", True):
            advice = "The solver hit its iteration cap or its precision; scale the columns, lower C or raise max_iter."
            warnings.warn(advice, ConvergenceWarning, stacklevel=3)
        return self

    def _training_rows(self, X: Any, y: Any, weights: Any = None) -> tuple[Matrix, Array, Array | None]:
        """The checked rows, without those of no weight."""
        self._validate_params()
        X, y = validate_data(self, X, y, **self._input_rules())
        if weights is not None:
            weights = _checked_weights(weights, len(y))
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        return X, self._coded(y), weights

    def _coded(self, y: Array) -> Array:
        raise NotImplementedError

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


def _checked_weights(given: Any, rows: int) -> Array:
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or (weights < 0).any() or not weights.any():
        raise ValueError(f"sample_weight must hold {rows} weights, none below zero and not all zero.")
    return weights


class SolverClassifier(ClassifierMixin, SolverEstimator):
    def predict(self, X: Any) -> Array:
        """The label of each row, of shape (rows,)."""
        labels = self._prediction(X).labels
        return self.classes_[labels]

    def _coded(self, y: Array) -> Array:
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold only one class; a classifier needs at least two.")
        return y


class SolverRegressor(RegressorMixin, SolverEstimator):
    def predict(self, X: Any) -> Array:
        """The predicted number for each row, of shape (rows,)."""
        return self._prediction(X).labels

    def _coded(self, y: Array) -> Array:
        return y.astype(np.float64)


class WeightsMixin:
    def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fit to `X` of shape (rows, columns) and `y` of shape (rows,). A row of weight 2 counts as two."""
        return self._fit(X, y, sample_weight)


class ProbabilityMixin:
    def predict_proba(self: Any, X: Any) -> Array:
        """The probability of each class, of shape (rows, classes)."""
        return self._prediction(X).probabilities


class DecisionMixin:
    def decision_function(self: Any, X: Any) -> Array:
        """Decision values, of shape (rows,) for two classes and (rows, classes) for more."""
        return self._prediction(X).decisions


def solve(estimator: SolverEstimator, split: EncodedSplit, workers: Workers) -> Model:
    """The `fit` of a family whose estimator is foldwise's own."""
    if not split.is_regression:
        estimator.classes_ = split.classes
    return estimator.solve(split.X_train, split.y_train, workers, split.weights_train)


def class_weights(class_weight: Any, y: Array, labels: Array | None = None) -> Array:
    """scikit-learn's `class_weight` as one weight for each class number. A dict is keyed by `labels`."""
    counts = np.bincount(y)
    if isinstance(class_weight, dict):
        labels = np.arange(len(counts)) if labels is None else labels
        return compute_class_weight(class_weight, classes=labels, y=labels)
    return len(y) / (len(counts) * counts) if class_weight == "balanced" else np.ones(len(counts))


def weightings(shape: Shape) -> dict[str, list[Any]]:
    """A grid's class weights, for families with no probabilities that a study could threshold instead."""
    if shape.lopsided:  # unweighted, a margin around a small class is flat, and its scores are noise
        return {"class_weight": ["balanced"]}
    return {"class_weight": [None, "balanced"]} if shape.rebalance else {}
