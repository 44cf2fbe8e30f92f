"""Grow a forest in batches, and count its votes with every tree cut in several ways."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, chunks
from foldwise.solvers.compiled import compiled, hot
from foldwise.solvers.trees.binning import as_float32
from foldwise.solvers.trees.growing import Trees
from foldwise.stored import stored
from foldwise.workers import Workers

UNLIMITED = 1 << 30
ABREAST = 8  # rows that walk a tree together, to hide each other's memory latency


@stored("forest")
@dataclass(frozen=True)
class Forest:
    batches: list[tuple[Array, ...]]  # the fields of `Trees`
    classes: int

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        def label(rows: slice) -> Prediction:
            part = as_float32(X[rows])
            votes = np.zeros((1, len(part), self.classes), np.int64)
            for batch in self.batches:
                add_votes(Trees(*batch), part, np.empty((0, 2), np.intp), votes)
            return from_votes(votes[0])

        return Prediction.join(workers.map(label, chunks(len(X), 4096)))


def from_votes(votes: Array) -> Prediction:
    return Prediction.from_probabilities(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1))


def batches(counts: Sequence[int], rows: int) -> list[slice]:
    """Runs of trees that are quick to grow and end at each of the ascending `counts`."""
    size = min(25, max(1, 100_000 // rows))
    return [
        slice(first, min(first + size, stop))
        for start, stop in pairwise([0, *counts])
        for first in range(start, stop, size)
    ]


@compiled
def add_votes(trees: Trees, X: Array, cuts: Array, votes: Array) -> None:
    """Add to `votes` (cuts, rows, classes). A cut is a depth and a split size; none means the whole trees."""
    leaves = np.empty(len(X) + ABREAST, np.uint32)
    ends = np.empty((len(trees.child) if len(cuts) else 0, 2), np.uint32)
    for tree in range(len(trees.roots) - 1):
        _walk(trees, trees.roots[tree], X, leaves)
        for cut in range(len(votes)):
            if len(cuts):
                _find_ends(trees, tree, cuts[cut, 0], cuts[cut, 1], ends)
            for row in range(len(X)):
                node = ends[leaves[row], 0] if len(cuts) else leaves[row]
                for entry in range(trees.entries[node, 0], trees.entries[node, 1]):
                    votes[cut, row, trees.classes[entry]] += trees.shares[entry]


@hot
def _walk(trees: Trees, root: int, X: Array, leaves: Array) -> None:
    for start in range(0, len(X), ABREAST):
        for lane in range(ABREAST):
            leaves[np.uint64(start + lane)] = root
        moving = True
        while moving:
            moving = False
            for lane in range(ABREAST):
                at, row = np.uint64(start + lane), np.uint64(min(start + lane, len(X) - 1))
                node = leaves[at]
                leaves[at] = trees.child[node] + (X[row, trees.column[node]] > trees.threshold[node])
                moving |= leaves[at] != node


@hot
def _find_ends(trees: Trees, tree: int, max_depth: int, min_split: int, ends: Array) -> None:
    """For each node, the node where a row bound for it stops in the cut tree, and its depth."""
    root = trees.roots[tree]
    ends[root, 0], ends[root, 1] = root, 0
    for node in range(root, trees.roots[tree + 1]):
        child = trees.child[node]
        if child != node:
            # Depth only rises and size only falls, so whatever lies under a stop is stopped too.
            stopped = ends[node, 1] >= max_depth or trees.size[node] < min_split
            for side in (child, np.uint32(child + 1)):
                ends[side, 0], ends[side, 1] = ends[node, 0] if stopped else side, ends[node, 1] + 1
