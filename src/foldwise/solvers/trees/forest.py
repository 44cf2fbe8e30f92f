"""Grow a forest in batches, and count its votes with every tree cut in several ways."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, chunks
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.pointers import as_pointers
from foldwise.solvers.trees.binning import as_float32
from foldwise.solvers.trees.growing import Trees
from foldwise.workers import Workers

UNLIMITED = 1 << 30
TILE, STEPS = 256, 4


@dataclass(frozen=True)
class Forest:
    batches: list[tuple[Array, ...]]  # the fields of `Trees`
    classes: int
    span: tuple[float, float] | None = None  # a regression's answers when class 0, and class 1, has all the votes

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        def label(rows: slice) -> Prediction:
            return from_votes(count_votes(self.batches, as_float32(X[rows]), self.classes), self.span)

        return Prediction.join(workers.map(label, chunks(len(X), 4096)))


class _Space(NamedTuple):
    leaves: Array  # (rows,) the node that each has reached
    tile: Array  # the rows still walking, and from TILE on whether each walks further
    parent: Array  # (nodes,)
    depth: Array
    ends: Array  # (nodes,) the node that stands for each under a cut


def count_votes(batches: Sequence[tuple[Array, ...]], X: Array, classes: int) -> Array:
    """(rows, classes) for whole trees."""
    votes = np.zeros((1, len(X), classes), np.int64)
    for batch in batches:
        add_votes(Trees(*batch), X, np.empty((0, 2), np.intp), votes)
    return votes[0]


def from_votes(votes: Array, span: tuple[float, float] | None = None) -> Prediction:
    shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)
    if span is None:
        return Prediction.from_probabilities(shares)
    return Prediction(span[0] + (span[1] - span[0]) * shares[:, 1])


def batches(counts: Sequence[int], rows: int) -> list[slice]:
    """Runs of trees that are quick to grow and end at each of the ascending `counts`."""
    size = min(25, max(1, 400_000 // rows))
    return [
        slice(first, min(first + size, stop))
        for start, stop in pairwise([0, *counts])
        for first in range(start, stop, size)
    ]


def add_votes(trees: Trees, X: Array, cuts: Array, votes: Array) -> None:
    """Add to `votes` (cuts, rows, classes). A cut is a depth and a split size; none means the whole trees."""
    nodes = np.empty((3, len(trees.child) if len(cuts) else 0), np.uint32)
    _add_votes(trees, X, cuts, votes, _Space(np.empty(len(X), np.uint32), np.empty(2 * TILE, np.uint32), *nodes))


@compiled
def _add_votes(grown: Trees, X: Array, cuts: Array, votes: Array, space: _Space) -> None:
    trees, (leaves, tile, parent, depth, ends) = as_pointers(grown), as_pointers(space)
    for tree in range(len(grown.roots) - 1):
        root, stop = trees.roots[tree], trees.roots[tree + 1]
        _walk(trees, root, X, leaves, tile)
        if len(cuts):
            _trace(trees, root, stop, parent, depth)
        for cut in range(len(votes)):
            if len(cuts):
                for node in range(root, stop):  # depth only rises and size only falls, so all under a stop is stopped
                    above = parent[node]
                    stopped = (node != root) & ((depth[above] >= cuts[cut, 0]) | (trees.size[above] < cuts[cut, 1]))
                    ends[node] = node + stopped * (np.int64(ends[above]) - node)
            for row in range(len(X)):
                _add_shares(trees, ends[leaves[row]] if len(cuts) else leaves[row], votes, cut, row)


@hot
def _walk(trees: Trees, root: int, X: Array, leaves: Array, tile: Array) -> None:
    """Each row in turn takes a few steps, so that the rows hide each other's waits for memory."""
    for start in range(0, len(X), TILE):
        count = U(min(TILE, len(X) - start))
        for t in range(count):
            tile[t], leaves[U(start) + t] = U(start) + t, root
        while count:
            for t in range(count):
                row = tile[t]
                node = leaves[row]
                for _ in range(STEPS):
                    node = np.uint32(trees.child[node] + (X[row, trees.column[node]] > trees.threshold[node]))
                leaves[row], tile[U(TILE) + t] = node, trees.child[node] != node
            walking = U(0)
            for t in range(count):
                tile[walking], walking = tile[t], walking + tile[U(TILE) + t]
            count = walking


@hot
def _trace(trees: Trees, root: int, stop: int, parent: Array, depth: Array) -> None:
    parent[root], depth[root] = root, 0
    for node in range(root, stop):
        child = trees.child[node]
        if child != node:
            parent[child] = parent[child + U(1)] = node
            depth[child] = depth[child + U(1)] = depth[node] + 1


@hot
def _add_shares(trees: Trees, node: int, votes: Array, cut: int, row: int) -> None:
    first, last = trees.entries[node, 0], trees.entries[node, 1] - U(1)
    if votes.shape[2] == 2:  # without a loop, whose length the processor could not foresee
        votes[cut, row, 0] += np.int64(trees.shares[first]) * (trees.classes[first] == 0)
        votes[cut, row, 1] += np.int64(trees.shares[last]) * (trees.classes[last] == 1)
    else:
        for entry in range(first, last + U(1)):
            votes[cut, row, trees.classes[entry]] += trees.shares[entry]
