"""What every workload uses: the data, the clock, and the row that it reports."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

DATA = Path(os.environ.get("FOLDWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


@dataclass(frozen=True)
class Row:
    """A workload timed beside its peer. The benchmark command fails if any row disagrees."""

    workload: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float | None  # the least ratio wanted
    agreement: str  # what was compared, and by how much it differed
    agrees: bool

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def timed(function: Callable, *, within: float = 2.0, most: int = 5):
    """The function's value and its best time. It runs again while its runs have taken under `within` seconds."""
    times = []
    while sum(times) < within and len(times) < most:
        start = perf_counter()
        value = function()
        times.append(perf_counter() - start)
    return value, min(times)
