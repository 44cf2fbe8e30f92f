"""How a model's scores become its answers. A study tunes this like any other setting."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.arrays import Array, Prediction, softmax

type Costs = tuple[tuple[float, ...], ...]  # by true class, then answered class


@dataclass(frozen=True)
class Decision:
    rebalance: float = 0.0  # probabilities are divided by each class's share to this power: a moved threshold
    sharpness: float = 0.0  # a model without probabilities gets the softmax of its decision values times this
    costs: Costs | None = None  # the answer is the one with the least expected cost

    @classmethod
    def at_threshold(cls, threshold: float, positive: int) -> Self:
        """Of two classes, the positive one is the answer where its probability is above the threshold."""
        costs = np.zeros((2, 2))
        costs[positive, 1 - positive], costs[1 - positive, positive] = 1 - threshold, threshold
        return cls(costs=tuple(map(tuple, costs.tolist())))

    def threshold(self, positive: int, shares: Array) -> float:
        """The probability above which the positive one of two classes is the answer."""
        if self.costs is None:
            alarm, miss = shares[[positive, 1 - positive]] ** self.rebalance
        else:
            costs, other = np.array(self.costs), 1 - positive
            alarm, miss = (
                costs[other, positive] - costs[other, other],
                costs[positive, other] - costs[positive, positive],
            )
        return float(np.clip(alarm / (alarm + miss), 0, 1)) if alarm + miss > 0 else float(alarm > 0)

    def __call__(self, prediction: Prediction, shares: Array) -> Prediction:
        """`shares` are the classes' shares of the training rows."""
        if prediction.probabilities is None and prediction.decisions is not None and self.sharpness:
            prediction = replace(prediction, probabilities=softmax(self.sharpness * prediction.decisions))
        if prediction.probabilities is None:
            return prediction
        if self.costs is not None:
            return replace(prediction, labels=(prediction.probabilities @ np.array(self.costs)).argmin(axis=1))
        if self.rebalance:
            weights = np.where(shares > 0, shares, np.inf) ** -self.rebalance
            # A model that knows only the shares ties every class, and rounding error must not settle that tie.
            return replace(prediction, labels=(prediction.probabilities * weights).round(5).argmax(axis=1))
        return prediction


def widen(prediction: Prediction, present: Array, classes: int) -> Prediction:
    """A model's answers about the classes `present` in its training rows, as answers about all of them."""
    decisions = prediction.decisions
    if decisions is not None and decisions.ndim == 1:
        decisions = np.column_stack([-decisions, decisions]) / 2
    if decisions is not None and decisions.shape[1] != len(present):  # one column for each pair of classes
        decisions = None

    def spread(scores: Array | None, absent: float) -> Array | None:
        if scores is None or len(present) == classes:
            return scores
        wide = np.full((len(scores), classes), absent)
        wide[:, present] = scores
        return wide

    return Prediction(present[prediction.labels], spread(prediction.probabilities, 0.0), spread(decisions, -1e6))


def class_shares(y: Array, classes: int, weights: Array | None = None) -> Array:
    totals = np.bincount(y, weights, classes)
    return totals / totals.sum()
