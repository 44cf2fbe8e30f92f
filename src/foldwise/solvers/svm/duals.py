"""Every class pair of some paths, laid end to end for a solver that takes them all at once."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import compiled
from foldwise.solvers.svm.path import Path
from foldwise.solvers.svm.problem import Dual, Problem, lay_out, new_dual, part, raise_cost, record
from foldwise.workers import Workers


class Duals:
    """The problems' state on the host, where they are started, warmed for each cost and read out."""

    def __init__(self, paths: Sequence[Path], workers: Workers) -> None:
        self.paths, self.workers = paths, workers
        self.pairs = [path.pairs for path in paths]
        sides = np.vstack([np.diff(path.starts)[pairs] for path, pairs in zip(paths, self.pairs, strict=True)])
        self.splits = sides[:, 0].copy()  # (problems,) the rows of the positive class
        self.edges = np.append(0, sides.sum(axis=1).cumsum())  # (problems + 1,) where each one's rows begin
        self.counts = [len(pairs) for pairs in self.pairs]
        self.owned = [slice(*ends) for ends in pairwise(np.cumsum([0, *self.counts]))]  # each path's problems
        self.at = np.empty(self.edges[-1], np.int32)  # each row's position in the points
        self.dual = new_dual(len(self.at))
        workers.map(self._start, range(len(paths)))

    def spread(self, values: Sequence[float]) -> Array:
        """A value for each path, as one for each problem."""
        return np.repeat(values, self.counts)

    def raise_costs(self, step: int) -> Array:
        """Move on to a step of the paths, and return its (problems, 2) costs. A shorter path stays at its end."""

        def raise_path(number: int) -> Array:
            path = self.paths[number]
            costs = path.costs[min(step, len(path.costs) - 1)][self.pairs[number]].astype(float)
            _raise_costs(self.dual, self._edges(number), costs)
            return costs

        return np.vstack(self.workers.map(raise_path, range(len(self.paths))))

    def record(self, step: int, taken: Array) -> None:
        """Write the solutions into the paths that have this step. `taken` is each problem's iterations."""

        def record_path(number: int) -> None:
            path, pairs = self.paths[number], self.pairs[number]
            _record(self.dual, self._edges(number), pairs, self.at, step, path.weights, path.intercepts)
            path.taken[*pairs.T, step] = taken[self.owned[number]]

        self.workers.map(record_path, [number for number, path in enumerate(self.paths) if step < len(path.costs)])

    def _start(self, number: int) -> None:
        _start(self.paths[number].problem, self._edges(number), self.pairs[number], self.at, self.dual)

    def _edges(self, number: int) -> Array:
        owned = self.owned[number]
        return self.edges[owned.start : owned.stop + 1]


@compiled
def _start(problem: Problem, edges: Array, pairs: Array, at: Array, dual: Dual) -> None:
    for p in range(len(pairs)):
        start, stop = edges[p], edges[p + 1]
        lay_out(problem, pairs[p, 0], pairs[p, 1], at[start:stop], part(dual, start, stop))


@compiled
def _raise_costs(dual: Dual, edges: Array, costs: Array) -> None:
    for p in range(len(costs)):
        raise_cost(part(dual, edges[p], edges[p + 1]), costs[p, 0], costs[p, 1])


@compiled
def _record(dual: Dual, edges: Array, pairs: Array, at: Array, step: int, weights: Array, intercepts: Array) -> None:
    for p in range(len(pairs)):
        start, stop = edges[p], edges[p + 1]
        record(part(dual, start, stop), at[start:stop], pairs[p, 0], pairs[p, 1], step, weights, intercepts)
