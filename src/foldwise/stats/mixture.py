"""One answer about classes from several models: a weighted sum of their calibrated log probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.arrays import Array, Prediction, softmax
from foldwise.stats.calibration import Calibration
from foldwise.stats.decisions import Decision, class_shares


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
        mixed = Prediction(logits.argmax(axis=1), softmax(logits), _ranking(logits, predictions))
        if self.decision is None or self.shares is None:
            return replace(mixed, labels=predictions[0].labels)
        return self.decision(mixed, self.shares)

    @property
    def decides(self) -> bool:
        return self.decision is not None and self.decision.costs is not None

    def for_other_rows(self, y: Array) -> Self:
        shares = class_shares(y, int(y.max()) + 1)
        calibrations = [each.for_other_rows(len(shares)) for each in self.calibrations]
        if self.calibrations[0].classes == len(shares):
            return replace(self, shares=shares)
        decision = self.decision and replace(self.decision, costs=None)
        return replace(self, calibrations=calibrations, offsets=None, decision=decision, shares=shares)


def _ranking(logits: Array, predictions: Sequence[Prediction]) -> Array | None:
    """Of two classes, scores that order the rows even where the probabilities round to 0 or 1."""
    if logits.shape[1] != 2:
        return None
    if len(predictions) == 1 and predictions[0].ranking is not None:
        return predictions[0].ranking
    return logits - logits.mean(axis=1, keepdims=True)
