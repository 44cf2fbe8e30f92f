"""What one training solves, and where its solutions go."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.solvers.svm.kernels import Kernel
from foldwise.solvers.svm.problem import Problem


@dataclass(frozen=True)
class Path:
    """One kernel and one set of training rows, at a rising series of costs; training fills in the rest.

    A regression's rows are all of one class, which is its own rival.
    """

    kernel: Kernel
    rows: Rows  # ascending positions in the points, which are sorted by class
    starts: Rows  # (classes + 1,) where each class begins in `rows`
    costs: Array  # (steps, classes)
    tol: float
    max_iter: int  # for one class pair at one cost; -1 for a cap that grows with the rows
    weights: Array  # (points, rivals, steps): each row's signed multiplier against each rival of its class
    intercepts: Array  # (classes, classes, steps), at each pair
    taken: Array  # iterations, laid out like the intercepts
    least_margins: bool = False  # how its predictions give decision values; see `vote`
    row_weights: Array | None = None  # (points,) what each row's cost is multiplied by
    targets: Array | None = None  # (points,) in a regression
    epsilon: float = 0.0  # in a regression, the error that costs nothing

    @classmethod
    def start(cls, kernel: Kernel, y: Array, rows: Rows, costs: Array, tol: float, max_iter: int) -> Path:
        """`y` holds the class of every point, or as floats its target."""
        targets = y.astype(float) if y.dtype.kind == "f" else None
        firsts = np.unique(y[rows], return_index=True)[1] if targets is None else [0]
        steps, classes = costs.shape
        weights, intercepts = np.zeros((len(y), max(1, classes - 1), steps)), np.zeros((classes, classes, steps))
        solution = weights, intercepts, np.zeros_like(intercepts, int)
        return cls(kernel, rows, np.append(firsts, len(rows)), costs, tol, max_iter, *solution, targets=targets)

    @cached_property
    def pairs(self) -> Array:
        """(pairs, 2) the classes of each problem to solve."""
        return np.array(list(combinations(range(len(self.starts) - 1), 2)) or [(0, 0)], np.intp)

    @cached_property
    def sizes(self) -> Array:
        """(pairs,) the multipliers in each."""
        return np.asarray(np.diff(self.starts)[self.pairs].sum(axis=1))

    @cached_property
    def problem(self) -> Problem:
        weights = np.ones(len(self.weights)) if self.row_weights is None else self.row_weights.astype(float)
        if self.targets is None:
            return Problem(self.rows, self.starts, np.zeros(len(weights)), weights, 1.0)
        return Problem(self.rows, self.starts, self.targets, weights, -float(self.epsilon))

    @cached_property
    def limits(self) -> tuple[float, int]:
        return float(self.tol), int(self.max_iter if self.max_iter >= 0 else iteration_cap(self.sizes.max()))

    @property
    def capped(self) -> Array:
        """(steps,) whether some pair stopped short."""
        return self.taken.max(axis=(0, 1)) >= self.limits[1]

    @property
    def loose(self) -> Array:
        """(steps,) whether some pair has all its multipliers at bounds, so that a range of intercepts is optimal."""
        sizes, bounds = np.abs(self.weights[self.rows]), np.repeat(self.costs.T, np.diff(self.starts), axis=0)
        bounds = bounds * self.problem.weights[self.rows, np.newaxis]
        free = np.logical_or.reduceat((sizes > 0) & (sizes < bounds[:, np.newaxis]), self.starts[:-1])
        first, second = self.pairs.T
        return np.asarray(~(free[first, second - 1] | free[second, first]).all(axis=0))


def iteration_cap(rows: int) -> int:
    return 1_000_000 + 2000 * rows
