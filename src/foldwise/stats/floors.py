"""A threshold that keeps a floor is placed by few rows, and every other metric of its labels moves with it."""

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.stats.held_out import HeldOut
from foldwise.stats.metrics.base import Metric

SPAN = 0.1  # of the rows, flagged beyond or short of the threshold, over which a trade-off is measured


def through_floor(metric: Metric, floor: Metric, held_out: HeldOut, prediction: Prediction) -> Array:
    """The deviations that `metric` gets from the chance in `floor`, by the rate at which the two trade off."""
    deviations = floor.measure(held_out, prediction).deviations
    if prediction.probabilities is None:
        return np.zeros_like(deviations)
    scores, passed = prediction.probabilities[:, metric.positive], np.mean(prediction.labels != metric.positive)

    def both(share: float) -> Array:
        flagged = scores >= np.quantile(scores, np.clip(share, 0, 1))
        labels = Prediction(np.where(flagged, metric.positive, 1 - metric.positive))
        return np.array([each.value(each.tally(held_out.y, labels, held_out.weights)) for each in (metric, floor)])

    given, taken = np.nan_to_num(np.abs(both(passed + SPAN) - both(passed - SPAN)))
    return deviations * given / max(taken, np.sqrt(deviations @ deviations), 1 / held_out.distinct_rows)
