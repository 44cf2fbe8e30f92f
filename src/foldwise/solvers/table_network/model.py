"""A trained network, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, chunks, dense, softmax
from foldwise.solvers.table_network.inputs import Inputs, Preparation
from foldwise.workers import Workers

_ROWS_AT_A_TIME = 1024


@dataclass(frozen=True)
class TableNetwork:
    """Dense layers with ReLU between them, over the learned curves and then the prepared values."""

    preparation: Preparation
    curves: Array  # (bins, curves): curve `c` belongs to the ranked column `c % ranked columns`
    weights: tuple[Array, ...]  # for each layer, (inputs, outputs)
    biases: tuple[Array, ...]

    @property
    def is_regression(self) -> bool:
        """A regression has one output, in the target's own units. A classifier has a logit for each class."""
        return len(self.biases[-1]) == 1

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in (self.curves, *self.weights, *self.biases))

    def outputs(self, inputs: Inputs) -> Array:
        """The last layer's values. Float64 inputs keep a row's answer independent of the rows beside it."""
        curve = np.arange(self.curves.shape[1])
        bins = inputs.bins[:, curve % max(1, inputs.bins.shape[1])]
        values = np.hstack([self.curves[bins, curve], inputs.values])
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = np.maximum(values @ weights + bias, 0)
        return np.asarray(values @ self.weights[-1] + self.biases[-1])

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return predict_together([self], X, workers)[0]


def predict_together(networks: Sequence[TableNetwork], X: Matrix, workers: Workers) -> list[Prediction]:
    """The answers of networks that share their preparation."""

    def predict(rows: slice) -> list[Array]:
        inputs = networks[0].preparation(dense(X[rows]))
        return [network.outputs(inputs) for network in networks]

    bands = workers.map(predict, chunks(X.shape[0], _ROWS_AT_A_TIME))
    outputs = [np.vstack(parts) for parts in zip(*bands, strict=True)]
    if networks[0].is_regression:
        return [Prediction(each[:, 0]) for each in outputs]
    return [Prediction.from_probabilities(softmax(each)) for each in outputs]
