"""What every workload uses: the data, the clock, and the row that it reports."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

DATA = Path(os.environ.get("FOLDWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_WATCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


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
    unit: str = "s"  # of the two figures, where they are not times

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


class Finished(NamedTuple):
    printed: bytes
    seconds: float  # from start to exit
    gigabytes: float  # at its peak


def python(*arguments, **environment: str) -> Finished:
    """A child's peak memory starts from its parent's, so a small process stands between them. Needs Linux."""
    line = [sys.executable, "-S", "-c", _WATCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(line, env=os.environ | environment, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return Finished(done.stdout, seconds, kilobytes * 1024 / 1e9)


def quickest(*arguments) -> Finished:
    return min((python(*arguments) for _ in range(5)), key=lambda finished: finished.seconds)


def flags(options: dict) -> list:
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def command(study: str, source, *, environment=None, **options) -> tuple[dict, Finished]:
    """A study's summary, from the command line with a fresh run folder."""
    with TemporaryDirectory() as folder:
        finished = python(
            "-m", "foldwise", study, source, *flags(options), "--json", "--out", folder, **environment or {}
        )
    return json.loads(finished.printed), finished
