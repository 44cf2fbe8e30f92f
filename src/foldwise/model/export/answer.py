"""What a model's graph takes and gives."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, dense
from foldwise.model.export.functions import softmax
from foldwise.model.export.graph import Value, check_size


@dataclass(frozen=True)
class Encoded:
    """An encoder's matrix, and what a model needs to know of its origin."""

    X: Value  # (rows, width) in float64, holding float32's values
    width: int
    levels: dict[int, int]  # for each column of category codes, how many there are
    classes: int  # among the training rows; 0 in a regression


@dataclass(frozen=True)
class Answer:
    """A `Prediction`, in a graph."""

    labels: Value  # (rows, 1) class numbers, or in a regression the predicted numbers
    probabilities: Value | None = None  # (rows, classes)
    decisions: Value | None = None  # (rows, classes), even of two

    @classmethod
    def from_probabilities(cls, probabilities: Value) -> Self:
        return cls(probabilities.argmax(), probabilities)

    @classmethod
    def from_scores(cls, scores: Value, classes: int, outputs: int, *, logits: bool = True) -> Self:
        """`scores` has a column for each class, or one for the second of two, or one of predicted numbers."""
        if not classes:
            return cls(scores)
        decisions = scores * np.array([-0.5, 0.5]) if outputs == 1 else scores
        return cls(decisions.argmax(), softmax(decisions) if logits else None, decisions)


def known_rows(X: Matrix) -> Array:
    """Training rows that a model keeps. ONNX multiplies only dense matrices."""
    if sp.issparse(X):
        check_size(4 * X.shape[0] * X.shape[1])
    return dense(X)
