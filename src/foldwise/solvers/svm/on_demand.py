"""Train from kernel rows made as they are needed: solve the worst violators, update every slope, and repeat.

This serves rows too many for one matrix, and problems with so few support rows that most of a matrix would never
be read.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from foldwise.arrays import Array, Rows, chunks
from foldwise.solvers.compiled import compiled
from foldwise.solvers.pairwise import Points
from foldwise.solvers.svm import smo
from foldwise.solvers.svm.path import Path
from foldwise.workers import Workers

FIRST, PART = 128, 4096  # the rows solved at a time: at first, and at most
TILE = (256, 4096)  # of the kernel between the rows that moved and all the rows
ROUND = 150_000  # nanoseconds of Python in a round


@dataclass
class Budget:
    """Nanoseconds, estimated from counts, so that what is tried does not depend on the machine or its load."""

    left: float = np.inf


def least_cost(path: Path) -> float:
    """Even the easiest pair of classes takes a few rounds at each cost."""
    steps, classes = path.costs.shape
    return 4 * ROUND * steps * classes * (classes - 1) / 2


def train_on_demand(points: Points, path: Path, budget: Budget, workers: Workers) -> bool:
    """Fill in the path, unless the budget runs out first. Returns whether it was filled in."""
    by_class = np.split(path.rows, path.starts[1:-1])
    for first, second in combinations(range(len(by_class)), 2):
        rows, split = np.concatenate([by_class[first], by_class[second]]), len(by_class[first])
        pair = _Pair(points[rows], split, path, budget, workers)
        for step, costs in enumerate(path.costs):
            smo.raise_cost(pair.dual, split, costs[first], costs[second])
            path.taken[first, second, step] = pair.optimise()
            if budget.left <= 0:
                return False
            path.intercepts[first, second, step] = smo.intercept(pair.dual)
            path.weights[rows[:split], second - 1, step] = pair.dual.alpha[:split]
            path.weights[rows[split:], first, step] = pair.dual.alpha[split:]
    return True


class _Pair:
    """Two classes' problem. The first `split` points are the positive class."""

    def __init__(self, points: Points, split: int, path: Path, budget: Budget, workers: Workers) -> None:
        self.points, self.path, self.budget, self.workers = points, path, budget, workers
        self.dual = smo.new_dual(len(points), split)
        self.smaller_class = min(split, len(points) - split)
        self.tiles = [(part, points[part]) for part in chunks(len(points), TILE[1])]
        self.value_cost = points.cost + 0.7  # of a kernel value, made and used

    def optimise(self) -> int:
        """Solve at the present costs, or until the budget ends, and return the steps taken."""
        tol, cap = self.path.limits
        chosen, steps = np.empty(PART, np.uint32), 0
        while steps < cap and self.budget.left > 0:
            top, bottom = smo.extremes(self.dual)
            if not top - bottom >= tol:
                break
            wanted = min(max(FIRST, np.count_nonzero(self.dual.alpha) // 2), PART)
            rows = chosen[: smo.choose(self.dual, top, bottom, wanted, chosen)].astype(np.intp)
            steps += self._round(rows, max(0.9 * tol, 0.1 * (top - bottom)), cap - steps)
        return steps

    def _round(self, rows: Rows, aim: float, most_steps: int) -> int:
        part, step_cost = smo.Dual(*(values[rows] for values in self.dual)), 30 + min(len(rows), smo.BLOCK) / 2
        K, at = self.path.kernel(self.points[rows].among(self.workers)), np.arange(len(rows), dtype=np.uint32)
        affordable = int(min(most_steps, 1 + self.budget.left / step_cost))
        steps = smo.optimise(K, at, part, smo.new_block(len(rows)), aim, affordable, self.workers.flag)
        change = part.alpha - self.dual.alpha[rows]
        moved = np.flatnonzero(change)

        # Reading the rows costs about as much as a dozen more rows of the kernel.
        values = len(rows) ** 2 + (len(moved) + 12) * len(self.points)
        self.budget.left -= ROUND + steps * step_cost + values * self.value_cost
        if not self.dual.alpha.any() and self._hopeless(len(moved) / len(rows)):
            self.budget.left = 0
        if self.budget.left > 0:
            self.dual.alpha[rows] = part.alpha
            self._update_slopes(rows[moved], change[moved])
        return max(steps, 1)

    def _hopeless(self, share: float) -> bool:
        """The first round is a sample of each class. If most of it supports the margin, so will many more rows."""
        expected = 2 * share * self.smaller_class
        return share > 0.6 and expected * len(self.points) * self.value_cost > self.budget.left

    def _update_slopes(self, moved: Rows, amounts: Array) -> None:
        movers = [(self.points[moved[part]], amounts[part]) for part in chunks(len(moved), TILE[0])]

        def update(tile: tuple[slice, Points]) -> None:
            part, others = tile
            for some, by in movers:
                base = some.against(others)
                _subtract(self.path.kernel(base, base), by, self.dual.slope[part])

        self.workers.map(update, self.tiles)


@compiled
def _subtract(K: Array, amounts: Array, slopes: Array) -> None:
    """`slopes -= amounts @ K`, with no float64 copy of `K`."""
    for row in range(len(K)):
        amount = amounts[row]
        for t in range(len(slopes)):
            slopes[t] -= amount * K[row, t]
