"""Train and apply support vector machines on a GPU: kernel matrices by PyTorch, and the steps by Triton."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from foldwise.arrays import Array, Prediction
from foldwise.solvers import gpu
from foldwise.solvers.pairwise import Points
from foldwise.solvers.svm import gpu_smo
from foldwise.solvers.svm.duals import Duals
from foldwise.solvers.svm.kernels import OVERFLOW, Kernel
from foldwise.solvers.svm.path import Path
from foldwise.solvers.svm.voting import class_edges, join_parts, vote
from foldwise.workers import Workers

ROW_BYTES = 48  # for one row of one problem: `gpu_smo.Rows`, and the indices that gather its diagonal


@dataclass(frozen=True)
class GpuSolver:
    device: str
    workers: Workers

    def train(self, points: Points, paths: Sequence[Path]) -> bool:
        """Fill in the paths, and say whether the memory sufficed: it must hold two matrices over the points."""
        if not _suits(points, paths):
            return False
        with gpu.turn, suppress(torch.OutOfMemoryError):
            if 8 * len(points) ** 2 < gpu.free_bytes(self.device):
                self._train(gpu.Resident(points, self.device).among(self.workers), paths)
                return True
        message = "The kernel of %d rows does not fit on the GPU, so it is solved by class pair or on the CPU."
        logging.getLogger("foldwise").warning(message, len(points))
        return False

    def _train(self, base: Tensor, paths: Sequence[Path]) -> None:
        kernels = _kernels(paths)
        ordered = sorted(paths, key=lambda path: kernels.index(path.kernel))
        rows = sum(len(path.rows) * (len(path.starts) - 2) for path in paths)
        size = len(paths) * gpu.free_bytes(self.device) // (len(kernels) * base.nbytes + ROW_BYTES * rows)
        gpu.in_batches(lambda part: self._train_batch(base, ordered[part]), len(paths), size, self.workers)

    def _train_batch(self, base: Tensor, paths: Sequence[Path]) -> None:
        """All class pairs of these paths side by side, one cost after another."""
        kernels = _kernels(paths)
        K = base.new_empty(len(kernels), *base.shape)
        for kernel, out in zip(kernels, K, strict=True):
            evaluate(kernel, base, out)
        duals = Duals(paths, self.workers)
        sizes, which = np.diff(duals.edges), duals.spread([kernels.index(path.kernel) for path in paths])
        layout = self._upload(duals.edges[:-1], which * base.numel(), *np.array([sizes, duals.splits], np.int32))
        at, matrix_of_row, counts = self._upload(duals.at, which, sizes)
        diagonal = K.diagonal(dim1=1, dim2=2)[matrix_of_row.repeat_interleave(counts), at.long()]
        tols, caps = zip(*(path.limits for path in paths), strict=True)
        lengths = duals.spread([len(path.costs) for path in paths])

        for step in range(lengths.max()):
            positive, negative = duals.raise_costs(step).T
            left = np.where(step < lengths, duals.spread(caps), 0)
            rows = gpu_smo.Rows(at, diagonal, *self._upload(duals.dual.alpha, duals.dual.slope))
            problems = gpu_smo.Problems(*layout, *self._upload(positive, negative, duals.spread(tols), left))
            gpu_smo.optimise(K, rows, problems, self.workers)
            torch.from_numpy(duals.dual.alpha).copy_(rows.alpha)
            torch.from_numpy(duals.dual.slope).copy_(rows.slope)
            duals.record(step, duals.spread(caps) - problems.left.numpy(force=True))

    def predict(self, points: Points, paths: Sequence[Path], queries: Points) -> list[list[Prediction]] | None:
        """Label the queries by each path at each cost, or return None if the memory cannot hold the points."""
        if not _suits(points, paths):
            return None
        with gpu.turn, suppress(torch.OutOfMemoryError):
            return self._predict(gpu.Resident(points, self.device), paths, queries)
        return None

    def _predict(self, resident: gpu.Resident, paths: Sequence[Path], queries: Points) -> list[list[Prediction]]:
        def label(part: slice) -> list[list[Prediction]]:
            base = resident.measure(queries[part])
            K = torch.empty_like(base)
            sums = [self._sums(evaluate(path.kernel, base, K), path) for path in paths]
            return self.workers.map(
                lambda at: vote(sums[at], paths[at].intercepts, paths[at].least_margins), range(len(paths))
            )

        return join_parts(gpu.in_batches(label, len(queries), resident.batch_rows(24), self.workers))

    def _sums(self, K: Tensor, path: Path) -> Array:
        weights = gpu.upload(path.weights, self.device).flatten(1)
        sums = [K[:, start:stop] @ weights[start:stop] for start, stop in pairwise(class_edges(path).tolist())]
        return torch.stack(sums).numpy(force=True)

    def _upload(self, *arrays: Array) -> list[Tensor]:
        return [gpu.upload(array, self.device) for array in arrays]


def _suits(points: Points, paths: Sequence[Path]) -> bool:
    """Only the CPU mends distances, and gives each row bounds of its own, as weights and regression need."""
    return points.given is None and all(path.row_weights is None and path.targets is None for path in paths)


def evaluate(kernel: Kernel, base: Tensor, out: Tensor) -> Tensor:
    """`kernel(base, out)` for tensors, with no temporary matrix."""
    if kernel.degree is None:
        return torch.mul(base, -kernel.rate, out=out).exp_()
    lowest, highest = torch.mul(base, kernel.rate, out=out).add_(kernel.coef0).pow_(kernel.degree).aminmax()
    if not -1e37 < lowest <= highest < 1e37:
        raise OverflowError(OVERFLOW)
    return out


def _kernels(paths: Sequence[Path]) -> list[Kernel]:
    return list(dict.fromkeys(path.kernel for path in paths))
