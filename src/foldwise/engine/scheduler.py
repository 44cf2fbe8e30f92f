"""The one scheduler. It runs policies, and alone knows of threads, clusters, the store, deadlines and progress."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pickle import PicklingError
from threading import Semaphore
from time import monotonic
from typing import Any

import joblib

from foldwise.engine.cluster import Cluster, Session
from foldwise.engine.plan import Request, Task, plan
from foldwise.engine.policy import Call, Fill, Policy, Step, Together
from foldwise.engine.progress import Progress, TaskTime
from foldwise.engine.remote import Undone
from foldwise.engine.store import Store
from foldwise.engine.table import Filled, ResultsTable
from foldwise.engine.task import all_failed, perform
from foldwise.engine.views import Views
from foldwise.errors import Cancelled
from foldwise.failure import Failure
from foldwise.problem.target import Target
from foldwise.workers import Meter, Workers, open_workers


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
    latest: list[TaskTime] = field(default_factory=list)  # the tasks that the next call's policies come after

    def run[Value](self, policy: Policy[Value], deadline: float | None = None) -> Value:
        """The policy's result. Ctrl-C ends it at once, and so does the `monotonic` deadline, by `Cancelled`."""
        if deadline is not None and monotonic() > deadline:
            raise Cancelled
        with self._shift() as shift:
            value, self.latest[:] = shift.workers.watch(lambda: shift.drive(policy, None, self.latest), deadline)
        return value

    def run_each[Value](self, policies: Mapping[str, Policy[Value]], deadline: float | None = None) -> dict[str, Value]:
        """The results of those that end by the deadline. They begin in the order given, as cores come free."""
        results: dict[str, Value] = {}
        ends: list[TaskTime] = []
        if not policies or (deadline is not None and monotonic() > deadline):
            return results
        with self._shift() as shift, suppress(Cancelled):

            def finish(name: str) -> None:
                results[name], last = shift.drive(policies[name], name, self.latest)
                ends.extend(last)
                self.progress.finish(name)

            shift.workers.watch(lambda: shift.side_by_side(finish, list(policies)), deadline)
        self.latest[:] = ends
        return {name: results[name] for name in policies if name in results}

    def remembered[Value](
        self, key: object | None, compute: Callable[[], Value], worth: Callable[[Value], bool]
    ) -> Value:
        """From the store, if it holds `key`. A failure may be the machine's, so it is not `worth` storing."""
        if self.store is None or key is None or (name := identity(key)) is None:
            return compute()
        return self.store.remember(name, compute, worth)

    @contextmanager
    def _shift(self) -> Iterator[_Shift]:
        own_device = "auto" if self.cluster and self.device != "cpu" else self.device  # a login node has no GPU
        with (
            open_workers(self.jobs, own_device) as workers,
            self.cluster.session(self.device) if self.cluster else nullcontext() as session,
        ):
            yield _Shift(self, workers, session, Semaphore(workers.jobs))


@dataclass(frozen=True)
class _Place:
    """Where a step stands: in which policy, and after which tasks."""

    name: str | None
    after: tuple[TaskTime, ...]


@dataclass(frozen=True)
class _Shift:
    """The threads and the cluster's session for one call of the scheduler. They are cancelled together."""

    scheduler: Scheduler
    workers: Workers
    session: Session | None
    local_turns: Semaphore  # with a cluster, more policies are under way than there are cores here

    def drive[Value](
        self, policy: Policy[Value], name: str | None, after: Sequence[TaskTime]
    ) -> tuple[Value, list[TaskTime]]:
        """The policy's result, and its last tasks. Progress is reported under `name`."""
        outcome, latest = None, list(after)
        while True:
            try:
                step = policy.send(outcome)
            except StopIteration as end:
                return end.value, latest
            outcome, tasks = self._take(step, _Place(name, tuple(latest)))
            latest = tasks or latest
            self.workers.check()

    def side_by_side[Item, Value](self, function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
        """For functions that mostly wait on tasks, of which a cluster takes more than there are cores."""
        return (self.session.waiters if self.session else self.workers).map(function, items)

    def _take(self, step: Step, place: _Place) -> tuple[Any, list[TaskTime]]:
        match step:
            case Fill(requests):
                return self._fill(requests, place)
            case Together(policies):
                driven = self.side_by_side(lambda policy: self.drive(policy, place.name, place.after), policies)
                return [value for value, _ in driven], [task for _, tasks in driven for task in tasks]
            case Call(function, key):
                with self.local_turns:
                    value, time = self._work(key, lambda: function(self.workers), _succeeded, place)
                return value, [time]

    def _fill(self, requests: Sequence[Request], place: _Place) -> tuple[ResultsTable, list[TaskTime]]:
        table = self.scheduler.table
        tasks = plan(map(table.outstanding, requests))

        def finish(task: Task) -> tuple[list[Filled], TaskTime]:
            done = self._work(_key(task), lambda: self._perform(task), _all_succeeded, place)
            sweeps = len(task.fits) * len(task.settings) / len(task.candidate.settings)
            self.scheduler.progress.advance(place.name or task.candidate.name, sweeps)
            return done

        finished = self.side_by_side(finish, tasks)
        for task, (filled, _) in zip(tasks, finished, strict=True):
            table.fill(task.candidate, filled)
        return table, [time for _, time in finished]

    def _perform(self, task: Task) -> list[Filled]:
        views, work = self.scheduler.views, partial(perform, task, self.scheduler.target)
        if self.session is None:
            return work(views, self.workers)
        try:
            return self.session.call(task.candidate.family.name, work, views.data)
        except Undone as reason:
            return all_failed(task, Failure(str(reason)))

    def _work[Value](
        self, key: object | None, compute: Callable[[], Value], worth: Callable[[Value], bool], place: _Place
    ) -> tuple[Value, TaskTime]:
        def whole() -> Value:
            value = compute()
            self.workers.check()
            return value

        meter = Meter()
        with meter.running():
            value = self.scheduler.remembered(key, whole, worth)
        time = TaskTime(place.name, meter.seconds, place.after)
        self.scheduler.progress.timed(time)
        return value, time


def _key(task: Task) -> object:
    settings = [task.candidate.settings[at] for at in task.settings]
    fits = [[split.key for split in fit] for fit in task.fits]
    return task.candidate.family.identity, settings, repr([task.settings, fits, sorted(task.keep)])


def _succeeded(value: object) -> bool:
    return not isinstance(value, Failure)


def _all_succeeded(filled: Sequence[Filled]) -> bool:
    return all(_succeeded(cell) for _, _, cell in filled)


def identity(value: Any) -> str | None:
    """A hash of `value`, or None if it cannot be pickled, as a lambda cannot. Such work is never reused."""
    try:
        return joblib.hash(value)
    except PicklingError, TypeError, AttributeError:
        return None
