"""Sums of gradients and hessians, both held in one integer, so that adding a row takes one addition.

The gradient has the upper 32 bits. The hessian is never negative, so it does not borrow from them.
"""

import numba
import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import U, hot, inner

F = np.float32

# For a function between others. Each level of calls has all the loops below it optimised once more.
spliced = numba.njit(inline="always")


@inner
def pack(gradients: Array, hessians: Array, packed: Array) -> np.float32:
    """Fill `packed`, on the finest scale at which no sum overflows, and return that scale. All are (outputs, rows)."""
    outputs, rows = gradients.shape
    total = F(1e-6)
    for k in range(outputs):
        for t in range(rows):
            total += abs(gradients[k, t]) + hessians[k, t]
    scale = F(2**30) / total
    for k in range(outputs):
        for t in range(rows):
            gradient, hessian = np.int32(np.rint(scale * gradients[k, t])), np.int32(np.rint(scale * hessians[k, t]))
            packed[k, t] = (np.int64(gradient) << 32) + hessian
    return scale


@hot
def unpack(packed: int) -> tuple[np.float32, np.float32]:
    return F(np.int32(packed >> 32)), F(np.int32(packed))


@inner
def add_rows(cells: Array, packed: Array, histogram: Array) -> None:
    """Add each row to its cell.

    Eight cells are read before any is written, since many virtual machines make a load wait until the addresses
    of all earlier stores are known.
    """
    whole = len(cells) // 8 * 8
    for t in range(U(0), U(whole), U(8)):
        a, b, c, d = cells[t], cells[t + U(1)], cells[t + U(2)], cells[t + U(3)]
        e, f, g, h = cells[t + U(4)], cells[t + U(5)], cells[t + U(6)], cells[t + U(7)]
        histogram[a] += packed[t]
        histogram[b] += packed[t + U(1)]
        histogram[c] += packed[t + U(2)]
        histogram[d] += packed[t + U(3)]
        histogram[e] += packed[t + U(4)]
        histogram[f] += packed[t + U(5)]
        histogram[g] += packed[t + U(6)]
        histogram[h] += packed[t + U(7)]
    for t in range(whole, len(cells)):
        histogram[cells[t]] += packed[t]
