"""One pool of threads for a whole study, which tasks and the solvers inside them share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

from foldwise.errors import Cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """Runs functions on up to `jobs` threads and carries the flag that cancels them.

    `Workers()` runs everything on the calling thread; `open_workers` starts a pool.
    """

    def __init__(self, jobs: int = 1, pool: ThreadPoolExecutor | None = None) -> None:
        self.jobs = jobs
        self.pool = pool
        self.flag = np.zeros(1, np.uint8)  # an array, so that compiled loops can watch it

    def cancel(self) -> None:
        self.flag[0] = 1

    def check(self) -> None:
        if self.flag[0]:
            raise Cancelled

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, in order.

        Calls may nest: the caller works through the items itself and idle threads join in, so the last
        long task of a study still uses every core and no thread waits for a free one.
        """
        waiting = deque(enumerate(items))
        results: list[Any] = [None] * len(waiting)

        def drain() -> None:
            try:
                while (entry := _take(waiting)) is not None:
                    self.check()
                    results[entry[0]] = function(entry[1])
            finally:
                waiting.clear()

        spare = min(self.jobs, len(waiting)) - 1
        helpers = [self.pool.submit(drain) for _ in range(spare)] if self.pool else []
        try:
            drain()
        except KeyboardInterrupt:
            self.cancel()
            raise
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
        self.check()
        return results


def _take(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded before it can be found)

    return ThreadpoolController()


class _SingleThreadedBlas:
    """Holds BLAS at one thread from the first entry to the last exit, whichever threads those are on."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _libraries().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def open_workers(jobs: int | None = -1) -> Iterator[Workers]:
    """Start `jobs` threads, counted as scikit-learn counts `n_jobs`.

    BLAS runs on one thread meanwhile. That avoids oversubscription, and keeps every sum in one order, so
    results do not depend on `jobs`.
    """
    count = effective_n_jobs(jobs)
    with _single_threaded_blas, ThreadPoolExecutor(count, "foldwise", _limit_openmp) as pool:
        workers = Workers(count, pool)
        try:
            yield workers
        finally:
            workers.cancel()


def _limit_openmp() -> None:
    _libraries().limit(limits=1, user_api="openmp")  # the limit is this thread's alone, and ends with it
