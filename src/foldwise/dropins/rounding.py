"""Where two correct support vector machines score differently, because their last digits decide."""

import numpy as np

from foldwise.arrays import Prediction
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting

ALIKE = 1e-4  # decision values this close, at C of 1 or more, differ by less than the solver's tolerance
ON_MARGIN = 2e-3  # the solver's tolerance places a row this close to the margin, on either side of it
MOST_ALIKE = 0.05  # as a share of the rows


def rests_on_rounding(job: Job, record: Record, prediction: Prediction) -> bool:
    """`prediction` is the part of the record's that is held out."""
    split, params = job.splits[record.split], job.params[record.setting]
    return _labels_in_doubt(split, params, prediction) or (job.scores and _order_in_doubt(prediction, params["C"]))


def _order_in_doubt(prediction: Prediction, cost: float) -> bool:
    """Columns with few values put many rows on the margin, and a ranking metric reads their order."""
    assert prediction.decisions is not None
    on_margin = np.abs(np.abs(prediction.decisions) - 1) < ON_MARGIN * min(1, cost)
    return bool(on_margin.ndim == 1 and on_margin.sum() > max(2, MOST_ALIKE * len(on_margin)))


def _labels_in_doubt(split: EncodedSplit, params: Setting, prediction: Prediction) -> bool:
    """Under a narrow kernel the intercept alone labels most rows, and between evenly matched classes it is 0."""
    return params["kernel"] == "rbf" and _evenly_matched(split, params) and _many_alike(prediction, params["C"])


def _evenly_matched(split: EncodedSplit, params: Setting) -> bool:
    second, largest = np.sort(np.bincount(split.y[split.train]))[-2:]
    return bool(second == largest) or params["class_weight"] is not None


def _many_alike(prediction: Prediction, cost: float) -> bool:
    """Whether many rows have the same margins, as those near no training row do."""
    assert prediction.decisions is not None
    margins = prediction.decisions
    if margins.ndim == 2:  # each class's votes, plus a margin of under a half
        margins = (margins - margins.round()) @ np.sqrt(np.arange(1, margins.shape[1] + 1))
    margins, width = np.sort(margins), ALIKE * min(1, cost)
    alike = np.searchsorted(margins, margins + width) - np.arange(len(margins))
    return bool(alike.max() > max(2, MOST_ALIKE * len(margins)))
