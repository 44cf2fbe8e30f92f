"""Learn an ensemble's weights from its members' held-out predictions, by a proper loss."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_softmax

from foldwise.arrays import Array, Prediction
from foldwise.stats.average import Average, slope
from foldwise.stats.calibrating import LEAST_SHARPNESS
from foldwise.stats.calibration import Calibration
from foldwise.stats.held_out import weights_or_ones
from foldwise.stats.mixture import Mixture
from foldwise.stats.softmax import fit_softmax

PENALTY = 30.0  # on the squared weights, against the summed log loss
WITHIN, SURE = 0.1, 3  # of the best member's log loss, and standard errors: a member is far behind by both
LEAST_SHARE = 0.03  # of the weight; a member with less costs more to run than it adds


def mix_classes(
    y: Array,
    held_out: Sequence[Prediction],
    calibrations: Sequence[Calibration],
    row_weights: Array | None = None,
    *,
    independent: bool = True,
) -> tuple[list[int], Mixture]:
    """The members that earn a place by log loss, and their mixture. Only `independent` rows can shut one out."""
    pairs = zip(calibrations, held_out, strict=True)
    logits = np.array([log_softmax(calibration.logits(each), axis=1) for calibration, each in pairs])
    by_row = -logits[:, np.arange(len(y)), y]
    losses = np.average(by_row, axis=1, weights=row_weights)
    close = ~(independent & _far_behind(by_row, losses, weights_or_ones(row_weights, len(y))))
    weights = np.zeros(len(losses))
    weights[close] = fit_softmax(logits[close], y, row_weights, offsets=True, penalty=PENALTY).weights
    kept, weights = _earning(weights, losses)
    # The penalty is there to spread the weight. It also shrinks the sum, which one more fit undoes.
    whole = fit_softmax(np.tensordot(weights, logits[kept], 1)[np.newaxis], y, row_weights, offsets=True)
    sharpness = max(whole.weights[0], LEAST_SHARPNESS)
    return kept, Mixture([calibrations[at] for at in kept], sharpness * weights, whole.offsets)


def mix_numbers(
    y: Array, held_out: Sequence[Prediction], row_weights: Array | None = None
) -> tuple[list[int], Average]:
    """The same for squared error, which is the log loss of normal errors as large as the best member's.

    Here weak members were measured to help, so none is kept out.
    """
    answers, centre = np.array([each.labels for each in held_out]), np.average(y, weights=row_weights)
    losses = np.average((answers - y) ** 2, axis=1, weights=row_weights)
    roots, unit = np.sqrt(weights_or_ones(row_weights, len(y))), np.std(y) or 1.0
    ridge = np.sqrt(2 * PENALTY * losses.min()) * np.eye(len(answers))
    system = np.vstack([((answers - centre) * roots).T, ridge]) / unit
    weights, _ = nnls(system, np.append((y - centre) * roots, np.zeros(len(answers))) / unit, maxiter=1000)
    kept, weights = _earning(weights, losses)
    mixed = weights @ answers[kept]
    steepness = float(np.clip(slope(mixed, y, row_weights), LEAST_SHARPNESS, 1.5))
    return kept, Average(steepness * weights, float(centre - steepness * np.average(mixed, weights=row_weights)))


def _far_behind(by_row: Array, losses: Array, row_weights: Array) -> Array:
    """The weight that such a member earns is mostly luck. On few rows, chance alone must not shut one out."""
    gaps, behind = by_row - by_row[losses.argmin()], losses - losses.min()
    errors = np.sqrt((gaps - behind[:, np.newaxis]) ** 2 @ row_weights) / row_weights.sum()
    return (behind > WITHIN * losses.min()) & (behind > SURE * errors)


def _earning(weights: Array, losses: Array) -> tuple[list[int], Array]:
    """The members worth keeping, and their shares. If nothing beats a constant, the least bad one stands alone."""
    if not weights.any():
        return [int(losses.argmin())], np.ones(1)
    kept = np.flatnonzero(weights >= min(LEAST_SHARE * weights.sum(), weights.max())).tolist()
    return kept, weights[kept] / weights[kept].sum()
