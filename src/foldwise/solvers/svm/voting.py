"""From kernel values to labels: each class pair's decision, then their vote. A regression's is its one sum."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Prediction, Rows, chunks
from foldwise.solvers.compiled import U, compiled
from foldwise.solvers.svm.path import Path
from foldwise.workers import Workers

FEW = 10  # sums for each class; beyond this a library's matrix product is quicker


class Voters:
    """One-against-one machines that share their support rows, at one or more costs."""

    def __init__(self, edges: Rows, weights: Array, intercepts: Array, least: bool, *, precise: bool = False) -> None:
        """`edges` (classes + 1,) cuts the rows of `weights` (rows, rivals, steps) into classes."""
        flat = weights.reshape(len(weights), weights.shape[1] * weights.shape[2])
        # Float32 halves a wide product, and is safe while large multipliers do not have to cancel.
        single = not precise and len(intercepts) > 1 and flat.shape[1] > 32 and np.abs(flat).sum(axis=0).max() < 1e5
        self.weights = np.array(flat, np.float32 if single else float, order="F")
        self.edges, self.intercepts, self.least = np.array(edges, U), intercepts, least

    def predict(self, K: Array) -> list[Prediction]:
        """One prediction for each cost, from the (rows to label, support rows) kernel."""
        width = self.weights.shape[1]
        sums = np.empty((len(self.intercepts), len(K), width), self.weights.dtype)
        if width <= FEW and K.dtype == np.float32:
            _sum_by_class(K, self.edges, self.weights.T, sums)
        else:
            for c, (start, stop) in enumerate(pairwise(self.edges)):
                np.matmul(K[:, start:stop].astype(sums.dtype, copy=False), self.weights[start:stop], out=sums[c])
        return vote(sums, self.intercepts, self.least)


@compiled
def _sum_by_class(K: Array, edges: Array, weights: Array, sums: Array) -> None:
    """A matrix product in float64 that needs no float64 copy of `K`."""
    for row in range(len(K)):
        for c in range(len(sums)):
            for column in range(len(weights)):
                total = 0.0
                for t in range(edges[c], edges[c + 1]):
                    total += K[row, t] * weights[column, t]
                sums[c, row, column] = total


def vote(sums: Array, intercepts: Array, least: bool) -> list[Prediction]:
    """`sums` (classes, rows, (classes - 1) * steps) holds what each class's support rows add to each decision.

    With `least`, a class's decision value is its least margin over any rival, which unlike votes tells how sure it is.
    """
    classes, _, steps = intercepts.shape
    if classes == 1:
        return [Prediction(sums[0, :, step] + intercepts[0, 0, step]) for step in range(steps)]
    votes = np.zeros((sums.shape[1], steps, classes))
    margins = np.full_like(votes, np.inf if least else 0.0)
    _vote(sums, np.array(intercepts, order="C"), least, votes, margins)
    labels = votes.argmax(axis=2)
    if classes == 2 or least:
        decisions = margins[..., 1] if classes == 2 else margins
    else:  # as in scikit-learn, margins are squeezed under half a vote, so they only order classes that tie
        decisions = votes + margins / (3 * (np.abs(margins) + 1))
    return [Prediction(labels[:, step], decisions=decisions[:, step]) for step in range(steps)]


def class_edges(path: Path) -> Rows:
    """Where each of a path's classes begins among all the points."""
    return np.append(path.rows[path.starts[:-1]], path.rows[-1] + 1)


def support_of(paths: Sequence[Path]) -> Rows:
    """The points that have a say in some path."""
    return np.flatnonzero(np.any([path.weights.any(axis=(1, 2)) for path in paths], axis=0))


def predict_paths(
    paths: Sequence[Path], support: Rows, base: Callable[[slice], Array], count: int, workers: Workers
) -> list[list[Prediction]]:
    """Label `count` rows by each path at each cost. `base` gives some of them against the `support` points."""
    voters = [
        Voters(np.searchsorted(support, class_edges(path)), path.weights[support], path.intercepts, path.least_margins)
        for path in paths
    ]

    def label(part: slice) -> list[list[Prediction]]:
        shared, found = base(part), dict[int, list[Prediction]]()
        K = np.empty_like(shared) if paths[1:] else shared
        for kernel in dict.fromkeys(path.kernel for path in paths):
            kernel(shared, K)
            found |= {at: voters[at].predict(K) for at, path in enumerate(paths) if path.kernel == kernel}
        return [found[at] for at in range(len(paths))]

    return join_parts(workers.map(label, chunks(count, max(256, 1_000_000 // max(1, len(support))))))


def join_parts(parts: Sequence[list[list[Prediction]]]) -> list[list[Prediction]]:
    """Predictions by part of the rows, path and cost, as predictions by path and cost."""
    return [[Prediction.join(step) for step in zip(*path, strict=True)] for path in zip(*parts, strict=True)]


@compiled
def _vote(sums: Array, intercepts: Array, least: bool, votes: Array, margins: Array) -> None:
    """Fill in the votes, and least or summed margins, both (rows, steps, classes)."""
    classes, _, steps = intercepts.shape
    for row in range(sums.shape[1]):
        for step in range(steps):
            for a in range(classes):
                won, margin = votes[row, step, a], margins[row, step, a]
                for b in range(np.uint64(a + 1), np.uint64(classes)):
                    own = sums[a, row, np.uint64((np.int64(b) - 1) * steps + step)]
                    value = intercepts[a, b, step] + own + sums[b, row, np.uint64(a * steps + step)]
                    won, margin = won + (value > 0), min(margin, value) if least else margin + value
                    votes[row, step, b] += value <= 0
                    margins[row, step, b] = (
                        min(margins[row, step, b], -value) if least else margins[row, step, b] - value
                    )
                votes[row, step, a], margins[row, step, a] = won, margin
