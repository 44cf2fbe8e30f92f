"""One pool of threads for a whole study, which tasks and the solvers inside them share."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Condition, Lock, Thread
from time import monotonic, thread_time
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from foldwise.errors import Cancelled

_enclosing: ContextVar[tuple[_Batch, ...]] = ContextVar("enclosing", default=())
_metering: ContextVar[Meter | None] = ContextVar("metering", default=None)


class Meter:
    """The processor time of some work, on whichever threads it ran and whatever else was running."""

    def __init__(self) -> None:
        self._spans: list[float] = []

    @property
    def seconds(self) -> float:
        return sum(self._spans)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Count this thread's time, and that of the threads that help with its calls of `Workers.map`."""
        if _metering.get() is self:
            yield
            return
        token, start = _metering.set(self), thread_time()
        try:
            yield
        finally:
            self._spans.append(thread_time() - start)
            _metering.reset(token)


class _Batch:
    """One call of `Workers.map`."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any]) -> None:
        self.function, self.items = function, items
        self.results: list[Any] = [None] * len(items)
        self.error: BaseException | None = None
        self.started = self.running = 0
        self.ancestors, self.meter = _enclosing.get(), _metering.get()

    @property
    def waiting(self) -> bool:
        return self.error is None and self.started < len(self.items)


class Workers:
    """Runs functions on up to `jobs` threads, the caller's among them, and carries the flag that cancels them."""

    def __init__(self, jobs: int = 1, device: str = "auto") -> None:
        self.jobs = jobs
        self.device = device  # for solvers that can use a GPU; `devices.choose_gpu` reads it
        self.flag = np.zeros(1, np.uint8)  # an array, so that compiled loops can watch it
        self._changed = Condition()
        self._batches: list[_Batch] = []
        self._threads = 1

    def cancel(self) -> None:
        with self._changed:
            self.flag[0] = 1
            self._changed.notify_all()

    def check(self) -> None:
        if self.flag[0]:
            raise Cancelled

    def map[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, in order.

        Calls may nest. Idle threads join in, so the last long task of a study still uses every core.
        """
        batch = _Batch(function, list(items))
        if len(batch.items) == 1:
            self.check()
            results = [function(batch.items[0])]
            self.check()
            return results
        with self._changed:
            self._batches.append(batch)
            while self._threads < min(self.jobs, sum(len(each.items) for each in self._batches)):
                self._threads += 1
                _start(self._help, None)
            self._changed.notify_all()
        try:
            self._help(batch)
        finally:
            with self._changed:
                self._batches.remove(batch)
        if batch.error is not None:
            raise batch.error
        self.check()
        return batch.results

    def watch[Result](self, function: Callable[[], Result], deadline: float | None = None) -> Result:
        """Call `function` on another thread, so that Ctrl-C or a `monotonic` deadline cancels it at once."""
        outcome: Future[Result] = Future()

        def call() -> None:
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)

        thread = _start(call)
        try:
            thread.join(None if deadline is None else max(0, deadline - monotonic()))
        finally:
            if not outcome.done():
                self.cancel()
                thread.join(0.2)  # another library's fit cannot be stopped, and is left to end by itself
        if not outcome.done():
            raise Cancelled
        return outcome.result()

    def _help(self, until: _Batch | None) -> None:
        """Work on `until` and the calls nested in it till it ends, or with None on anything till cancelled."""
        while (work := self._next(until)) is not None:
            batch, position = work
            token = _enclosing.set((*batch.ancestors, batch))
            try:
                with batch.meter.running() if batch.meter else nullcontext():
                    batch.results[position] = batch.function(batch.items[position])
            except BaseException as error:
                batch.error = batch.error or error
            _enclosing.reset(token)
            with self._changed:
                batch.running -= 1
                if not batch.running:
                    self._changed.notify_all()
            del work, batch  # an idle thread must not keep the last call's matrices alive

    def _next(self, until: _Batch | None) -> tuple[_Batch, int] | None:
        with self._changed:
            while not self.flag[0] and (until is None or until.waiting or until.running):
                for batch in self._batches:
                    if batch.waiting and (until is None or until is batch or until in batch.ancestors):
                        batch.started += 1
                        batch.running += 1
                        return batch, batch.started - 1
                self._changed.wait()
        return None


def _start(function: Callable[..., None], *args: Any) -> Thread:
    def run() -> None:
        _libraries().limit(limits=1, user_api="openmp")  # the limit is this thread's alone, and ends with it
        _metering.set(None)  # the thread outlasts the work that started it
        function(*args)

    thread = Thread(target=copy_context().run, args=(run,), name="foldwise", daemon=True)
    thread.start()
    return thread


@cache
def _libraries() -> Any:
    import sklearn.base  # noqa: F401  (BLAS and OpenMP must be loaded before they can be found)

    return ThreadpoolController()


class Shared:
    """A setting of the whole process, which any threads may be using at once.

    `take` is called at the first entry. At every exit `leave` gets what that returned, and whether it is the last.
    """

    def __init__(self, take: Callable[[], Any], leave: Callable[[Any, bool], object]) -> None:
        self._take, self._leave = take, leave
        self._lock = Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._taken = self._take()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            self._leave(self._taken, not self._users)


def _single_threaded(libraries: Callable[[], Any]) -> Shared:
    return Shared(
        take=lambda: libraries().select(user_api="blas").limit(limits=1),
        leave=lambda limit, last: last and limit.restore_original_limits(),
    )


# The first imports nothing. The second has SciPy's BLAS too, and is entered only inside the first, as they overlap.
single_threaded_numpy = _single_threaded(cache(ThreadpoolController))
_single_threaded_blas = _single_threaded(_libraries)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def thread_count(jobs: int | None) -> int:
    """`jobs`, counted as scikit-learn counts `n_jobs`."""
    return max(1, _cores() + 1 + jobs) if jobs and jobs < 0 else jobs or 1


@contextmanager
def open_workers(jobs: int | None = -1, device: str = "auto") -> Iterator[Workers]:
    """Allow `jobs` threads.

    BLAS runs on one thread meanwhile. That avoids oversubscription, and keeps every sum in one order, so
    results do not depend on `jobs`.
    """
    workers = Workers(thread_count(jobs), device)
    with single_threaded_numpy, _single_threaded_blas:
        try:
            yield workers
        finally:
            workers.cancel()
