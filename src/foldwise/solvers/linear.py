"""Linear models. They predict with NumPy alone, so serving one imports no solver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, softmax
from foldwise.workers import Workers

_LARGEST_EXPONENT = 700.0  # float64 overflows soon after


@dataclass(frozen=True)
class Linear:
    weights: Array  # (columns, classes), or (columns, 1) for the second of two classes and for a regression
    intercepts: Array
    logits: bool = False  # whether the decision values are log odds
    binarize: float | None = None  # if set, a column counts as 1 above this and 0 otherwise
    regression: bool = False  # whether the one decision value is itself the answer

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return self.read((X if self.binarize is None else self.binarize < X) @ self.weights + self.intercepts)

    def read(self, decisions: Array) -> Prediction:
        if self.regression:
            return Prediction(decisions[:, 0])
        return Prediction.from_decisions(decisions, probabilities(decisions) if self.logits else None)


def predict_together(models: Sequence[Linear], X: Matrix) -> list[Prediction]:
    """The answers of models of one shape that do not `binarize`, from one pass over the rows."""
    decisions = np.concatenate([model.weights.T for model in models]) @ X.T  # (models * outputs, rows)
    decisions += np.concatenate([model.intercepts for model in models])[:, np.newaxis]
    by_model = decisions.reshape(len(models), len(models[0].intercepts), -1)
    return [model.read(each.T) for model, each in zip(models, by_model, strict=True)]


def probabilities(logits: Array) -> Array:
    """(rows, classes) from as many logits, or from the single one of the second of two classes."""
    if logits.shape[1] > 1:
        return softmax(logits)
    return 1 / (1 + np.exp(np.minimum(np.concatenate([logits, -logits], axis=1), _LARGEST_EXPONENT, dtype=float)))
