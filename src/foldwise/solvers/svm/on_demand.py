"""Train from kernel rows made as they are needed: solve the worst violators, update every slope, and repeat.

This serves rows too many for one matrix, and problems with so few support rows that most of a matrix would never
be read.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Rows, chunks
from foldwise.solvers.compiled import compiled
from foldwise.solvers.pairwise import Points
from foldwise.solvers.svm import smo
from foldwise.solvers.svm.block import BLOCK, new_block
from foldwise.solvers.svm.path import Path
from foldwise.solvers.svm.problem import Dual, extremes, lay_out, new_dual, raise_cost, record
from foldwise.workers import Workers

FIRST, PART = 128, BLOCK  # the rows solved at a time: at first, and at most
TILE = (256, 4096)  # of the kernel between the rows that moved and all the rows
ROUND = 150_000  # nanoseconds of Python in a round

# Only this module calls these from Python, so a small table never waits for them to compile.
_lay_out, _raise_cost, _extremes = (compiled(step.py_func) for step in (lay_out, raise_cost, extremes))
_choose, _optimise, _record = (compiled(step.py_func) for step in (smo.choose, smo.optimise, record))


@dataclass
class Budget:
    """Nanoseconds, estimated from counts, so that what is tried does not depend on the machine or its load."""

    left: float = np.inf


def least_cost(path: Path) -> float:
    """Even the easiest pair of classes takes a few rounds at each cost."""
    return 4 * ROUND * len(path.costs) * len(path.pairs)


def train_on_demand(points: Points, path: Path, budget: Budget, workers: Workers) -> bool:
    """Fill in the path, unless the budget runs out first. Returns whether it was filled in."""
    for (first, second), size in zip(path.pairs, path.sizes, strict=True):
        at, dual = np.empty(size, np.uint32), new_dual(size)
        _lay_out(path.problem, first, second, at, dual)
        pair = _Pair(points, at, dual, path, budget, workers)
        for step, costs in enumerate(path.costs):
            _raise_cost(dual, costs[first], costs[second])
            path.taken[first, second, step] = pair.optimise()
            if budget.left <= 0:
                path.weights.fill(0)
                return False
            _record(dual, at, first, second, step, path.weights, path.intercepts)
    return True


class _Pair:
    """One problem, whose multipliers belong to the points `at`."""

    def __init__(self, points: Points, at: Array, dual: Dual, path: Path, budget: Budget, workers: Workers) -> None:
        self.dual, self.path, self.budget, self.workers = dual, path, budget, workers
        new = np.append(True, at[1:] != at[:-1])  # in a regression a point has two multipliers, side by side
        self.points, self.owners = points[at[new].astype(np.intp)], new.cumsum() - 1
        self.scratch = smo.new_scratch(len(at), PART)
        self.smaller_side = int(np.bincount(dual.share > 0).min())
        self.tiles = [(part, self.points[part]) for part in chunks(len(self.points), TILE[1])]
        self.value_cost = points.cost + 0.7  # of a kernel value, made and used

    def optimise(self) -> int:
        """Solve at the present costs, or until the budget ends, and return the steps taken."""
        tol, cap = self.path.limits
        steps = 0
        while steps < cap and self.budget.left > 0:
            top, bottom = _extremes(self.dual)
            if not top - bottom >= tol:
                break
            wanted = min(max(FIRST, np.count_nonzero(self.dual.alpha) // 2), PART)
            count = _choose(self.dual, top, bottom, wanted, PART, self.scratch)
            rows = self.scratch.positions[:count].astype(np.intp)
            steps += self._round(rows, max(0.9 * tol, 0.1 * (top - bottom)), cap - steps)
        return steps

    def _round(self, rows: Rows, aim: float, most_steps: int) -> int:
        part, step_cost = Dual(*(values[rows] for values in self.dual)), 30 + len(rows) / 2
        base, at = self.points[self.owners[rows]].among(self.workers), np.arange(len(rows), dtype=np.uint32)
        K, block = self.path.kernel(base, base), new_block(len(rows))
        affordable = int(min(most_steps, 1 + self.budget.left / step_cost))
        steps = _optimise(K, at, part, block, self.scratch, aim, affordable, self.workers.flag)
        change = part.alpha - self.dual.alpha[rows]
        moved = np.flatnonzero(change)

        # Reading the rows costs about as much as a dozen more rows of the kernel.
        values = len(rows) ** 2 + (len(moved) + 12) * len(self.points)
        self.budget.left -= ROUND + steps * step_cost + values * self.value_cost
        if not self.dual.alpha.any() and self._hopeless(len(moved) / len(rows)):
            self.budget.left = 0
        if self.budget.left > 0:
            self.dual.alpha[rows] = part.alpha
            self._update_slopes(self.owners[rows[moved]], change[moved])
        return max(steps, 1)

    def _hopeless(self, share: float) -> bool:
        """The first round is a sample of each class. If most of it supports the margin, so will many more rows."""
        expected = share * min(2 * self.smaller_side, len(self.points))
        return share > 0.6 and expected * len(self.points) * self.value_cost > self.budget.left

    def _update_slopes(self, moved: Rows, amounts: Array) -> None:
        movers = [(self.points[moved[part]], amounts[part]) for part in chunks(len(moved), TILE[0])]
        changes = np.zeros(len(self.points))

        def update(tile: tuple[slice, Points]) -> None:
            part, others = tile
            for some, by in movers:
                base = some.against(others)
                _subtract(self.path.kernel(base, base), by, changes[part])

        self.workers.map(update, self.tiles)
        self.dual.slope[:] += changes[self.owners]


@compiled
def _subtract(K: Array, amounts: Array, slopes: Array) -> None:
    """`slopes -= amounts @ K`, with no float64 copy of `K`."""
    for row in range(len(K)):
        amount = amounts[row]
        for t in range(len(slopes)):
            slopes[t] -= amount * K[row, t]
