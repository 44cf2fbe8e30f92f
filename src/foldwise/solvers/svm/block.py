"""One round of SMO, on a float32 copy of the kernel among the multipliers that can still move.

The pair selection is that of Fan, Chen and Lin, "Working set selection using second order information for
training support vector machines" (2005). At a high cost, steps in pairs zigzag along a narrow valley. So every
so often the multipliers coast on together in the direction that they have lately taken, as in the method of
parallel tangents (Shah, Buehler and Kempthorne, 1964). That takes a half to a third of the steps.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import hot
from foldwise.solvers.svm.problem import Dual

BLOCK = 4096  # the most rows in a round; a row's position must fit in the low bits of a float32
POSITION = np.int32(BLOCK - 1)
LANES = 32  # blocks are padded to whole unrolled vectors
BARRED = np.float32(-1e30)
STRETCH = 100  # steps in pairs, between one coasting and the next
TRAIL = 0.5  # the share of its distance at which the anchor is left after coasting


class Block(NamedTuple):
    """The kernel among one round's rows. A row is copied in when it is first needed."""

    members: Array  # (capacity,) positions in the problem
    columns: Array  # (capacity,) the same rows' positions in the kernel matrix
    loaded: Array  # (capacity,)
    values: Array  # (capacity * capacity,)
    size: Array  # (1,)
    anchor: Array  # (capacity,) an earlier value of each member's change in this round
    # These are (capacity,) float32:
    slope: Array
    anchor_slope: Array
    diagonal: Array
    rise: Array  # 0 where a multiplier may rise, else BARRED
    fall: Array


def new_block(size: int) -> Block:
    capacity = -(-min(size, BLOCK) // LANES) * LANES
    members, columns, loaded = np.empty((3, capacity), np.uint32)
    values, vectors = _aligned(capacity * capacity), _aligned(5 * capacity).reshape(5, capacity)
    return Block(members, columns, loaded, values, np.zeros(1, np.uint32), np.empty(capacity), *vectors)


def _aligned(size: int) -> Array:
    """Float32 room that starts on a cache line, so that no vector is read from two."""
    room = np.empty(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size]


@hot
def _padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@hot
def assign(block: Block, at: Array, chosen: Array, count: int) -> None:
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
def take_steps(K: Array, dual: Dual, block: Block, change: Array, level: float, aim: float, budget: int) -> int:
    """Step inside the block until its gap is under `aim`, and note each multiplier's move in `change`.

    The slopes are measured from `level`, which keeps their differences within float32's precision.
    """
    for t in range(len(change)):
        change[t] = 0
    for t in range(_padded(len(change))):
        m, real = block.members[t], t < len(change)
        block.slope[t] = dual.slope[m] - level
        block.diagonal[t] = K[block.columns[t], block.columns[t]]
        block.rise[t] = 0 if real and dual.alpha[m] < dual.upper[m] else BARRED
        block.fall[t] = 0 if real and dual.alpha[m] > dual.lower[m] else BARRED

    for done in range(0, budget, STRETCH):
        if done == STRETCH:  # the first steps are mostly to bounds, and tell nothing of the way on
            _drop_anchor(block, change)
        elif done:
            _coast(dual, block, change)
        allowed = min(STRETCH, budget - done)
        taken = _step_in_pairs(K, dual, block, change, aim, allowed)
        if taken < allowed:
            return done + taken + 1
    return budget


@hot
def _step_in_pairs(K: Array, dual: Dual, block: Block, change: Array, aim: float, allowed: int) -> int:
    """The steps taken, which are fewer than `allowed` if the gap is under `aim`."""
    alpha, _, lower, upper, _, _ = dual
    members, width = block.members, _padded(len(change))
    slope, diagonal, rise, fall = block.slope[:width], block.diagonal[:width], block.rise[:width], block.fall[:width]
    i = _steepest(slope, rise)
    for step in range(allowed):
        row_i = block.values[i * width : (i + 1) * width]
        _load(K, block, i, row_i)
        j, gap = _partner(slope, fall, diagonal, row_i, i)
        if gap < aim or rise[i] != 0 or fall[j] != 0:
            return step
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
    return allowed


@hot
def _drop_anchor(block: Block, change: Array) -> None:
    for t in range(len(change)):
        block.anchor[t], block.anchor_slope[t] = change[t], block.slope[t]


@hot
def _coast(dual: Dual, block: Block, change: Array) -> None:
    """Go on straight away from the anchor for as long as that gains, and at most as far again. The anchor follows."""
    anchor, anchor_slope, slope = block.anchor, block.anchor_slope, block.slope
    _clear_the_way(dual, block, change)
    gain = curvature = 0.0
    for t in range(len(change)):
        gain += (change[t] - anchor[t]) * slope[t]
        curvature += (change[t] - anchor[t]) * (anchor_slope[t] - slope[t])
    length = 0.0 if gain <= 0 else 1.0 if gain >= curvature else gain / curvature
    behind = TRAIL * (1 + length)
    for t in range(len(change)):
        drift = change[t] - anchor[t]
        dual.alpha[block.members[t]] += length * drift
        change[t] += length * drift
        anchor[t] = change[t] - behind * drift
    for t in range(len(change)):
        fallen = anchor_slope[t] - slope[t]
        slope[t] -= np.float32(length) * fallen
        anchor_slope[t] = slope[t] + np.float32(behind) * fallen


@hot
def _clear_the_way(dual: Dual, block: Block, change: Array) -> None:
    """Move the anchor so that coasting takes no multiplier to a bound or from one, and keeps their sum."""
    excess = 0.0
    for t in range(len(change)):
        drift = change[t] - block.anchor[t]
        if drift != 0:
            m = block.members[t]
            alpha, margin = dual.alpha[m], 1e-9 * abs(drift)  # more than rounding
            if dual.lower[m] + margin < alpha + drift < dual.upper[m] - margin and block.rise[t] == block.fall[t]:
                excess += drift
            else:
                _leave_drift(block, change, t, 0.0)
    for t in range(len(change)):
        drift = change[t] - block.anchor[t]
        if drift * excess > 0:
            taken = drift if abs(drift) < abs(excess) else excess
            _leave_drift(block, change, t, drift - taken)
            excess -= taken


@hot
def _leave_drift(block: Block, change: Array, i: int, drift: float) -> None:
    """Put one member's anchor this far behind it. The member has moved, so its row is loaded."""
    row, anchor = block.values[i * _padded(len(change)) :][: len(change)], change[i] - drift
    move, block.anchor[i] = np.float32(anchor - block.anchor[i]), anchor
    for t in range(len(row)):
        block.anchor_slope[t] -= move * row[t]


@hot
def _steepest(slope: Array, rise: Array) -> int:
    """The member with the highest slope, of those that can rise."""
    best = int(np.intp(0))  # a literal would make Numba compile the functions that take it twice
    highest = slope[0] + rise[0]
    for t in range(len(slope)):
        if slope[t] + rise[t] > highest:
            best, highest = t, slope[t] + rise[t]
    return best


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
