"""What a family's fit gives. This module imports little, since a stored model needs it to predict."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.workers import Workers


class Model(Protocol):
    """A fitted model. Those of the built-in families are stored dataclasses of plain arrays."""

    def predict(self, X: Matrix, workers: Workers) -> Prediction: ...


@dataclass(frozen=True)
class Fitted:
    """A fitted scikit-learn estimator, as a model."""

    estimator: Any
    scores: bool = True

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        answers = np.ravel(self.estimator.predict(X))
        if not len(getattr(self.estimator, "classes_", ())):
            return Prediction(answers.astype(float))
        labels = np.searchsorted(self.estimator.classes_, answers)
        return Prediction(labels, self._ask("predict_proba", X), self._ask("decision_function", X))

    def _ask(self, method: str, X: Matrix) -> Array | None:
        return getattr(self.estimator, method)(X) if self.scores and hasattr(self.estimator, method) else None
