"""The models that ignore every column."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.workers import Workers


@dataclass(frozen=True)
class Prior:
    shares: Array  # (classes,)

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return Prediction.from_probabilities(self.shares[np.newaxis].repeat(X.shape[0], axis=0))


@dataclass(frozen=True)
class Mean:
    value: float

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return Prediction(np.full(X.shape[0], self.value))
