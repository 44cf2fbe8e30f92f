"""Sequential minimal optimisation of an SVM's dual, on a kernel matrix held in memory.

Shrinking goes by rounds. A round copies the multipliers that can still move into a small float32 block,
steps inside it with loops that vectorise, then brings every row's float64 slope up to date. Convergence is
judged on those slopes alone.

Nothing here allocates, as Numba takes far longer to compile code that does.
"""

from typing import NamedTuple

import numba
import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import compiled, hot
from foldwise.solvers.svm.block import BLOCK, LANES, Block, assign, take_steps
from foldwise.solvers.svm.problem import Dual, Problem, extremes, lay_out, part, raise_cost, record

SMALL = 640  # a problem of this size starts unshrunk, so that one block serves every C
BUCKETS = 64


class Scratch(NamedTuple):
    """Room for work that no function leaves to the next."""

    positions: Array  # (multipliers, and a few more,) uint32
    amounts: Array  # (capacity, and a few more,)
    sums: Array  # (rows of the kernel, or the buckets,)


def new_scratch(size: int, kernel_rows: int) -> Scratch:
    return Scratch(np.empty(size + 4, np.uint32), np.empty(BLOCK + 4), np.empty(max(kernel_rows, 2 * BUCKETS + 2)))


@compiled
def solve_pairs(
    K: Array, problem: Problem, pairs: Array, costs: Array, limits: tuple[float, int], flag: Array,
    room: tuple[Array, Dual, Block, Scratch], weights: Array, intercepts: Array, taken: Array,
) -> None:  # fmt: skip
    """Solve some class pairs for each of a rising series of costs, each solution starting the next.

    `costs` is (steps, classes), and `room` must hold the largest pair. Adds to `weights` (rows of K, rivals, steps),
    and fills `intercepts` (classes, classes, steps) and `taken`, which is like it and counts the iterations.
    """
    positions, whole, block, scratch = room
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        size = lay_out(problem, first, second, positions, whole)
        at, dual = positions[:size], part(whole, np.intp(0), size)
        block.size[0] = 0
        for step in range(len(costs)):
            raise_cost(dual, costs[step, first], costs[step, second])
            taken[first, second, step] = optimise(K, at, dual, block, scratch, limits[0], limits[1], flag)
            record(dual, at, first, second, step, weights, intercepts)


@numba.njit(inline="always")  # each level of calls would have all the loops below it optimised once more
def optimise(K: Array, at: Array, dual: Dual, block: Block, scratch: Scratch, tol: float, cap: int, flag: Array) -> int:
    """Improve `dual`, whose rows lie at positions `at` of `K`, and return the number of steps taken."""
    steps = 0
    while steps < cap and not flag[0]:
        top, bottom = extremes(dual)
        if not top - bottom >= tol:
            break
        if steps == 0 and len(at) <= SMALL:
            count = len(at)
            for t in range(count):
                scratch.positions[t] = t
        else:
            count = choose(dual, top, bottom, np.intp(256), len(block.members), scratch)
        assign(block, at, scratch.positions, count)
        # Solving a part to the end is wasted while the rows left out may still upset it.
        left = 0.0 if count == len(at) else 0.1 if 2 * count <= BLOCK else 0.3  # of the gap
        aim = max(0.9 * tol, left * (top - bottom))
        budget = min(len(at) + 4 * count, cap - steps)
        steps += take_steps(K, dual, block, scratch.amounts[:count], (top + bottom) / 2, aim, budget)
        _update_slopes(K, at, dual.slope, block, scratch, count)
    return steps


@hot
def choose(dual: Dual, top: float, bottom: float, least: int, most: int, scratch: Scratch) -> int:
    """Put a round's rows in `scratch.positions`, and count them: the free ones and each side's worst violators."""
    alpha, slope, lower, upper, _, _ = dual
    free = 0
    for t in range(len(alpha)):
        free += (lower[t] < alpha[t]) & (alpha[t] < upper[t])
    kept = free if 4 * free <= 3 * most or len(alpha) <= most else 0
    quota = min(least + free, most - kept) // 2 if len(alpha) > most else (least + free) // 2

    # A bucket for each violation, ranked within its side, spares a sort.
    always, never = 2 * BUCKETS, 2 * BUCKETS + 1
    bucket, room = scratch.positions, scratch.sums
    for b in range(never + 1):
        room[b] = 0
    for t in range(len(alpha)):
        height = (slope[t] - bottom) / (top - bottom)
        rises, falls = alpha[t] < upper[t], alpha[t] > lower[t]
        side = falls & ((not rises) | (height < 0.5))
        mildness = min(max(height if side else 1 - height, 0.0), 1.0)
        rank = side * BUCKETS + int(mildness * (BUCKETS - 1)) if mildness < 1 else never
        bucket[t] = always if rises & falls & (kept > 0) else rank
        room[bucket[t]] += 1
    for start in (0, BUCKETS):
        left = float(quota)
        for b in range(start, start + BUCKETS):
            room[b] = min(room[b], left)
            left -= room[b]
    room[never] = 0

    count = 0
    for t in range(len(alpha)):
        if room[bucket[t]] > 0:
            room[bucket[t]] -= 1
            scratch.positions[count] = t  # over a bucket that has been read
            count += 1
    return count


@hot
def _update_slopes(K: Array, at: Array, slope: Array, block: Block, scratch: Scratch, members: int) -> None:
    """Subtract `K @ change`. Whole runs of K's columns are read, held-out ones too, as that beats a gather.

    The members' changes are in `scratch.amounts`.
    """
    moved, amounts, count = scratch.positions, scratch.amounts, 0
    for t in range(members):
        change = amounts[t]
        moved[count], amounts[count] = block.columns[t], change
        count += change != 0
    for t in range(count, count + 3):
        moved[t], amounts[t] = at[0], 0.0

    first = 0
    for last in range(len(at)):
        if last + 1 < len(at) and at[last + 1] - at[last] < LANES:
            continue
        start = np.uint64(at[first])
        total = scratch.sums[: np.intp(at[last]) - np.intp(at[first]) + 1]
        for t in range(len(total)):
            total[t] = 0
        for m in range(0, count, 4):
            a, b, c, d = moved[m], moved[m + 1], moved[m + 2], moved[m + 3]
            p, q, r, s = amounts[m], amounts[m + 1], amounts[m + 2], amounts[m + 3]
            for t in range(len(total)):
                u = start + np.uint64(t)
                total[t] += p * K[a, u] + q * K[b, u] + r * K[c, u] + s * K[d, u]
        for t in range(first, last + 1):
            slope[t] -= total[at[t] - start]
        first = last + 1
