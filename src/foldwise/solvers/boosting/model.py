"""Boosted trees as plain arrays, and their scores after any numbers of rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, chunks
from foldwise.solvers.boosting.categories import LevelMeans
from foldwise.solvers.boosting.pairs import Pairs
from foldwise.solvers.compiled import U, compiled
from foldwise.solvers.linear import probabilities
from foldwise.solvers.trees.binning import as_float32
from foldwise.workers import Workers

ROWS_AT_A_TIME = 2048


@dataclass(frozen=True)
class BoostedTrees:
    """Each tree is a heap: the root is node 1, and node i has the children 2i and 2i + 1."""

    derived: list[LevelMeans | Pairs]  # each adds its columns after all earlier ones
    start: Array  # (outputs,) a score is this plus `scale` times the sum of its leaves' values
    scale: float
    columns: Array  # (rounds, leaves) by node
    thresholds: Array  # (rounds, leaves) greater values go to the second child, and gaps to the first
    values: Array  # (rounds, outputs, leaves)
    is_regression: bool

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        [scores] = self.stages(X, [len(self.values)], workers)
        return from_scores(scores, self.is_regression)

    def table(self, X: Array) -> Array:
        """(columns, rows): the encoded columns, and then those that are derived from them."""
        table = by_column(X)
        for step in self.derived:
            table = np.vstack([table, step(table)])
        return table

    def stages(self, X: Array, counts: Sequence[int], workers: Workers) -> Array:
        """(counts, rows, outputs): the scores after each of the ascending `counts` of rounds."""
        out = np.empty((len(counts), len(X), len(self.start)))

        def score(rows: slice) -> None:
            table = self.table(X[rows])
            scores = np.zeros((len(self.start), table.shape[1]), np.float32)
            nodes = np.empty(table.shape[1], np.uint32)
            for stage, ends in enumerate(pairwise([0, *counts])):
                span = slice(*ends)
                _add_trees(table, self.columns[span], self.thresholds[span], self.values[span], nodes, scores)
                out[stage, rows] = self.start + self.scale * scores.T.astype(float)

        workers.map(score, chunks(len(X), ROWS_AT_A_TIME))
        return out


def from_scores(scores: Array, is_regression: bool) -> Prediction:
    """Any booster's scores: the predicted numbers, or logits for each class or for the second of two."""
    scores = np.asarray(scores, float).reshape(len(scores), -1)
    return Prediction(scores[:, 0]) if is_regression else Prediction.from_decisions(scores, probabilities(scores))


def by_column(X: Array) -> Array:
    return np.array(as_float32(X).T, order="C")


@compiled
def _add_trees(table: Array, columns: Array, thresholds: Array, values: Array, nodes: Array, scores: Array) -> None:
    """All rows take each step together, so that they hide each other's waits for memory."""
    leaves = U(columns.shape[1])
    for tree in range(len(values)):
        for t in range(len(nodes)):
            nodes[t] = 1
        while nodes[0] < leaves:
            for t in range(len(nodes)):
                node = nodes[t]
                nodes[t] = node + node + (table[columns[tree, node], t] > thresholds[tree, node])
        for output in range(len(scores)):
            for t in range(len(nodes)):
                scores[output, t] += values[tree, output, nodes[t] - leaves]
