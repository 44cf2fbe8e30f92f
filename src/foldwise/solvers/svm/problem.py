"""An SVM's dual problem: how it is laid out, moved on to the next cost, and read.

Each multiplier is either positive or negative, and the problem is

    maximise  gain' alpha - alpha' K alpha / 2   subject to  sum(alpha) = 0,  lower <= alpha <= upper

with `slope` as its gradient. It is solved when no multiplier that can rise has a slope more than `tol` above
that of one that can fall.

Between two classes, a row has one multiplier, whose sign and gain are +1 in the first class and -1 in the second.
A regression is one class paired with itself: a row has a multiplier of each sign, which gains its target less
or plus epsilon.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import hot, inner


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


def new_dual(size: int) -> Dual:
    return Dual(*np.zeros((len(Dual._fields), size)))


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
