"""SAMME: Zhu, Zou, Rosset and Hastie, "Multi-class AdaBoost" (2009)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.solvers.linear import probabilities
from foldwise.solvers.trees.binning import Binned
from foldwise.solvers.trees.forest import Forest, count_votes, from_votes
from foldwise.solvers.trees.growing import ONE, Trees, grow
from foldwise.solvers.trees.sample import Sample
from foldwise.solvers.trees.splitting import Rules
from foldwise.workers import Workers


@dataclass(frozen=True)
class WeightedVote:
    forest: Forest  # each leaf gives its tree's weight to one class

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return from_shares(self.forest.predict(X, workers))


def from_shares(vote: Prediction) -> Prediction:
    assert vote.probabilities is not None
    shares, others = vote.probabilities, vote.probabilities.shape[1] - 1
    decisions = shares - (1 - shares) / others
    decisions = np.diff(decisions) if others == 1 else decisions
    return Prediction.from_decisions(decisions, probabilities(decisions / others))


def boost(
    X: Array, data: Binned, sample: Sample, rules: Rules, seeds: Array, rate: float, workers: Workers
) -> Iterator[Trees]:
    """A tree for each seed, until one is perfect or no better than chance. `data` is the float32 `X`, binned."""
    classes, weights = len(rules.class_weights), sample.weights.astype(float)
    for number in range(len(seeds)):
        workers.check()
        tree = _decided(grow(data, sample, rules, seeds[number : number + 1], weights))
        wrong = from_votes(count_votes([tree], X, classes)).labels != sample.y
        error = weights @ wrong / weights.sum()
        if error >= 1 - 1 / classes and number:
            return
        say = rate * np.log((1 - error) / error * (classes - 1)) if 0 < error < 1 - 1 / classes else 1.0
        yield tree._replace(shares=np.full_like(tree.shares, ONE * min(say, 255)))
        if not error:
            return
        weights = np.where(wrong, weights, weights * np.exp(-say))
        weights = np.maximum(weights / weights.mean(), 1e-12)


def _decided(tree: Trees) -> Trees:
    """The same tree, with each node naming only its heaviest class, and the first of equals."""
    order, nodes = np.argsort(tree.entries[:, 0]), np.arange(len(tree.child), dtype=np.uint32)
    heaviest = np.empty_like(nodes)
    keys = tree.shares.astype(np.uint64) << 32 | ~tree.classes
    heaviest[order] = ~np.maximum.reduceat(keys, tree.entries[order, 0]).astype(np.uint32)
    return tree._replace(entries=np.column_stack([nodes, nodes + 1]), classes=heaviest, shares=np.ones_like(nodes))
