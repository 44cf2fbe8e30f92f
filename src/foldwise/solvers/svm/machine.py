"""A fitted support vector machine."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, chunks
from foldwise.solvers.pairwise import Points, Space
from foldwise.solvers.spread import shifted
from foldwise.solvers.svm.kernels import LINEAR, Kernel, space_for
from foldwise.solvers.svm.voting import Voters, vote
from foldwise.workers import Workers

LARGE = 200  # a float32 kernel moves a decision by about 5e-8 of the length of its weights: here 1e-5


@dataclass(frozen=True)
class Machine:
    """A regression has one class, with one column of weights: it predicts `kernel @ weights + intercepts`."""

    kernel: Kernel
    support: Matrix  # (support rows, columns), sorted by class
    edges: Array  # (classes + 1,) where each class begins
    weights: Array  # (support rows, rivals): against each other class
    intercepts: Array  # (classes, classes), at each pair of rivals
    least_margins: bool
    origin: Array | None = None  # what has been subtracted from the support rows

    @cached_property
    def _precise(self) -> bool:
        """Whether large terms cancel in a decision, so that it needs float64."""
        return self.kernel.degree is not None or bool(np.linalg.norm(self.weights, axis=0).max() > LARGE)

    @cached_property
    def _ready(self) -> tuple[Space, Points, Voters]:
        space = space_for(self.support, [self.kernel])
        if self._precise:
            space = replace(space, dtype=np.float64)
        weights, intercepts = self.weights[..., np.newaxis], self.intercepts[..., np.newaxis]
        voters = Voters(self.edges, weights, intercepts, self.least_margins, precise=self._precise)
        return space, space(self.support), voters

    @cached_property
    def _planes(self) -> Array:
        """(columns, classes * rivals): with a linear kernel, each class's support rows add up beforehand."""
        return np.hstack(
            [self.support[start:stop].T @ self.weights[start:stop] for start, stop in pairwise(self.edges)]
        )

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        if self.origin is not None:
            X = shifted(X, self.origin)
        classes, rivals = len(self.intercepts), self.weights.shape[1]
        if not len(self.weights):  # every target lay within epsilon of one value
            return Prediction(np.full(X.shape[0], self.intercepts[0, 0]))
        if self.kernel == LINEAR and classes * rivals <= len(self.weights):
            sums = (X @ self._planes).reshape(-1, classes, rivals).transpose(1, 0, 2).copy()
            return vote(sums, self.intercepts[..., np.newaxis], self.least_margins)[0]
        space, support, voters = self._ready

        def label(rows: slice) -> Prediction:
            base = space(X[rows]).against(support, np.float64 if self._precise else np.float32)
            return voters.predict(self.kernel.precisely(base) if self._precise else self.kernel(base, base))[0]

        return Prediction.join(workers.map(label, chunks(X.shape[0], 512)))
