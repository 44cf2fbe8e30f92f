"""Turn any model's scores into probabilities, from its predictions on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from foldwise.arrays import Array, Prediction
from foldwise.stats.softmax import fit_softmax
from foldwise.stored import stored

FLOOR = 1e-3  # a vote's share of 0 is not certainty
FARTHEST = 1000  # that a class's logit lies below the best, as for a class never trained on
LEAST_SHARPNESS = 1e-3  # in typical gaps; above 0, so that the rows keep their order
WORTH_A_PARAMETER = 2.0  # the fall in summed log loss that chance seldom gives


@stored("calibration")
@dataclass(frozen=True)
class Calibration:
    """softmax(sharpness * logits + offsets). Without offsets, the predicted label stays the likeliest."""

    classes: int
    sharpness: float = 1.0
    offsets: Array | None = None
    reach: float | None = None  # logits farther than this from the best grow only as their logarithm

    def __call__(self, prediction: Prediction) -> Array:
        return softmax(self.logits(prediction), axis=1)

    def logits(self, prediction: Prediction) -> Array:
        logits = _logits(prediction, self.classes)
        if self.offsets is None:
            return self.sharpness * _bent(_led_by(prediction.labels, logits), self.reach)
        return self.sharpness * _bent(logits, self.reach) + self.offsets


def calibrate(y: Array, held_out: Prediction, classes: int, *, keep_labels: bool) -> Calibration:
    """A temperature and an offset for each class. With `keep_labels`, offsets are left out unless clearly needed."""
    logits = _logits(held_out, classes)
    gaps = -logits[logits < 0]
    typical = float(np.median(gaps)) if len(gaps) else 1.0

    def fitted(logits: Array, reach: float | None, offsets: bool) -> tuple[Calibration, float]:
        fit = fit_softmax(_bent(logits, reach)[np.newaxis] / typical, y, offsets=offsets)
        sharpness = max(float(fit.weights[0]), LEAST_SHARPNESS) / typical
        return Calibration(classes, sharpness, fit.offsets if offsets else None, reach), fit.loss

    best, loss = fitted(logits, None, offsets=True)
    # A few wild scores, such as naive Bayes gives, would otherwise flatten all the rest.
    bent, bent_loss = fitted(logits, typical / 2, offsets=True)
    if bent_loss < loss - WORTH_A_PARAMETER or gaps.max(initial=0) > 20 * typical:
        best, loss = bent, bent_loss
    if keep_labels:
        plain, plain_loss = fitted(_led_by(held_out.labels, logits), best.reach, offsets=False)
        if plain_loss < loss + WORTH_A_PARAMETER * (classes - 1):
            return plain
    return best


def for_other_rows(calibration: Calibration, classes: int) -> Calibration:
    """What still holds once the model is fitted to other rows, whose classes may differ."""
    if classes == calibration.classes:
        return calibration
    return replace(calibration, classes=classes, offsets=None)


def _logits(prediction: Prediction, classes: int) -> Array:
    """Each class's distance below the row's best."""
    if prediction.decisions is not None:
        logits = prediction.decisions.astype(float)
    elif prediction.probabilities is not None:
        logits = np.log(prediction.probabilities.astype(float) + FLOOR)
    else:
        logits = np.log(np.eye(classes)[prediction.labels] + FLOOR)
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -FARTHEST)


def _led_by(labels: Array, logits: Array) -> Array:
    """An SVM's label and its decision values break tied votes differently, so the two classes change places."""
    rows, top, led = np.arange(len(logits)), logits.argmax(axis=1), logits.copy()
    led[rows, top], led[rows, labels] = logits[rows, labels], logits[rows, top]
    return led


def _bent(logits: Array, reach: float | None) -> Array:
    return logits if reach is None else reach * np.arcsinh(logits / reach)
