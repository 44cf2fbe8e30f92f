"""What a Dask cluster costs: one comparison on this machine's threads, and on as many worker processes here."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

import foldwise
from benchmarks.harness import DATA, JOBS, Row, timed
from foldwise.engine.progress import Progress

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
START_SECONDS = 120


@contextmanager
def loopback_cluster(workers: int, **environment: str) -> Iterator[str]:
    """The address of a scheduler with one-thread workers named "w0", "w1" and so on, each its own process."""
    from distributed import Client

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        file = folder / "scheduler.json"
        stack.enter_context(_dask(folder, environment, "scheduler", "--port", "0", "--scheduler-file", str(file)))
        for number in range(workers):
            options = ["--scheduler-file", str(file), "--nthreads", "1", "--name", f"w{number}"]
            stack.enter_context(_dask(folder, environment, "worker", *options, "--local-directory", str(folder)))
        address = _address(file)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, START_SECONDS)
        yield address


@contextmanager
def _dask(folder: Path, environment: dict[str, str], *arguments: str) -> Iterator[None]:
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment, start_new_session=True, **quiet) as child:
        try:
            yield
        finally:
            os.killpg(child.pid, signal.SIGKILL)  # its group holds the worker that a nanny starts


def _address(file: Path) -> str:
    deadline = monotonic() + START_SECONDS
    while monotonic() < deadline:
        try:
            return json.loads(file.read_text())["address"]
        except FileNotFoundError, ValueError:
            sleep(0.05)
    raise TimeoutError("The Dask scheduler did not start.")


class TaskCount(Progress):
    def __init__(self) -> None:
        self.names: list[str] = []

    def advance(self, name: str, sweeps: float) -> None:
        self.names.append(name)


def scores(result) -> dict[str, float]:
    return {row["model"]: row["score"] for row in result.summary()["leaderboard"]}


def _overhead(name: str, address: str, data, **options) -> Row:
    def study(**more):
        count = TaskCount()
        return scores(foldwise.compare(data, jobs=JOBS, device="cpu", progress=count, **options, **more)), count

    times = {"within": float("inf"), "most": 2}  # the first run of each warms its processes
    (local, _), local_seconds = timed(study, **times)
    (spread, count), seconds = timed(lambda: study(scheduler=address), **times)
    tasks, same = len(count.names), local == spread
    cost = f"{1000 * (seconds - local_seconds) / tasks:+.1f} ms a task"
    workload = f"compare {name}: {tasks} tasks on {JOBS} Dask workers, {cost}"
    return Row(workload, f"foldwise on {JOBS} threads", local_seconds, seconds, None, "identical scores", same)


def overhead() -> list[Row]:
    if not find_spec("distributed"):
        print("The cluster workload needs Dask: pip install '.[cluster]'", file=sys.stderr)
        return []
    with loopback_cluster(JOBS) as address:
        return [
            _overhead("breast cancer", address, "breast-cancer"),
            _overhead("spambase", address, DATA / "tables" / "spambase.csv", target="type"),
        ]


WORKLOADS = [overhead]
