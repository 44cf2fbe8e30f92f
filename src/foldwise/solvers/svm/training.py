"""Train many one-against-one machines on the same rows, within a memory limit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Protocol

import numpy as np

from foldwise.arrays import Array, Rows, chunks
from foldwise.solvers.pairwise import Points
from foldwise.solvers.svm import smo
from foldwise.solvers.svm.kernels import Kernel
from foldwise.workers import Workers

MAX_ROWS = 10_000  # in one kernel matrix; with its distances that is 800 MB
PART = 4096  # the rows solved at a time when kernel rows are made on demand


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


class Accelerator(Protocol):
    def train(self, points: Points, paths: Sequence[Path]) -> bool:
        """Fill in the paths, or return False if the points are too many."""


def train(
    points: Points, y: Array, paths: Sequence[Path], workers: Workers, gpu: Accelerator | None = None
) -> Array | None:
    """Fill in the paths. Returns the distances or products among the points, if they were kept."""
    if gpu is not None and gpu.train(points, paths):
        return None
    if len(points) <= MAX_ROWS:
        base = points.among(workers)
        # A lone path needs one kernel, which can overwrite what it is made from.
        _train_in_memory(base, base if len(paths) == 1 else np.empty_like(base), paths, workers)
        return None if len(paths) == 1 else base
    if len(np.unique(y)) > 2:
        workers.map(lambda pair: _train_pair(points, y, paths, pair, workers, gpu), combinations(np.unique(y), 2))
    else:
        workers.map(lambda path: _train_on_demand(points[path.rows], path, workers), paths)
    return None


def _train_in_memory(base: Array, K: Array, paths: Sequence[Path], workers: Workers) -> None:
    by_kernel = defaultdict(list)
    for path in paths:
        by_kernel[path.kernel].append(path)

    def solve(work: tuple[Path, Array]) -> None:
        path, pairs = work
        problem = (K, path.rows, path.starts, pairs, path.costs, path.limits, workers.flag)
        smo.solve_pairs(*problem, path.weights, path.intercepts, path.taken)

    for kernel, sharing in by_kernel.items():
        workers.map(lambda part, kernel=kernel: kernel(base[part], K[part]), chunks(len(K), 512))  # type: ignore[misc]
        workers.map(solve, [(path, pairs) for path in sharing for pairs in _batches_of_pairs(path)])


def _batches_of_pairs(path: Path) -> list[Array]:
    classes = len(path.starts) - 1
    pairs = np.array(list(combinations(range(classes), 2)), np.intp)
    return [pairs[part] for part in chunks(len(pairs), 2500 * classes // len(path.rows))]


def _train_pair(
    points: Points, y: Array, paths: Sequence[Path], pair: Sequence[int], workers: Workers, gpu: Accelerator | None
) -> None:
    """Train one class pair of every path, from a matrix over those two classes alone."""
    inside = np.flatnonzero(np.isin(y, pair))
    parts = []
    for path in paths:
        local = np.flatnonzero(np.isin(y[path.rows[path.starts[:-1]]], pair))
        if len(local) == 2:
            rows = np.flatnonzero(np.isin(inside, path.rows))
            costs = np.ascontiguousarray(path.costs[:, local])
            parts.append((path, local, Path.start(path.kernel, y[inside], rows, costs, *path.limits)))
    train(points[inside], y[inside], [part for _, _, part in parts], workers, gpu)
    for path, (first, second), part in parts:
        path.weights[inside, np.where(y[inside] == pair[0], second - 1, first)] = part.weights[:, 0]
        path.intercepts[first, second] = part.intercepts[0, 1]
        path.taken[first, second] = part.taken[0, 1]


def _train_on_demand(points: Points, path: Path, workers: Workers) -> None:
    """Two classes too large for one matrix: solve the worst violators, update all slopes, and repeat."""
    tol, cap = path.limits
    dual = smo.new_dual(len(points), path.starts[1])
    chosen = np.empty(PART, np.uint32)
    for step, (positive, negative) in enumerate(path.costs):
        smo.raise_cost(dual, path.starts[1], positive, negative)
        left = cap
        while left > 0:
            top, bottom = smo.extremes(dual)
            if top - bottom < tol:
                break
            rows = chosen[: smo.choose(dual, top, bottom, PART, chosen)].astype(np.intp)
            aim = max(0.9 * tol, 0.1 * (top - bottom))
            left -= _improve(points, path.kernel, dual, rows, (aim, left), workers)
        path.taken[0, 1, step] = cap - left
        path.weights[path.rows, 0, step] = dual.alpha
        path.intercepts[0, 1, step] = smo.intercept(dual)


def _improve(
    points: Points, kernel: Kernel, dual: smo.Dual, rows: Rows, limits: tuple[float, int], workers: Workers
) -> int:
    part = smo.Dual(*(values[rows] for values in dual))
    K, at = kernel(points[rows].among(workers)), np.arange(len(rows), dtype=np.uint32)
    steps = smo.optimise(K, at, part, smo.new_block(len(rows)), *limits, workers.flag)
    change = part.alpha - dual.alpha[rows]
    dual.alpha[rows] = part.alpha
    moved, amounts = points[rows[change != 0]], change[change != 0]

    def update(chunk: slice) -> None:
        base = points[chunk].against(moved)
        dual.slope[chunk] -= kernel(base, base) @ amounts

    workers.map(update, chunks(len(points), 256))
    return max(steps, 1)
