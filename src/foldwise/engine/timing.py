"""Time a fit or a prediction while other work goes on."""

import sys
from collections.abc import Callable
from time import perf_counter

import numpy as np
from numba.core import event

from foldwise.workers import Meter

BRIEF = 0.05  # seconds; anything quicker is timed twice, since a first call's overheads would show


def timed[Value](function: Callable[[], Value], *, by_clock: bool = False) -> tuple[Value, float]:
    """The value, and the processor seconds that it took. Work on threads that are not ours is timed `by_clock`.

    A call is repeated if it was brief, or if code was imported, compiled or loaded meanwhile.
    """
    best = np.inf
    for _ in range(2):
        meter, modules, start = Meter(), len(sys.modules), perf_counter()
        with event.install_recorder("numba:compiler_lock") as compiling, meter.running():
            value = function()
        elapsed = perf_counter() - start
        best = min(best, elapsed if by_clock or not meter.seconds else meter.seconds)  # Windows counts in ticks
        if best > BRIEF and not compiling.buffer and len(sys.modules) == modules:
            break
    return value, best
