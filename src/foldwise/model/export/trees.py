"""Trees of any origin as one ONNX operator, and foldwise's own forests."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.model.export.answer import Answer, Encoded
from foldwise.model.export.functions import maximum, softmax
from foldwise.model.export.graph import Value, take
from foldwise.solvers.trees.adaboost import WeightedVote
from foldwise.solvers.trees.forest import Forest
from foldwise.solvers.trees.growing import ONE, Trees


class TreeSum:
    """Trees whose leaves add up. Each is given from its root, and its nodes go by any names of their own."""

    def __init__(self, outputs: int) -> None:
        self.outputs, self.trees = outputs, 0
        self._nodes: list[tuple[Any, ...]] = []
        self._leaves: list[tuple[int, int, int, float]] = []
        self._numbers: dict[Hashable, int] = {}

    def cut(self, node: int, column: int, threshold: float, first: int, second: int, *, gaps_first: bool) -> None:
        """Values greater than the threshold go to the second child."""
        self._add((node, first, second), "BRANCH_LEQ", column, threshold, gaps_first)

    def among(self, node: int, column: int, codes: Sequence[int], first: int, second: int, *, gaps_first: bool) -> None:
        """These codes go to the first child. The operator tests one at a time, so each gets a node."""
        chain = [node, *((node, code) for code in codes[1:]), second]
        for code, (here, after) in zip(codes or [-1], pairwise(chain), strict=True):
            self._add((here, first, after), "BRANCH_EQ", column, code, gaps_first)

    def leaf(self, node: int, values: Iterable[tuple[int, float]]) -> None:
        """`values` are pairs of an output and what is added to it."""
        self._add((node, node, node), "LEAF", 0, 0.0, False)
        self._leaves += [(self.trees, self._numbers[node], output, value) for output, value in values]

    def end_tree(self) -> None:
        self.trees, self._numbers = self.trees + 1, {}

    def _add(self, node_and_children: Iterable[Hashable], mode: str, column: int, value: float, gaps: bool) -> None:
        node, first, second = (self._numbers.setdefault(each, len(self._numbers)) for each in node_and_children)
        self._nodes.append((self.trees, node, mode, column, value, first, second, int(gaps)))

    def __call__(self, X: Value) -> Value:
        """(rows, outputs). Cuts and sums are in float64, and the operator rounds the total to float32."""
        trees, nodes, modes, columns, thresholds, firsts, seconds, gaps_first = map(
            list, zip(*self._nodes, strict=True)
        )
        leaf_trees, leaves, outputs, values = map(list, zip(*self._leaves, strict=True))
        return X.apply(
            "TreeEnsembleRegressor",
            dtype=np.float32,
            n_targets=self.outputs,
            nodes_treeids=trees,
            nodes_nodeids=nodes,
            nodes_modes=modes,
            nodes_featureids=columns,
            nodes_values_as_tensor=np.array(thresholds, float),
            nodes_truenodeids=firsts,
            nodes_falsenodeids=seconds,
            nodes_missing_value_tracks_true=gaps_first,
            target_treeids=leaf_trees,
            target_nodeids=leaves,
            target_ids=outputs,
            target_weights_as_tensor=np.array(values, float),
        ).astype(float)


def leaf_sums(values: Array, leaves: Value) -> Value:
    """(rows, outputs), from all trees' `values` (leaves, outputs) and the `leaves` (rows, trees) that rows reach."""
    return take(values, leaves).astype(float).sum(keepdims=False)


def forest(model: Forest, rows: Encoded) -> Answer:
    shares = _shares(model, rows.X)
    if model.span is None:
        return Answer.from_probabilities(shares)
    low, high = model.span
    return Answer(low + (high - low) * shares.columns([1]))


def weighted_vote(model: WeightedVote, rows: Encoded) -> Answer:
    shares, others = _shares(model.forest, rows.X), model.forest.classes - 1
    decisions = shares - (1 - shares) / others
    return Answer(decisions.argmax(), softmax(decisions / others), decisions)


def _shares(model: Forest, X: Value) -> Value:
    total = TreeSum(model.classes)
    for batch in model.batches:
        trees = Trees(*(part.tolist() for part in batch))
        for root, stop in pairwise(trees.roots):
            for node in range(root, stop):
                if (child := trees.child[node]) == node:
                    total.leaf(
                        node, [(trees.classes[at], trees.shares[at] / ONE) for at in range(*trees.entries[node])]
                    )
                else:
                    total.cut(node, trees.column[node], trees.threshold[node], child, child + 1, gaps_first=True)
            total.end_tree()
    votes = total(X)
    return votes / maximum(votes.sum(), 1 / ONE)
