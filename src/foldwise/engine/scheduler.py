"""The one scheduler. It runs policies, and alone knows of threads, clusters, the store, deadlines and progress."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pickle import PicklingError
from threading import Semaphore
from time import monotonic
from typing import Any, TypeVar

import joblib

from foldwise.engine.cluster import Cluster, Session
from foldwise.engine.plan import Request, Task, plan
from foldwise.engine.policy import Call, Fill, Policy, Step, Together
from foldwise.engine.progress import Progress
from foldwise.engine.remote import Undone
from foldwise.engine.store import Store
from foldwise.engine.table import Filled, ResultsTable
from foldwise.engine.task import all_failed, perform
from foldwise.engine.views import Views
from foldwise.errors import Cancelled
from foldwise.failure import Failure
from foldwise.problem.target import Target
from foldwise.workers import Workers, open_workers

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Scheduler:
    views: Views
    target: Target
    jobs: int | None = -1
    device: str = "auto"
    cluster: Cluster | None = None
    store: Store | None = None
    progress: Progress = field(default_factory=Progress)
    table: ResultsTable = field(default_factory=ResultsTable)

    def run(self, policy: Policy[Value], deadline: float | None = None) -> Value:
        """The policy's result. Ctrl-C ends it at once, and so does the `monotonic` deadline, by `Cancelled`."""
        if deadline is not None and monotonic() > deadline:
            raise Cancelled
        with self._shift() as shift:
            return shift.workers.watch(lambda: shift.drive(policy, None), deadline)

    def run_each(self, policies: Mapping[str, Policy[Value]], deadline: float | None = None) -> dict[str, Value]:
        """The results of those that end by the deadline, in the order given.

        Side by side, policies keep every core busy. Under a deadline each must end before the next begins.
        """
        results: dict[str, Value] = {}
        if not policies or (deadline is not None and monotonic() > deadline):
            return results
        with self._shift() as shift, suppress(Cancelled):

            def finish(name: str) -> None:
                results[name] = shift.drive(policies[name], name)
                self.progress.finish(name)

            each = shift.side_by_side if deadline is None else _in_turn
            shift.workers.watch(lambda: each(finish, list(policies)), deadline)
        return {name: results[name] for name in policies if name in results}

    @contextmanager
    def _shift(self) -> Iterator["_Shift"]:
        own_device = "auto" if self.cluster and self.device != "cpu" else self.device  # a login node has no GPU
        with (
            open_workers(self.jobs, own_device) as workers,
            self.cluster.session(self.device) if self.cluster else nullcontext() as session,
        ):
            yield _Shift(self, workers, session, Semaphore(workers.jobs))


@dataclass(frozen=True)
class _Shift:
    """The threads and the cluster's session for one call of the scheduler. They are cancelled together."""

    scheduler: Scheduler
    workers: Workers
    session: Session | None
    local_turns: Semaphore  # with a cluster, more policies are under way than there are cores here

    def drive(self, policy: Policy[Value], name: str | None) -> Value:
        """Progress is reported under `name`."""
        outcome = None
        while True:
            try:
                step = policy.send(outcome)
            except StopIteration as end:
                return end.value
            outcome = self._take(step, name)
            self.workers.check()

    def side_by_side(self, function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
        """For functions that mostly wait on tasks, of which a cluster takes more than there are cores."""
        return (self.session.waiters if self.session else self.workers).map(function, items)

    def _take(self, step: Step, name: str | None) -> Any:
        match step:
            case Fill(requests):
                return self._fill(requests, name)
            case Together(policies):
                return self.side_by_side(lambda policy: self.drive(policy, name), policies)
            case Call(function, key):
                with self.local_turns:
                    return self._remembered(key, lambda: function(self.workers), _succeeded)

    def _fill(self, requests: Sequence[Request], name: str | None) -> ResultsTable:
        table = self.scheduler.table
        tasks = plan(map(table.outstanding, requests))

        def finish(task: Task) -> list[Filled]:
            filled = self._remembered(_key(task), lambda: self._perform(task), _all_succeeded)
            sweeps = len(task.fits) * len(task.settings) / len(task.candidate.settings)
            self.scheduler.progress.advance(name or task.candidate.name, sweeps)
            return filled

        for task, filled in zip(tasks, self.side_by_side(finish, tasks), strict=True):
            table.fill(task.candidate, filled)
        return table

    def _perform(self, task: Task) -> list[Filled]:
        views, work = self.scheduler.views, partial(perform, task, self.scheduler.target)
        if self.session is None:
            return work(views, self.workers)
        try:
            return self.session.call(task.candidate.family.name, work, views.data)
        except Undone as reason:
            return all_failed(task, Failure(str(reason)))

    def _remembered(self, key: object | None, compute: Callable[[], Value], worth: Callable[[Value], bool]) -> Value:
        """A failure may be the machine's, such as a lack of memory, so it is not `worth` storing."""
        store = self.scheduler.store
        if store is None or key is None or (name := identity(key)) is None:
            return compute()

        def whole() -> Value:
            value = compute()
            self.workers.check()
            return value

        return store.remember(name, whole, worth)


def _key(task: Task) -> object:
    settings = [task.candidate.settings[at] for at in task.settings]
    fits = [[split.key for split in fit] for fit in task.fits]
    return task.candidate.family.identity, settings, repr([task.settings, fits, sorted(task.keep)])


def _succeeded(value: object) -> bool:
    return not isinstance(value, Failure)


def _all_succeeded(filled: Sequence[Filled]) -> bool:
    return all(_succeeded(cell) for _, _, cell in filled)


def _in_turn(function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    return [function(item) for item in items]


def identity(value: Any) -> str | None:
    """A hash of `value`, or None if it cannot be pickled, as a lambda cannot. Such work is never reused."""
    try:
        return joblib.hash(value)
    except (PicklingError, TypeError, AttributeError):
        return None
