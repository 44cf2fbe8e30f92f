"""Sequential minimal optimisation of an SVM's dual, on a kernel matrix held in memory.

The pair selection is that of Fan, Chen and Lin, "Working set selection using second order information for
training support vector machines" (2005). Each multiplier is either positive or negative, and the problem is

    maximise  gain' alpha - alpha' K alpha / 2   subject to  sum(alpha) = 0,  lower <= alpha <= upper

with `slope` as its gradient. It is solved when no multiplier that can rise has a slope more than `tol` above
that of one that can fall.

Between two classes, a row has one multiplier, whose sign and gain are +1 in the first class and -1 in the second.
A regression is one class paired with itself: a row has a multiplier of each sign, which gains its target less
or plus epsilon.

Shrinking goes by rounds. A round copies the multipliers that can still move into a small float32 block,
steps inside it with loops that vectorise, then brings every row's float64 slope up to date. Convergence is
judged on those slopes alone.

Nothing here allocates, as Numba takes far longer to compile code that does.
"""

from typing import NamedTuple

import numba
import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import compiled, hot, inner

BLOCK = 2048  # the most rows in a round; a row's position must fit in the low bits of a float32
POSITION = np.int32(BLOCK - 1)
SMALL = 640  # a problem of this size starts unshrunk, so that one block serves every C
LANES = 32  # blocks are padded to whole unrolled vectors
BARRED = np.float32(-1e30)
BUCKETS = 64


class Problem(NamedTuple):
    """The training rows. `rows[starts[c]:starts[c + 1]]` are class c's positions in the kernel, ascending."""

    rows: Array
    starts: Array
    targets: Array  # (rows of the kernel,) zeros in a classification
    weights: Array  # (rows of the kernel,)
    margin: float  # 1 in a classification, and minus epsilon in a regression


class Dual(NamedTuple):
    alpha: Array  # all (multipliers,)
    slope: Array
    lower: Array
    upper: Array
    gain: Array
    share: Array  # its row's weight, with the multiplier's sign


class Block(NamedTuple):
    """The kernel among one round's rows. A row is copied in when it is first needed."""

    members: Array  # (capacity,) positions in the problem
    columns: Array  # (capacity,) the same rows' positions in the kernel matrix
    loaded: Array  # (capacity,)
    values: Array  # (capacity * capacity,)
    size: Array  # (1,)
    lanes: Array  # (4, capacity) float32, for a round's vectors


class Scratch(NamedTuple):
    """Room for work that no function leaves to the next."""

    positions: Array  # (multipliers, and a few more,) uint32
    amounts: Array  # (capacity, and a few more,)
    sums: Array  # (rows of the kernel, or the buckets,)


def new_dual(size: int) -> Dual:
    return Dual(*np.zeros((len(Dual._fields), size)))


def new_block(size: int) -> Block:
    capacity = -(-min(size, BLOCK) // LANES) * LANES
    members, columns, loaded = np.empty((3, capacity), np.uint32)
    values, lanes = _aligned(capacity * capacity), _aligned(4 * capacity).reshape(4, capacity)
    return Block(members, columns, loaded, values, np.zeros(1, np.uint32), lanes)


def _aligned(size: int) -> Array:
    """Float32 room that starts on a cache line, so that no vector is read from two."""
    room = np.empty(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size]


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


@hot
def lay_out(problem: Problem, first: int, second: int, at: Array, dual: Dual) -> int:
    """Start a pair's problem at zero cost, and return its size. `at` gets each multiplier's row of the kernel."""
    rows, starts, targets, weights, margin = problem
    split = starts[first + 1] - starts[first]
    size = split + starts[second + 1] - starts[second]
    for t in range(size):
        if first == second:  # side by side, so that one pass over the kernel serves both
            sign, row = -1.0 if t & 1 else 1.0, rows[starts[first] + (t >> 1)]
        elif t < split:
            sign, row = 1.0, rows[starts[first] + t]
        else:
            sign, row = -1.0, rows[starts[second] + t - split]
        at[t] = row
        dual.alpha[t] = dual.lower[t] = dual.upper[t] = 0
        dual.slope[t] = dual.gain[t] = targets[row] + sign * margin
        dual.share[t] = sign * weights[row]
    return size


@inner  # the views that it returns need their references counted
def part(dual: Dual, start: int, stop: int) -> Dual:
    alpha, slope, lower, upper, gain, share = dual
    return Dual(
        alpha[start:stop], slope[start:stop], lower[start:stop], upper[start:stop], gain[start:stop], share[start:stop]
    )


@hot
def record(dual: Dual, at: Array, first: int, second: int, step: int, weights: Array, intercepts: Array) -> None:
    """A row's weights have a column for each rival of its class, in order."""
    intercepts[first, second, step] = intercept(dual)
    for t in range(len(at)):
        rival = second - 1 if dual.share[t] > 0 and first < second else first
        weights[at[t], rival, step] += dual.alpha[t]


@hot
def raise_cost(dual: Dual, positive: float, negative: float) -> None:
    """Widen the bounds. Multipliers at a bound tend to stay there, so if most are, all grow with it."""
    alpha, slope, lower, upper, gain, share = dual
    bounded = free = 0
    for t in range(len(alpha)):
        inside = (lower[t] < alpha[t]) & (alpha[t] < upper[t])
        free += inside
        bounded += (alpha[t] != 0) & (not inside)
    ratio = positive * share[0] / upper[0] if bounded > free else 1.0
    for t in range(len(alpha)):
        bound, old = share[t] * (positive if share[t] > 0 else negative), lower[t] + upper[t]
        alpha[t] = bound if bounded > free and alpha[t] == old else alpha[t] * ratio
        slope[t] = gain[t] - ratio * (gain[t] - slope[t])
        lower[t], upper[t] = min(bound, 0.0), max(bound, 0.0)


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
        _assign(block, at, scratch.positions, count)
        # Solving a part to the end is wasted while the rows left out may still upset it.
        left = 0.0 if count == len(at) else 0.1 if 2 * count <= BLOCK else 0.3  # of the gap
        aim = max(0.9 * tol, left * (top - bottom))
        budget = min(len(at) + 4 * count, cap - steps)
        steps += _round(K, dual, block, scratch.amounts[:count], (top + bottom) / 2, aim, budget)
        _update_slopes(K, at, dual.slope, block, scratch, count)
    return steps


@hot
def extremes(dual: Dual) -> tuple[float, float]:
    """The highest slope that can rise and the lowest that can fall."""
    alpha, slope, lower, upper, _, _ = dual
    top, bottom = -np.inf, np.inf
    for t in range(len(alpha)):
        top = max(top, slope[t] if alpha[t] < upper[t] else -np.inf)
        bottom = min(bottom, slope[t] if alpha[t] > lower[t] else np.inf)
    return top, bottom


@hot
def intercept(dual: Dual) -> float:
    total, free = 0.0, 0
    for t in range(len(dual.alpha)):
        if dual.lower[t] < dual.alpha[t] < dual.upper[t]:
            total += dual.slope[t]
            free += 1
    top, bottom = extremes(dual)
    return total / free if free else (top + bottom) / 2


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
def _padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@hot
def _assign(block: Block, at: Array, chosen: Array, count: int) -> None:
    same = count == block.size[0]
    for t in range(count):
        same &= block.members[t] == chosen[t]
    if not same:
        block.size[0] = count
        for t in range(_padded(count)):
            block.members[t] = chosen[min(t, count - 1)]
            block.columns[t] = at[block.members[t]]
            block.loaded[t] = 0


@hot
def _round(K: Array, dual: Dual, block: Block, change: Array, level: float, aim: float, budget: int) -> int:
    """Step inside the block until its gap is under `aim`, and note each multiplier's move in `change`.

    The slopes are measured from `level`, which keeps their differences within float32's precision.
    """
    alpha, _, lower, upper, _, _ = dual
    members, width = block.members, _padded(len(change))
    slope, diagonal = block.lanes[0][:width], block.lanes[1][:width]
    rise, fall = block.lanes[2][:width], block.lanes[3][:width]  # 0 where allowed, else BARRED
    for t in range(len(change)):
        change[t] = 0
    i = int(np.intp(0))  # a literal would make Numba compile the functions that take it twice
    for t in range(width):
        m, real = members[t], t < len(change)
        slope[t] = dual.slope[m] - level
        diagonal[t] = K[block.columns[t], block.columns[t]]
        rise[t] = 0 if real and alpha[m] < upper[m] else BARRED
        fall[t] = 0 if real and alpha[m] > lower[m] else BARRED
        if slope[t] + rise[t] > slope[i] + rise[i]:
            i = t

    for step in range(budget):
        row_i = block.values[i * width : (i + 1) * width]
        _load(K, block, i, row_i)
        j, gap = _partner(slope, fall, diagonal, row_i, i)
        if gap < aim or rise[i] != 0 or fall[j] != 0:
            return step + 1
        row_j = block.values[j * width : (j + 1) * width]
        _load(K, block, j, row_j)
        a, b = members[i], members[j]
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * row_i[j], 1e-12)
        headroom, footroom = upper[a] - alpha[a], alpha[b] - lower[b]
        move = min((slope[i] - slope[j]) / curvature, headroom, footroom)
        # A multiplier left a rounding error short of its bound would count as free, and dictate the intercept.
        alpha[a] = upper[a] if headroom - move <= 1e-11 * move + 1e-13 * abs(alpha[a]) else alpha[a] + move
        alpha[b] = lower[b] if footroom - move <= 1e-11 * move + 1e-13 * abs(alpha[b]) else alpha[b] - move
        change[i] += move
        change[j] -= move
        rise[i], fall[i] = BARRED if alpha[a] >= upper[a] else 0, 0
        rise[j], fall[j] = 0, BARRED if alpha[b] <= lower[b] else 0
        i = _advance(slope, rise, row_i, row_j, np.float32(move), slope[i] - np.float32(2 * gap))
    return budget


@hot
def _load(K: Array, block: Block, i: int, row: Array) -> None:
    if not block.loaded[i]:
        columns, source = block.columns, block.columns[i]
        for t in range(len(row)):
            row[t] = K[source, columns[t]]
        block.loaded[i] = 1


@hot
def _ranked(value: float, position: int) -> np.int32:
    """A value of at least 0 with its position in the low bits, so that a vectorised max finds both."""
    return np.int32((np.float32(value).view(np.int32) & ~POSITION) | np.int32(position))


@hot
def _partner(slope: Array, fall: Array, diagonal: Array, row: Array, i: int) -> tuple[int, float]:
    """The row whose pairing with `i` gains most, and the widest gap in slope below `i`."""
    top, own = slope[i], diagonal[i]
    best = widest = np.int32(0)
    for t in range(len(slope)):
        gap = max(top - slope[t] + fall[t], np.float32(0))
        curvature = max(own + diagonal[t] - np.float32(2) * row[t], np.float32(1e-12))
        best = max(best, _ranked(gap * gap / curvature, t))
        widest = max(widest, np.float32(gap).view(np.int32))
    return int(best & POSITION), float(np.int32(widest).view(np.float32))


@hot
def _advance(slope: Array, rise: Array, first: Array, second: Array, move: float, floor: float) -> int:
    """Apply a step to the slopes, and find the highest above `floor` that can rise."""
    best = np.int32(0)
    for t in range(len(slope)):
        slope[t] -= move * (first[t] - second[t])
        best = max(best, _ranked(max(slope[t] - floor + rise[t], np.float32(0)), t))
    return int(best & POSITION)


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
