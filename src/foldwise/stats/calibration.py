"""Turn any model's scores into probabilities, from its predictions on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from foldwise.arrays import Array, Prediction
from foldwise.stored import stored

FLOOR = 1e-3  # a vote's share of 0 is not certainty


@stored("calibration")
@dataclass(frozen=True)
class Calibration:
    """softmax(sharpness * logits + offsets). Without offsets, the predicted label stays the likeliest."""

    classes: int
    sharpness: float = 1.0
    offsets: Array | None = None

    def __call__(self, prediction: Prediction) -> Array:
        scaled = self.sharpness * _logits(prediction, self.classes, self.offsets is None)
        return softmax(scaled if self.offsets is None else scaled + self.offsets, axis=1)


def calibrate(y: Array, held_out: Prediction, classes: int, *, offsets: bool) -> Calibration:
    """Temperature scaling, with Platt's softened targets so that a perfect model does not become certain."""
    logits, own = _logits(held_out, classes, not offsets), np.arange(classes) == y[:, np.newaxis]
    doubt = 1 / (np.bincount(y)[y, np.newaxis] + 2)
    targets = np.where(own, 1 - doubt, doubt / (classes - 1))
    unit = 1 / (np.median(np.abs(logits - np.median(logits, axis=1, keepdims=True))) or 1)

    def loss(values: Array) -> tuple[float, Array]:
        logs = log_softmax(unit * values[0] * logits + values[1:], axis=1)
        errors = np.exp(logs) - targets
        gradient = np.append(unit * np.vdot(errors, logits), errors.sum(axis=0) + 0.1 * values[1:])
        return (0.05 * values[1:] @ values[1:] - np.vdot(targets, logs)) / len(y), gradient / len(y)

    bounds = [(1e-3, None), *[(None, None) if offsets else (0, 0)] * classes]
    best = minimize(loss, np.append(1, np.zeros(classes)), jac=True, bounds=bounds).x
    return Calibration(classes, float(unit * best[0]), best[1:] if offsets else None)


def _logits(prediction: Prediction, classes: int, led_by_label: bool) -> Array:
    if prediction.decisions is not None:
        logits = prediction.decisions.astype(float)
        logits = np.maximum(logits, logits.max(axis=1, keepdims=True) - 1000)  # as for a class never trained on
    else:
        shares = np.eye(classes)[prediction.labels] if prediction.probabilities is None else prediction.probabilities
        logits = np.log(shares.astype(float) + FLOOR)
    if led_by_label:  # an SVM's label and its decision values break tied votes differently
        rows, top = np.arange(len(logits)), logits.argmax(axis=1)
        logits[rows, top], logits[rows, prediction.labels] = logits[rows, prediction.labels], logits[rows, top]
    return logits
