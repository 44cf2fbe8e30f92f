"""Learn a model's calibration from its predictions on held-out rows."""

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.stats.calibration import Calibration, bent, led_by, raw_logits
from foldwise.stats.quantiles import quantiles
from foldwise.stats.softmax import fit_softmax

LEAST_SHARPNESS = 1e-3  # in typical gaps; above 0, so that the rows keep their order
WORTH_A_PARAMETER = 2.0  # the fall in summed log loss that chance seldom gives


def calibrate(
    y: Array, held_out: Prediction, classes: int, weights: Array | None = None, *, keep_labels: bool
) -> Calibration:
    """A temperature and an offset for each class. With `keep_labels`, offsets are left out unless clearly needed."""
    logits = raw_logits(held_out, classes)
    rows, columns = np.nonzero(logits < 0)
    gaps = -logits[rows, columns]
    typical = float(quantiles(gaps, 0.5, None if weights is None else weights[rows])) if len(gaps) else 1.0

    def fitted(logits: Array, reach: float | None, offsets: bool) -> tuple[Calibration, float]:
        fit = fit_softmax(bent(logits, reach)[np.newaxis] / typical, y, weights, offsets=offsets)
        sharpness = max(float(fit.weights[0]), LEAST_SHARPNESS) / typical
        return Calibration(classes, sharpness, fit.offsets if offsets else None, reach), fit.loss

    best, loss = fitted(logits, None, offsets=True)
    # A few wild scores, such as naive Bayes gives, would otherwise flatten all the rest.
    tamed, tamed_loss = fitted(logits, typical / 2, offsets=True)
    if tamed_loss < loss - WORTH_A_PARAMETER or gaps.max(initial=0) > 20 * typical:
        best, loss = tamed, tamed_loss
    if keep_labels:
        plain, plain_loss = fitted(led_by(held_out.labels, logits), best.reach, offsets=False)
        if plain_loss < loss + WORTH_A_PARAMETER * (classes - 1):
            return plain
    return best
