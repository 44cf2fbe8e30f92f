"""Where a sweep and the estimator that it stands in for score differently, because their last digits decide."""

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting
from foldwise.solvers.spread import Spread

ALIKE = 1e-4  # decision values this close, at C of 1 or more, differ by less than the solver's tolerance
ON_MARGIN = 2e-3  # the solver's tolerance places a row this close to the margin, on either side of it
MOST_ALIKE = 0.05  # as a share of the rows
FAR = 1e9  # float64 keeps under seven digits of a squared distance between rows this many times as long
FINE = 100  # tolerances in a standard deviation of the targets, from which two solvers' R² agree to 0.002


def brute_force_rounds(spread: Spread, params: Setting) -> bool:
    """scikit-learn takes a distance from the rows' lengths and their product, which cancel far from the origin."""
    return spread.longest > FAR * spread.spacing


def libsvm_rounds(spread: Spread, params: Setting) -> bool:
    """libsvm's distances cancel in the same way, and it keeps its kernel in float32."""
    if params["kernel"] != "rbf":
        return spread.off_centre or brute_force_rounds(spread, params)
    if params["gamma"] == "scale":
        return brute_force_rounds(spread, params)
    gamma = 1.0 if params["gamma"] == "auto" else params["gamma"]  # at most
    return gamma * spread.longest > FAR


def tolerance_decides(targets: Array, params: Setting) -> bool:
    """An SVR's `tol` is in its targets' units, so it may be as wide as they vary, or finer than their last digits."""
    with np.errstate(over="ignore", invalid="ignore"):
        return not (1e-13 * np.abs(targets).max() < params["tol"] <= targets.std() / FINE)


def meets_a_constant(job: Job, record: Record, prediction: Prediction) -> bool:
    """Where the held-out targets are all alike, R² is 1 if their last digits are met, and otherwise 0."""
    split = job.splits[record.split]
    rows = split.test[: len(prediction.labels)]
    if len(rows) < 2 or split.y[rows[0]] != split.y[rows[-1]]:
        return False
    true = split.y[rows]
    return bool((true == true[0]).all() and np.allclose(prediction.labels, true))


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
    """Under a narrow or flat kernel the intercept labels most rows, and between evenly matched classes it is 0."""
    return _evenly_matched(split, params) and _many_alike(prediction, params["C"])


def _evenly_matched(split: EncodedSplit, params: Setting) -> bool:
    second, largest = sorted(np.bincount(split.y_train).tolist())[-2:]
    return second == largest or params["class_weight"] is not None


def _many_alike(prediction: Prediction, cost: float) -> bool:
    """Whether many rows have the same margins, as those near no training row do."""
    assert prediction.decisions is not None
    margins = prediction.decisions
    if margins.ndim == 2:  # each class's votes, plus a margin of under a half
        margins = (margins - margins.round()) @ np.sqrt(np.arange(1, margins.shape[1] + 1))
    margins, width = np.sort(margins), ALIKE * min(1, cost)
    alike = np.searchsorted(margins, margins + width) - np.arange(len(margins))
    return bool(alike.max() > max(2, MOST_ALIKE * len(margins)))
