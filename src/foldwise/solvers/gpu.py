"""What the GPU solvers share: distances, and batches that fit the free memory."""

from collections.abc import Callable
from threading import RLock

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from foldwise.arrays import Array
from foldwise.solvers.pairwise import Points
from foldwise.workers import Workers

SHARE = 0.8  # of the free memory; the rest allows for fragments and for small tensors
MOST_VALUES = 2**27  # in one batch of distances, which is plenty to fill a GPU

turn = RLock()  # a solver sizes its batches to the free memory, so solvers take turns


def upload(array: Array, device: str) -> Tensor:
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device, copy=True)


def free_bytes(device: str) -> int:
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(SHARE * (torch.cuda.mem_get_info(device)[0] + cached))


def in_batches[Value](function: Callable[[slice], Value], count: int, size: int, workers: Workers) -> list[Value]:
    """`function` of slices that cover `range(count)`. Their size halves whenever the GPU runs out of memory."""
    values, start, size = [], 0, max(1, size)
    while start < count:
        workers.check()
        stop = min(start + size, count)
        try:
            values.append(function(slice(start, stop)))
            start = stop
        except torch.OutOfMemoryError:
            if not (size := (stop - start) // 2):
                raise
    return values


class Resident:
    """Points held on a GPU, for others to be measured against.

    Products are float64. A data-centre GPU does them about as fast as float32, and no setting of PyTorch's
    turns them into TF32, whose three digits would spoil a distance.
    """

    def __init__(self, points: Points, device: str) -> None:
        self.points, self.device = points, device
        if not sp.issparse(points.rows):
            self.rows = upload(points.rows, device).double()
            self.norms = _squared_lengths(self.rows)

    def measure(self, others: Points) -> Tensor:
        """`others.against(points)`, in float64."""
        if sp.issparse(self.points.rows):  # which may be far too wide to make dense
            return upload(others.against(self.points, np.float64), self.device)
        rows = upload(others.rows, self.device).double()
        products = rows @ self.rows.T
        if others.norms is None:
            return products
        return products.mul_(-2).add_(self.norms).add_(_squared_lengths(rows)[:, None]).clamp_(min=0)

    def batch_rows(self, bytes_a_value: int) -> int:
        """How many rows to measure at once, if each value takes this much memory until it is used."""
        return min(MOST_VALUES, free_bytes(self.device) // bytes_a_value) // len(self.points)

    def among(self, workers: Workers) -> Tensor:
        """`points.among`, in float32."""
        count = len(self.points)
        out = torch.empty((count, count), dtype=torch.float32, device=self.device)
        in_batches(lambda part: out[part].copy_(self.measure(self.points[part])), count, self.batch_rows(8), workers)
        return out if self.points.norms is None else out.fill_diagonal_(0)


def _squared_lengths(rows: Tensor) -> Tensor:
    return rows.square().sum(1)
