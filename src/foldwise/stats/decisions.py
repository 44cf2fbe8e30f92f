"""How a model's scores become the answers that a metric wants. A study tunes this like any other setting."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from foldwise.arrays import Array, Prediction
from foldwise.stats.metrics import Metric, ranking_scores
from foldwise.stored import stored


@stored("decision")
@dataclass(frozen=True)
class Decision:
    rebalance: float = 0.0  # probabilities are divided by each class's share to this power: a moved threshold
    sharpness: float = 0.0  # a model without probabilities gets the softmax of its decision values times this

    def __call__(self, prediction: Prediction, shares: Array) -> Prediction:
        """`shares` are the classes' shares of the training rows."""
        if prediction.probabilities is None and self.sharpness:
            return replace(prediction, probabilities=softmax(self.sharpness * ranking_scores(prediction), axis=1))
        if prediction.probabilities is not None and self.rebalance:
            weights = np.where(shares > 0, shares, np.inf) ** -self.rebalance
            # A model that knows only the shares ties every class, and rounding error must not settle that tie.
            return replace(prediction, labels=(prediction.probabilities * weights).round(5).argmax(axis=1))
        return prediction


def decisions_for(metric: Metric) -> tuple[Decision, ...]:
    """The candidates, led by the one that would be best if the probabilities were true.

    No power is above 1. That would answer with whichever class is scarce in training, which is the held-out one.
    """
    if metric.reads == "probabilities":
        return tuple(Decision(sharpness=sharpness) for sharpness in (2, 0.25, 0.5, 1, 1.4, 2.8, 4, 8))
    if metric.name == "balanced_accuracy":
        return tuple(Decision(power) for power in (1, 0.75, 0.5, 0))
    if metric.rebalances:
        return tuple(Decision(power) for power in (0, 0.25, 0.5, 0.75, 1))
    return (Decision(),)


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


def class_shares(y: Array, classes: int) -> Array:
    return np.bincount(y, minlength=classes) / len(y)
