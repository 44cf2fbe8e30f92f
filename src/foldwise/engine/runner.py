"""Run a plan's tasks, reducing each record to a tally at once, so that memory does not grow with the grid."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from itertools import pairwise
from pickle import PicklingError
from typing import Any, TypeVar

import joblib
import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.engine import dispatch
from foldwise.engine.cluster import Session
from foldwise.engine.family import Family
from foldwise.engine.plain import describe
from foldwise.engine.plan import Candidate, Request, Task, plan
from foldwise.engine.remote import Undone
from foldwise.engine.store import Store
from foldwise.engine.sweep import Job, Record, Setting
from foldwise.engine.views import Views
from foldwise.stats.decisions import decisions_for, widen
from foldwise.stats.metrics import Metric
from foldwise.stored import stored
from foldwise.workers import Workers

Item = TypeVar("Item")
Value = TypeVar("Value")


@stored("outcome")
@dataclass(frozen=True)
class Outcome:
    """What is left of a task. Keys are those of splits, and settings are positions in the candidate's."""

    tallies: dict[str, Array]  # (the task's settings, decisions, tally), NaN where a setting failed
    predictions: list[tuple[str, int, Prediction]]
    failures: list[tuple[int, str]]
    notes: list[tuple[int, str]]


@dataclass
class Results:
    """One candidate's outcomes so far."""

    tallies: dict[str, Array] = field(default_factory=dict)  # split key -> (settings, decisions, tally)
    predictions: dict[tuple[str, int], Prediction] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    notes: dict[int, str] = field(default_factory=dict)

    def add(self, task: Task, outcome: Outcome, settings: int) -> None:
        for key, tallies in outcome.tallies.items():
            table = self.tallies.setdefault(key, np.full((settings, *tallies.shape[1:]), np.nan))
            table[list(task.settings)] = tallies
        self.predictions |= {(key, setting): each for key, setting, each in outcome.predictions}
        self.failures |= dict(outcome.failures)
        self.notes |= dict(outcome.notes)


@dataclass(frozen=True)
class Runner:
    views: Views
    metric: Metric
    workers: Workers
    store: Store | None = None
    advance: Callable[[str, float], None] = lambda family, fits: None  # told of work done, in sweeps of the grid
    cluster: Session | None = None  # where tasks go, if not to `workers`

    def run(self, candidate: Candidate, requests: Iterable[Request], results: Results) -> None:
        """Add to `results` whatever is requested and not yet there."""
        tasks = plan(candidate, (request for request in requests if not _known(request, results)))
        filed = self.key(candidate)

        def finish(task: Task) -> Outcome:
            key = filed and [
                filed,
                [[s.key for s in fit] for fit in task.fits],
                task.settings,
                sorted(task.keep),
            ]
            # A failure may be the machine's, such as a lack of memory, so it is tried again on resuming.
            outcome = self.remember(key, lambda: self._place(candidate, task), lambda done: not done.failures)
            self.advance(candidate.name, len(task.fits) * len(task.settings) / len(candidate.settings))
            return outcome

        for task, outcome in zip(tasks, self.side_by_side(finish, tasks), strict=True):
            results.add(task, outcome, len(candidate.settings))

    def side_by_side(self, function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """`Workers.map` for functions that mostly wait on tasks, of which a cluster takes more than there are cores."""
        return (self.cluster.waiters if self.cluster else self.workers).map(function, items)

    def key(self, candidate: Candidate) -> str | None:
        """What a candidate's stored work is filed under."""
        return None if self.store is None else identity(candidate.recipe)

    def remember(self, key: Any, compute: Callable[[], Value], worth: Callable[[Value], bool] = bool) -> Value:
        if self.store is None or key is None:
            return compute()
        return self.store.remember(blake2b(repr(key).encode(), digest_size=20).hexdigest(), compute, worth)

    def _place(self, candidate: Candidate, task: Task) -> Outcome:
        """Perform a task, here or on the cluster."""
        settings = [candidate.settings[setting] for setting in task.settings]
        perform = partial(_perform, self.metric, candidate.family, settings, task)
        if self.cluster is None:
            return perform(self.views, self.workers)
        try:
            return self.cluster.call(candidate.family.name, perform, self.views.data)
        except Undone as reason:
            return self._blank(task, [(setting, str(reason)) for setting in task.settings])

    def _blank(self, task: Task, failures: list[tuple[int, str]]) -> Outcome:
        shape = (len(task.settings), len(decisions_for(self.metric)), self.metric.tally_size)
        return Outcome({s.key: np.full(shape, np.nan) for fit in task.fits for s in fit}, [], failures, [])

    def perform(self, family: Family, settings: Sequence[Setting], task: Task) -> Outcome:
        metric, outcome = self.metric, self._blank(task, [])
        splits = [self.views.encode(family.view, fit) for fit in task.fits]
        scores = bool(task.keep) or metric.name != "accuracy"
        for record in dispatch.sweep(family, Job(family.estimator, splits, settings, scores, self.workers)):
            failure = record.failure
            try:
                self._reduce(task, record, outcome)
            except ValueError as error:
                failure = describe(error)
            outcome.failures.extend([(task.settings[record.setting], failure)] if failure else [])
            outcome.notes.extend([(task.settings[record.setting], record.note)] if record.note else [])
        self.workers.check()  # a cancelled solver returns early, and its answers must not be stored
        return outcome

    def _reduce(self, task: Task, record: Record, outcome: Outcome) -> None:
        if record.prediction is None:
            return
        y, metric, fit = self.views.data.y, self.metric, task.fits[record.split]
        shares = class_shares(y[fit[0].train], metric.classes)
        whole = widen(record.prediction, np.flatnonzero(shares), metric.classes)
        if any(scores is not None and np.isnan(scores).any() for scores in (whole.probabilities, whole.decisions)):
            raise ValueError("the model's scores are not numbers")
        edges = np.cumsum([0, *(len(split.test) for split in fit)])
        for split, (start, stop) in zip(fit, pairwise(edges), strict=True):
            part, truth = whole[start:stop], y[split.test]
            tallies = [metric.tally(truth, decide(part, shares)) for decide in decisions_for(metric)]
            outcome.tallies[split.key][record.setting] = tallies
            if (split.key, task.settings[record.setting]) in task.keep:
                outcome.predictions.append((split.key, task.settings[record.setting], whole[np.arange(start, stop)]))


def _perform(
    metric: Metric, family: Family, settings: Sequence[Setting], task: Task, views: Views, workers: Workers
) -> Outcome:
    """A task as a plain function, which can be sent to another machine."""
    return Runner(views, metric, workers).perform(family, settings, task)


def identity(value: Any) -> str | None:
    """A hash of `value`, or None if it cannot be pickled, as a lambda cannot. Such work is never reused."""
    try:
        return joblib.hash(value)
    except (PicklingError, TypeError, AttributeError):
        return None


def class_shares(y: Array, classes: int) -> Array:
    return np.bincount(y, minlength=classes) / len(y)


def _known(request: Request, results: Results) -> bool:
    if request.keep:
        return (request.split.key, request.setting) in results.predictions
    tallies = results.tallies.get(request.split.key)
    return (
        tallies is not None and not np.isnan(tallies[slice(None) if request.setting is None else request.setting]).any()
    )
