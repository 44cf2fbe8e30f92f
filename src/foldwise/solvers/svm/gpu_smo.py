"""`smo.optimise` in Triton, for thousands of problems at once.

A thread block takes one problem, or several small ones, and steps it with the pair selection of Fan, Chen and
Lin (2005). A step is two passes over the problem's rows, a tile at a time, so no size is too large. The kernel
matrix is float32; multipliers and slopes are float64, as on the CPU.

Within a block, a value is (problems, 1) or (problems, tile).
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from triton.language import tensor

from foldwise.workers import Workers

LANES = 1024  # the rows that a block visits at once
OPTIONS = {"num_warps": 8, "enable_fp_fusion": True}
BURST = 4096  # steps a launch, between looks at the cancel flag
INFINITY = tl.constexpr(float("inf"))


class Rows(NamedTuple):
    """The rows of all the problems, end to end. The fields are tensors on the host, and pointers in the kernel."""

    at: Any  # int32 positions in the kernel matrix
    diagonal: Any  # float32
    alpha: Any  # float64
    slope: Any


class Problems(NamedTuple):
    """One entry for each problem."""

    begin: Any  # int64: where its rows begin
    matrix: Any  # int64: where its kernel matrix begins
    size: Any  # int32
    split: Any  # int32: how many rows, the first, are of the positive class
    positive: Any  # float64 costs
    negative: Any
    tol: Any
    left: Any  # int64: the steps that it may still take


def optimise(K: torch.Tensor, rows: Rows, problems: Problems, workers: Workers) -> None:
    """Step every problem until it is solved or has no steps left. `K` is (kernels, points, points)."""
    tile = min(LANES, max(32, triton.next_power_of_2(int(problems.size.max()))))
    group = LANES // tile
    todo = problems.left.nonzero()[:, 0]
    while len(todo):
        workers.check()
        before = problems.left[todo]
        with torch.cuda.device_of(K):  # Triton launches on the current device
            launch = burst[(triton.cdiv(len(todo), group),)]
            launch(K, K.shape[2], rows, problems, todo, len(todo), BURST, group, tile, **OPTIONS)
        after = problems.left[todo]
        todo = todo[(before - after == BURST) & (after > 0)]


@triton.jit(do_not_specialize=["width", "count", "most"])
def burst(
    K: tensor, width: tensor, rows: Rows, problems: Problems, todo: tensor, count: tensor, most: tensor,
    GROUP: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Take up to `most` steps in each of the `count` problems that `todo` lists."""
    slot = tl.program_id(0) * GROUP + tl.arange(0, GROUP)[:, None]
    real = slot < count
    which = tl.load(todo + slot, real, 0)
    p = _read(problems, which)
    rows = Rows(rows.at + p.begin, rows.diagonal + p.begin, rows.alpha + p.begin, rows.slope + p.begin)
    K = K + p.matrix

    left, stop = p.left, tl.maximum(p.left - most, 0)
    live = real & (left > stop)
    i, top = _advance(K, K, tl.zeros_like(p.tol), rows, p, live, TILE)
    while tl.max(live.to(tl.int32)) > 0:
        row_i = K + tl.load(rows.at + i).to(tl.int64) * width
        j, widest = _partner(row_i, i, top, rows, p, live, TILE)
        row_j = K + tl.load(rows.at + j).to(tl.int64) * width
        live = live & (widest >= p.tol)
        move = _step(row_i, i, j, rows, p, live)
        i, top = _advance(row_i, row_j, move, rows, p, live, TILE)
        left -= live.to(tl.int64)
        live = live & (left > stop)
    tl.store(problems.left + which, left, real)


@triton.jit
def _read(problems: Problems, which: tensor) -> Problems:
    return Problems(
        tl.load(problems.begin + which),
        tl.load(problems.matrix + which),
        tl.load(problems.size + which),
        tl.load(problems.split + which),
        tl.load(problems.positive + which),
        tl.load(problems.negative + which),
        tl.load(problems.tol + which),
        tl.load(problems.left + which),
    )


@triton.jit
def _upper(p: Problems, t: tensor) -> tensor:
    return tl.where(t < p.split, p.positive, 0.0)


@triton.jit
def _lower(p: Problems, t: tensor) -> tensor:
    return tl.where(t < p.split, 0.0, -p.negative)


@triton.jit
def _highest(values: tensor, positions: tensor) -> tuple[tensor, tensor]:
    """The first position of each problem's highest value, and that value."""
    highest = tl.max(values, 1, keep_dims=True)
    return tl.min(tl.where(values == highest, positions, 2**31 - 1), 1, keep_dims=True), highest


@triton.jit
def _advance(
    row_i: tensor, row_j: tensor, move: tensor, rows: Rows, p: Problems, live: tensor, TILE: tl.constexpr
) -> tuple[tensor, tensor]:
    """Apply a step to the slopes, and find the highest that can rise."""
    best = tl.full((live.shape[0], TILE), -INFINITY, tl.float64)
    place = tl.zeros((live.shape[0], TILE), tl.int32)
    for start in range(0, tl.max(p.size), TILE):
        t = start + tl.arange(0, TILE)[None, :]
        inside = live & (t < p.size)
        column = tl.load(rows.at + t, inside, 0)
        difference = tl.load(row_i + column).to(tl.float64) - tl.load(row_j + column).to(tl.float64)
        slope = tl.load(rows.slope + t, inside, 0.0) - move * difference
        better = inside & (tl.load(rows.alpha + t, inside, 0.0) < _upper(p, t)) & (slope > best)
        tl.store(rows.slope + t, slope, inside)
        best, place = tl.where(better, slope, best), tl.where(better, t, place)
    tl.debug_barrier()  # Triton does not order one thread's stores before another's loads
    return _highest(best, place)


@triton.jit
def _partner(
    row_i: tensor, i: tensor, top: tensor, rows: Rows, p: Problems, live: tensor, TILE: tl.constexpr
) -> tuple[tensor, tensor]:
    """The row whose pairing with `i` gains most, and the widest gap in slope below `i`."""
    best = tl.full((live.shape[0], TILE), -1.0, tl.float32)
    place = tl.zeros((live.shape[0], TILE), tl.int32)
    widest = tl.zeros((live.shape[0], TILE), tl.float32)
    own = tl.load(rows.diagonal + i)
    for start in range(0, tl.max(p.size), TILE):
        t = start + tl.arange(0, TILE)[None, :]
        inside = live & (t < p.size)
        falls = inside & (tl.load(rows.alpha + t, inside, 0.0) > _lower(p, t))
        gap = tl.where(falls, top - tl.load(rows.slope + t, inside, 0.0), 0.0).to(tl.float32)
        shared = tl.load(row_i + tl.load(rows.at + t, inside, 0))
        gain = gap * gap / tl.maximum(own + tl.load(rows.diagonal + t, inside, 0.0) - 2 * shared, 1e-12)
        better = (gap > 0) & (gain > best)
        best, place = tl.where(better, gain, best), tl.where(better, t, place)
        widest = tl.maximum(widest, gap)
    j, _ = _highest(best, place)
    return j, tl.max(widest, 1, keep_dims=True)


@triton.jit
def _reaches(alpha: tensor, move: tensor, room: tensor) -> tensor:
    """Whether a move ends at the bound, or so near it that only rounding would leave the multiplier free."""
    return room - move <= 1e-11 * move + 1e-13 * tl.abs(alpha)


@triton.jit
def _step(row_i: tensor, i: tensor, j: tensor, rows: Rows, p: Problems, live: tensor) -> tensor:
    """Raise `alpha[i]` and lower `alpha[j]` by the best amount within their bounds, and return it."""
    shared = tl.load(row_i + tl.load(rows.at + j)).to(tl.float64)
    own = tl.load(rows.diagonal + i).to(tl.float64) + tl.load(rows.diagonal + j).to(tl.float64)
    ideal = (tl.load(rows.slope + i) - tl.load(rows.slope + j)) / tl.maximum(own - 2 * shared, 1e-12)
    first, second = tl.load(rows.alpha + i), tl.load(rows.alpha + j)
    headroom, footroom = _upper(p, i) - first, second - _lower(p, j)
    move = tl.minimum(ideal, tl.minimum(headroom, footroom))
    tl.debug_barrier()  # every thread reads these values for itself, and must have done so before they change
    tl.store(rows.alpha + i, tl.where(_reaches(first, move, headroom), _upper(p, i), first + move), live)
    tl.store(rows.alpha + j, tl.where(_reaches(second, move, footroom), _lower(p, j), second - move), live)
    tl.debug_barrier()
    return move
