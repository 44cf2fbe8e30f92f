"""What one training solves, and where its solutions go."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.solvers.svm.kernels import Kernel


@dataclass(frozen=True)
class Path:
    """One kernel and one set of training rows, at a rising series of costs; training fills in the rest."""

    kernel: Kernel
    rows: Rows  # ascending positions in the points, which are sorted by class
    starts: Rows  # (classes + 1,) where each class begins in `rows`
    costs: Array  # (steps, classes)
    tol: float
    max_iter: int  # for one class pair at one cost; -1 for a cap that grows with the rows
    weights: Array  # (points, classes - 1, steps): each row's signed multiplier against each other class
    intercepts: Array  # (classes, classes, steps), above the diagonal
    taken: Array  # iterations, laid out like the intercepts
    least_margins: bool = False  # how its predictions give decision values; see `vote`

    @classmethod
    def start(cls, kernel: Kernel, y: Array, rows: Rows, costs: Array, tol: float, max_iter: int) -> "Path":
        """`y` holds the class of every point."""
        starts = np.append(np.unique(y[rows], return_index=True)[1], len(rows))
        steps, classes = costs.shape
        weights, intercepts = np.zeros((len(y), classes - 1, steps)), np.zeros((classes, classes, steps))
        return cls(kernel, rows, starts, costs, tol, max_iter, weights, intercepts, np.zeros_like(intercepts, int))

    @cached_property
    def limits(self) -> tuple[float, int]:
        largest_pair = np.sort(np.diff(self.starts))[-2:].sum()
        return float(self.tol), int(self.max_iter if self.max_iter >= 0 else iteration_cap(largest_pair))

    @property
    def capped(self) -> Array:
        """(steps,) whether some pair stopped short."""
        return self.taken.max(axis=(0, 1)) >= self.limits[1]

    @property
    def loose(self) -> Array:
        """(steps,) whether some pair has all its multipliers at bounds, so that a range of intercepts is optimal."""
        sizes, bounds = np.abs(self.weights[self.rows]), np.repeat(self.costs.T, np.diff(self.starts), axis=0)
        free = np.logical_or.reduceat((sizes > 0) & (sizes < bounds[:, np.newaxis]), self.starts[:-1])
        first, second = np.triu_indices(len(free), 1)
        return np.asarray(~(free[first, second - 1] | free[second, first]).all(axis=0))


def iteration_cap(rows: int) -> int:
    return 1_000_000 + 2000 * rows
