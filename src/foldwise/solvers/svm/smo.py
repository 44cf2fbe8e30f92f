"""Sequential minimal optimisation of the two-class SVM dual, on a kernel matrix held in memory.

The pair selection is that of Fan, Chen and Lin, "Working set selection using second order information for
training support vector machines" (2005). With `alpha` signed by class, the problem is

    maximise  sum(|alpha|) - alpha' K alpha / 2   subject to  sum(alpha) = 0,  lower <= alpha <= upper

and `slope` is its gradient. It is solved when no multiplier that can rise has a slope more than `tol` above
that of one that can fall.

Shrinking goes by rounds. A round copies the multipliers that can still move into a small float32 block,
steps inside it with loops that vectorise, then brings every row's float64 slope up to date. Convergence is
judged on those slopes alone.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import compiled, inner

BLOCK = 2048  # the most rows in a round; a row's position must fit in the low bits of a float32
POSITION = np.int32(BLOCK - 1)
SMALL = 640  # a problem of this size starts unshrunk, so that one block serves every C
LANES = 32  # blocks are padded to whole unrolled vectors
BARRED = np.float32(-1e30)
BUCKETS = 64


class Dual(NamedTuple):
    alpha: Array  # all (rows,)
    slope: Array
    lower: Array
    upper: Array


class Block(NamedTuple):
    """The kernel among one round's rows. A row is copied in when it is first needed."""

    members: Array  # (capacity,) positions in the problem
    columns: Array  # (capacity,) the same rows' positions in the kernel matrix
    loaded: Array  # (capacity,)
    values: Array  # (capacity * capacity,)
    size: Array  # (1,)


@compiled
def solve_pairs(
    K: Array, rows: Array, starts: Array, pairs: Array, costs: Array, limits: tuple[float, int], flag: Array,
    weights: Array, intercepts: Array, taken: Array,
) -> None:  # fmt: skip
    """Solve some class pairs for each of a rising series of costs, each solution starting the next.

    `rows[starts[c]:starts[c + 1]]` are class c's positions in `K`, ascending. `costs` is (steps, classes).
    Fills `weights` (rows of K, classes - 1, steps), `intercepts` (classes, classes, steps), and `taken`, which is
    like it and counts the iterations.
    """
    block = new_block(len(rows))
    for first, second in pairs:
        split = starts[first + 1] - starts[first]
        at = np.empty(split + starts[second + 1] - starts[second], np.uint32)
        for t in range(len(at)):
            at[t] = rows[starts[first] + t if t < split else starts[second] + t - split]
        dual = new_dual(len(at), split)
        block.size[0] = 0
        for step in range(len(costs)):
            raise_cost(dual, split, costs[step, first], costs[step, second])
            taken[first, second, step] = optimise(K, at, dual, block, limits[0], limits[1], flag)
            intercepts[first, second, step] = intercept(dual)
            for t in range(len(at)):
                weights[at[t], second - 1 if t < split else first, step] = dual.alpha[t]


@compiled
def new_dual(size: int, split: int) -> Dual:
    """The problem at zero cost, whose first `split` rows are the positive class."""
    dual = Dual(np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size))
    for t in range(size):
        dual.slope[t] = 1.0 if t < split else -1.0
    return dual


@compiled
def new_block(rows: int) -> Block:
    size = _padded(min(rows, BLOCK))
    members, columns = np.empty(size, np.uint32), np.empty(size, np.uint32)
    return Block(members, columns, np.empty(size, np.uint32), np.empty(size * size, np.float32), np.zeros(1))


@compiled
def raise_cost(dual: Dual, split: int, positive: float, negative: float) -> None:
    """Widen the bounds. Multipliers at a bound tend to stay there, so if most are, all grow with it."""
    alpha, slope, lower, upper = dual
    bounded = free = 0
    for t in range(len(alpha)):
        free += lower[t] < alpha[t] < upper[t]
        bounded += alpha[t] != 0 and not lower[t] < alpha[t] < upper[t]
    ratio = positive / upper[0] if bounded > free else 1.0
    for t in range(len(alpha)):
        sign, bound, old = (1.0, positive, upper[t]) if t < split else (-1.0, -negative, lower[t])
        alpha[t] = bound if bounded > free and alpha[t] == old else alpha[t] * ratio
        slope[t] = sign - ratio * (sign - slope[t])
        lower[t], upper[t] = min(bound, 0.0), max(bound, 0.0)


@compiled
def optimise(K: Array, at: Array, dual: Dual, block: Block, tol: float, cap: int, flag: Array) -> int:
    """Improve `dual`, whose rows lie at positions `at` of `K`, and return the number of steps taken."""
    steps = 0
    chosen = np.empty(len(block.members), np.uint32)
    while steps < cap and not flag[0]:
        top, bottom = extremes(dual)
        if not top - bottom >= tol:
            break
        if steps == 0 and len(at) <= SMALL:
            count = len(at)
            for t in range(count):
                chosen[t] = t
        else:
            count = choose(dual, top, bottom, 256, chosen)
        _assign(block, at, chosen, count)
        # Solving a part to the end is wasted while the rows left out may still upset it.
        aim = 0.9 * tol if count == len(at) else max(0.9 * tol, 0.1 * (top - bottom))
        change = np.zeros(count)
        steps += _round(K, dual, block, change, top, bottom, aim, min(len(at) + 4 * count, cap - steps))
        _update_slopes(K, at, dual.slope, block, change)
    return steps


@compiled
def extremes(dual: Dual) -> tuple[float, float]:
    """The highest slope that can rise and the lowest that can fall."""
    alpha, slope, lower, upper = dual
    top, bottom = -np.inf, np.inf
    for t in range(len(alpha)):
        top = max(top, slope[t] if alpha[t] < upper[t] else -np.inf)
        bottom = min(bottom, slope[t] if alpha[t] > lower[t] else np.inf)
    return top, bottom


@compiled
def intercept(dual: Dual) -> float:
    total, free = 0.0, 0
    for t in range(len(dual.alpha)):
        if dual.lower[t] < dual.alpha[t] < dual.upper[t]:
            total += dual.slope[t]
            free += 1
    top, bottom = extremes(dual)
    return total / free if free else (top + bottom) / 2


@compiled
def choose(dual: Dual, top: float, bottom: float, least: int, chosen: Array) -> int:
    """Fill `chosen` with a round's rows, and count them: the free ones and each side's worst violators."""
    alpha, slope, lower, upper = dual
    free = 0
    for t in range(len(alpha)):
        free += (lower[t] < alpha[t]) & (alpha[t] < upper[t])
    kept = free if 4 * free <= 3 * len(chosen) or len(alpha) <= len(chosen) else 0
    quota = min(least + free, len(chosen) - kept) // 2 if len(alpha) > len(chosen) else (least + free) // 2

    # A bucket for each violation, ranked within its side, spares a sort.
    always, never = 2 * BUCKETS, 2 * BUCKETS + 1
    bucket, room = np.empty(len(alpha), np.uint32), np.zeros(never + 1)
    for t in range(len(alpha)):
        share = (slope[t] - bottom) / (top - bottom)
        rises, falls = alpha[t] < upper[t], alpha[t] > lower[t]
        side = falls & ((not rises) | (share < 0.5))
        mildness = min(max(share if side else 1 - share, 0.0), 1.0)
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
            chosen[count] = t
            count += 1
    return count


@inner
def _padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@inner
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


@inner
def _round(
    K: Array, dual: Dual, block: Block, change: Array, top: float, bottom: float, aim: float, budget: int
) -> int:
    """Step inside the block until its gap is under `aim`, adding each multiplier's move to `change`."""
    alpha, _, lower, upper = dual
    members, width = block.members, _padded(len(change))
    values = block.values[: width * width].reshape(width, width)
    slope, diagonal = np.empty(width, np.float32), np.empty(width, np.float32)
    rise, fall = np.empty(width, np.float32), np.empty(width, np.float32)  # 0 where allowed, else BARRED
    i = 0
    for t in range(width):
        m, real = members[t], t < len(change)
        slope[t] = dual.slope[m] - (top + bottom) / 2
        diagonal[t] = K[block.columns[t], block.columns[t]]
        rise[t] = 0 if real and alpha[m] < upper[m] else BARRED
        fall[t] = 0 if real and alpha[m] > lower[m] else BARRED
        if slope[t] + rise[t] > slope[i] + rise[i]:
            i = t

    for step in range(budget):
        if not block.loaded[i]:
            _load(K, block, values, i)
        j, gap = _partner(slope, fall, diagonal, values, i)
        if gap < aim or rise[i] != 0 or fall[j] != 0:
            return step + 1
        if not block.loaded[j]:
            _load(K, block, values, j)
        a, b = members[i], members[j]
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * values[i, j], 1e-12)
        headroom, footroom = upper[a] - alpha[a], alpha[b] - lower[b]
        move = min((slope[i] - slope[j]) / curvature, headroom, footroom)
        # A multiplier left a rounding error short of its bound would count as free, and dictate the intercept.
        alpha[a] = upper[a] if headroom - move <= 1e-11 * move + 1e-13 * abs(alpha[a]) else alpha[a] + move
        alpha[b] = lower[b] if footroom - move <= 1e-11 * move + 1e-13 * abs(alpha[b]) else alpha[b] - move
        change[i] += move
        change[j] -= move
        rise[i], fall[i] = BARRED if alpha[a] >= upper[a] else 0, 0
        rise[j], fall[j] = 0, BARRED if alpha[b] <= lower[b] else 0
        i = _advance(slope, rise, values, i, j, np.float32(move), slope[i] - np.float32(2 * gap))
    return budget


@inner
def _load(K: Array, block: Block, values: Array, i: int) -> None:
    columns, source, row = block.columns, block.columns[i], np.uint64(i)
    for t in range(values.shape[1]):
        values[row, t] = K[source, columns[t]]
    block.loaded[i] = 1


@inner
def _ranked(value: float, position: int) -> np.int32:
    """A value of at least 0 with its position in the low bits, so that a vectorised max finds both."""
    return np.int32((np.float32(value).view(np.int32) & ~POSITION) | np.int32(position))


@inner
def _partner(slope: Array, fall: Array, diagonal: Array, values: Array, i: int) -> tuple[int, float]:
    """The row whose pairing with `i` gains most, and the widest gap in slope below `i`."""
    row = np.uint64(i)
    top, own = slope[row], diagonal[row]
    best = widest = np.int32(0)
    for t in range(len(slope)):
        gap = max(top - slope[t] + fall[t], np.float32(0))
        curvature = max(own + diagonal[t] - np.float32(2) * values[row, t], np.float32(1e-12))
        best = max(best, _ranked(gap * gap / curvature, t))
        widest = max(widest, np.float32(gap).view(np.int32))
    return int(best & POSITION), float(np.int32(widest).view(np.float32))


@inner
def _advance(slope: Array, rise: Array, values: Array, i: int, j: int, move: float, floor: float) -> int:
    """Apply a step to the slopes, and find the highest above `floor` that can rise."""
    first, second = np.uint64(i), np.uint64(j)
    best = np.int32(0)
    for t in range(len(slope)):
        slope[t] -= move * (values[first, t] - values[second, t])
        best = max(best, _ranked(max(slope[t] - floor + rise[t], np.float32(0)), t))
    return int(best & POSITION)


@inner
def _update_slopes(K: Array, at: Array, slope: Array, block: Block, change: Array) -> None:
    """Subtract `K @ change`. Whole runs of K's columns are read, held-out ones too, as that beats a gather."""
    moved = np.empty(len(change) + 3, np.uint32)
    amounts, count = np.zeros(len(change) + 3), 0
    for t in range(len(change)):
        moved[count], amounts[count] = block.columns[t], change[t]
        count += change[t] != 0
    for t in range(count, count + 3):
        moved[t], amounts[t] = at[0], 0.0

    first = 0
    for last in range(len(at)):
        if last + 1 < len(at) and at[last + 1] - at[last] < LANES:
            continue
        start = np.uint64(at[first])
        total = np.zeros(int(at[last]) - int(at[first]) + 1)
        for m in range(0, count, 4):
            a, b, c, d = moved[m], moved[m + 1], moved[m + 2], moved[m + 3]
            p, q, r, s = amounts[m], amounts[m + 1], amounts[m + 2], amounts[m + 3]
            for t in range(len(total)):
                u = start + np.uint64(t)
                total[t] += p * K[a, u] + q * K[b, u] + r * K[c, u] + s * K[d, u]
        for t in range(first, last + 1):
            slope[t] -= total[at[t] - start]
        first = last + 1
