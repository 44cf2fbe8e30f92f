"""From kernel values to labels: each class pair's decision, then their vote."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Prediction, Rows, chunks
from foldwise.solvers.compiled import compiled
from foldwise.solvers.svm.training import Path
from foldwise.workers import Workers


class Voters:
    """One-against-one machines that share their support rows, at one or more costs."""

    def __init__(self, edges: Rows, weights: Array, intercepts: Array, least: bool) -> None:
        """`edges` (classes + 1,) cuts the rows of `weights` (rows, classes - 1, steps) into classes."""
        flat = weights.reshape(len(weights), -1)
        # Float32 halves a wide product, and is safe while large multipliers do not have to cancel.
        single = flat.shape[1] > 32 and np.abs(flat).sum(axis=0).max() < 1e5
        self.weights = flat.astype(np.float32) if single else flat
        self.edges, self.intercepts, self.least = edges, intercepts, least

    def predict(self, K: Array) -> list[Prediction]:
        """One prediction for each cost, from the (rows to label, support rows) kernel."""
        sums = np.empty((len(self.intercepts), len(K), self.weights.shape[1]), self.weights.dtype)
        for c, (start, stop) in enumerate(pairwise(self.edges)):
            np.matmul(K[:, start:stop].astype(sums.dtype, copy=False), self.weights[start:stop], out=sums[c])
        return vote(sums, self.intercepts, self.least)


def vote(sums: Array, intercepts: Array, least: bool) -> list[Prediction]:
    """`sums` (classes, rows, (classes - 1) * steps) holds what each class's support rows add to each decision.

    With `least`, a class's decision value is its least margin over any rival, which unlike votes tells how sure it is.
    """
    classes, _, steps = intercepts.shape
    votes, margins = _vote(sums, intercepts, least)
    labels = votes.argmax(axis=2)
    if classes == 2 or least:
        decisions = margins[..., 1] if classes == 2 else margins
    else:  # as in scikit-learn, margins are squeezed under half a vote, so they only order classes that tie
        decisions = votes + margins / (3 * (np.abs(margins) + 1))
    return [Prediction(labels[:, step], decisions=decisions[:, step]) for step in range(steps)]


def class_edges(path: Path) -> Rows:
    """Where each of a path's classes begins among all the points."""
    return np.append(path.rows[path.starts[:-1]], path.rows[-1] + 1)


def predict_paths(
    paths: Sequence[Path], base: Callable[[slice], Array], count: int, workers: Workers
) -> list[list[Prediction]]:
    """Label `count` rows by each path at each cost. `base` gives some of them against the paths' points."""
    voters = [Voters(class_edges(p), p.weights, p.intercepts, p.least_margins) for p in paths]

    def label(part: slice) -> list[list[Prediction]]:
        shared = base(part)
        K = np.empty_like(shared)
        return [voter.predict(path.kernel(shared, K)) for path, voter in zip(paths, voters, strict=True)]

    return join_parts(workers.map(label, chunks(count, max(256, 1_000_000 // len(paths[0].weights)))))


def join_parts(parts: Sequence[list[list[Prediction]]]) -> list[list[Prediction]]:
    """Predictions by part of the rows, path and cost, as predictions by path and cost."""
    return [[Prediction.join(step) for step in zip(*path, strict=True)] for path in zip(*parts, strict=True)]


@compiled
def _vote(sums: Array, intercepts: Array, least: bool) -> tuple[Array, Array]:
    """Votes, and least or summed margins, both (rows, steps, classes)."""
    classes, _, steps = intercepts.shape
    votes, margins = np.zeros((sums.shape[1], steps, classes)), np.zeros((sums.shape[1], steps, classes))
    margins.fill(np.inf if least else 0.0)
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
    return votes, margins
