"""Train many machines on the same rows, within a memory limit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Protocol

import numpy as np

from foldwise.arrays import Array, chunks
from foldwise.solvers.pairwise import Points
from foldwise.solvers.svm import smo
from foldwise.solvers.svm.block import new_block
from foldwise.solvers.svm.on_demand import Budget, least_cost, train_on_demand
from foldwise.solvers.svm.path import Path
from foldwise.solvers.svm.path import iteration_cap as iteration_cap
from foldwise.solvers.svm.problem import new_dual
from foldwise.workers import Workers

FEW_ROWS = 1000  # their matrix takes about a millisecond, which nothing else is worth compiling to save
MAX_ROWS = 10_000  # in one kernel matrix; with its distances that is 800 MB
PLENTY = 4  # batches of problems for each thread, which keep all of them busy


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
        paths = _try_on_demand(points, paths, workers) if len(points) > FEW_ROWS else paths
        if not paths:
            return None
        base = points.among(workers)
        _train_in_memory(base, paths, workers)
        return None if len(paths) == 1 else base
    if paths[0].targets is None and len(np.unique(y)) > 2:
        workers.map(lambda pair: _train_pair(points, y, paths, pair, workers, gpu), combinations(np.unique(y), 2))
    else:
        workers.map(lambda path: train_on_demand(points, path, Budget(), workers), paths)
    return None


def _try_on_demand(points: Points, paths: Sequence[Path], workers: Workers) -> Sequence[Path]:
    """Solve paths without a matrix, for as long as that costs less than their share of one. Returns those left."""
    share = _matrix_cost(points, paths) / len(paths)
    # The narrowest kernel tends to have the most support rows, so the others are tried only if it succeeds.
    hardest, *others = sorted(paths, key=lambda path: -path.kernel.gamma)
    if share < least_cost(hardest) or not train_on_demand(points, hardest, Budget(share), workers):
        return paths
    solved = workers.map(lambda path: train_on_demand(points, path, Budget(2 * share), workers), others)
    return [path for path, done in zip(others, solved, strict=True) if not done]


def _matrix_cost(points: Points, paths: Sequence[Path]) -> float:
    """Nanoseconds to fill fresh memory with the distances, and to make each kernel from them."""
    matrices, kernels = min(len(paths), 2), len({path.kernel for path in paths})
    return len(points) ** 2 * (points.cost / 2 + 0.7 * matrices + 0.5 * kernels)


def _train_in_memory(base: Array, paths: Sequence[Path], workers: Workers) -> None:
    """Where one kernel's few problems would leave threads idle, as many kernels as fit in memory go side by side."""
    by_kernel = defaultdict(list)
    for path in paths:
        by_kernel[path.kernel].append(path)
    waiting = iter(by_kernel.values())

    def take_kernels(_: int) -> None:
        K = base if len(paths) == 1 else np.empty_like(base)  # a lone path can overwrite what its kernel is made from
        for sharing in waiting:
            _train_on_one_kernel(base, K, sharing, workers)

    batches = sum(len(_batches_of_pairs(path)) for path in paths) / len(by_kernel)
    together = 1 if batches >= PLENTY * workers.jobs else min(workers.jobs, len(by_kernel), MAX_ROWS**2 // base.size)
    workers.map(take_kernels, range(together))


def _train_on_one_kernel(base: Array, K: Array, paths: Sequence[Path], workers: Workers) -> None:
    def solve(work: tuple[Path, Array]) -> None:
        path, pairs = work
        size = int(path.sizes.max())
        room = np.empty(size, np.uint32), new_dual(size), new_block(size), smo.new_scratch(size, len(K))
        solution = path.weights, path.intercepts, path.taken
        smo.solve_pairs(K, path.problem, pairs, path.costs, path.limits, workers.flag, room, *solution)

    workers.map(lambda part: paths[0].kernel(base[part], K[part]), chunks(len(K), 512))
    workers.map(solve, [(path, pairs) for path in paths for pairs in _batches_of_pairs(path)])


def _batches_of_pairs(path: Path) -> list[Array]:
    classes = len(path.starts) - 1
    return [path.pairs[part] for part in chunks(len(path.pairs), 2500 * classes // len(path.rows))]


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
            part = Path.start(path.kernel, y[inside], rows, costs, *path.limits)
            if path.row_weights is not None:
                part = replace(part, row_weights=path.row_weights[inside])
            parts.append((path, local, part))
    train(points[inside], y[inside], [part for _, _, part in parts], workers, gpu)
    for path, (first, second), part in parts:
        path.weights[inside, np.where(y[inside] == pair[0], second - 1, first)] = part.weights[:, 0]
        path.intercepts[first, second] = part.intercepts[0, 1]
        path.taken[first, second] = part.taken[0, 1]
