"""The one case in which two correct support vector machines disagree on many rows.

Under a narrow enough kernel a held-out row is near no training row, so the intercepts alone label it. Between
evenly matched classes the intercept is zero, and the label then rests on the solver's last digits.
"""

import numpy as np

from foldwise.arrays import Prediction
from foldwise.engine.sweep import EncodedSplit, Setting

ALIKE = 1e-4  # decision values this close, at C of 1 or more, differ by less than the solver's tolerance
MOST_ALIKE = 0.05  # as a share of the rows


def rests_on_rounding(split: EncodedSplit, params: Setting, prediction: Prediction) -> bool:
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
