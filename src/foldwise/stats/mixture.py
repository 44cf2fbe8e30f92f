"""One answer about classes from several models: a weighted sum of their calibrated log probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from foldwise.arrays import Array, Prediction
from foldwise.stats.calibration import LEAST_SHARPNESS, Calibration, for_other_rows
from foldwise.stats.decisions import Decision, class_shares
from foldwise.stats.metrics import ranking_scores
from foldwise.stats.softmax import fit_softmax
from foldwise.stored import stored

PENALTY = 10.0  # on the squared weights, against the summed log loss
LEAST_SHARE = 0.03  # of the weight; a member with less costs more to run than it adds


@stored("mixture")
@dataclass(frozen=True)
class Mixture:
    calibrations: list[Calibration]  # one for each member
    weights: Array
    offsets: Array | None = None
    decision: Decision | None = None  # None leaves the labels to the one member
    shares: Array | None = None  # each class's share of the rows, which a decision may read

    def __call__(self, predictions: Sequence[Prediction]) -> Prediction:
        members = zip(self.weights, self.calibrations, predictions, strict=True)
        logits = np.sum([weight * calibration.logits(each) for weight, calibration, each in members], axis=0)
        if self.offsets is not None:
            logits += self.offsets
        mixed = Prediction(logits.argmax(axis=1), softmax(logits, axis=1), _ranking(logits, predictions))
        if self.decision is None or self.shares is None:
            return replace(mixed, labels=predictions[0].labels)
        return self.decision(mixed, self.shares)

    def for_other_rows(self, y: Array) -> Self:
        shares = class_shares(y, int(y.max()) + 1)
        calibrations = [for_other_rows(each, len(shares)) for each in self.calibrations]
        offsets = self.offsets if self.calibrations[0].classes == len(shares) else None
        return replace(self, calibrations=calibrations, offsets=offsets, shares=shares)


def _ranking(logits: Array, predictions: Sequence[Prediction]) -> Array | None:
    """Of two classes, scores that order the rows even where the probabilities round to 0 or 1."""
    if logits.shape[1] != 2:
        return None
    first = predictions[0]
    if len(predictions) == 1 and (first.decisions is not None or first.probabilities is not None):
        return ranking_scores(first)
    return logits - logits.mean(axis=1, keepdims=True)


def mix(y: Array, held_out: Sequence[Prediction], calibrations: Sequence[Calibration]) -> tuple[list[int], Mixture]:
    """The members that earn a place by log loss, and their mixture."""
    pairs = zip(calibrations, held_out, strict=True)
    logits = np.array([log_softmax(calibration.logits(each), axis=1) for calibration, each in pairs])
    weights = fit_softmax(logits, y, offsets=True, penalty=PENALTY).weights
    if not weights.any():  # nothing beats the classes' shares
        weights[logits[:, np.arange(len(y)), y].sum(axis=1).argmax()] = 1
    kept = np.flatnonzero(weights >= min(LEAST_SHARE * weights.sum(), weights.max())).tolist()
    weights = weights[kept] / weights[kept].sum()
    # The penalty is there to spread the weight. It also shrinks the sum, which one more fit undoes.
    whole = fit_softmax(np.tensordot(weights, logits[kept], 1)[np.newaxis], y, offsets=True)
    sharpness = max(whole.weights[0], LEAST_SHARPNESS)
    return kept, Mixture([calibrations[at] for at in kept], sharpness * weights, whole.offsets)
