"""Turn any model's scores into probabilities. `calibrating` learns how."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Array, Prediction, softmax

FLOOR = 1e-3  # a vote's share of 0 is not certainty
FARTHEST = 1000  # that a class's logit lies below the best, as for a class never trained on


@dataclass(frozen=True)
class Calibration:
    """softmax(sharpness * logits + offsets). Without offsets, the predicted label stays the likeliest."""

    classes: int
    sharpness: float = 1.0
    offsets: Array | None = None
    reach: float | None = None  # logits farther than this from the best grow only as their logarithm

    def __call__(self, prediction: Prediction) -> Array:
        return softmax(self.logits(prediction))

    def logits(self, prediction: Prediction) -> Array:
        logits = raw_logits(prediction, self.classes)
        if self.offsets is None:
            return self.sharpness * bent(led_by(prediction.labels, logits), self.reach)
        return self.sharpness * bent(logits, self.reach) + self.offsets

    def for_other_rows(self, classes: int) -> Calibration:
        """What still holds once the model is fitted to other rows, whose classes may differ."""
        return self if classes == self.classes else replace(self, classes=classes, offsets=None)


def raw_logits(prediction: Prediction, classes: int) -> Array:
    """Each class's distance below the row's best."""
    if prediction.decisions is not None:
        logits = prediction.decisions.astype(float)
    elif prediction.probabilities is not None:
        logits = np.log(prediction.probabilities.astype(float) + FLOOR)
    else:
        logits = np.log(np.eye(classes)[prediction.labels] + FLOOR)
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -FARTHEST)


def led_by(labels: Array, logits: Array) -> Array:
    """An SVM's label and its decision values break tied votes differently, so the two classes change places."""
    rows, top, led = np.arange(len(logits)), logits.argmax(axis=1), logits.copy()
    led[rows, top], led[rows, labels] = logits[rows, labels], logits[rows, top]
    return led


def bent(logits: Array, reach: float | None) -> Array:
    return logits if reach is None else reach * np.arcsinh(logits / reach)
