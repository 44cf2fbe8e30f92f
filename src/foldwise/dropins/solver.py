"""The drop-ins' shared work, as the solver of a user's own estimator in a study."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from foldwise.arrays import Prediction, Rows, TaskKind
from foldwise.dropins.checks import check_estimator, suits, task_of
from foldwise.dropins.known import known
from foldwise.dropins.request import Cell, Labels, Request
from foldwise.dropins.route import Declined
from foldwise.dropins.sharing import share
from foldwise.engine.dispatch import isolating
from foldwise.engine.family import Solver
from foldwise.engine.plain import Fitted, plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job, Record
from foldwise.families import built_in
from foldwise.workers import Workers


def solver_for(estimator: Any) -> Solver:
    """A solver that shares what the drop-ins share for this estimator, or the plain one if that is nothing.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> solver_for(KNeighborsClassifier()).shared
    ('n_neighbors', 'weights')
    """
    try:
        check_estimator(estimator, varied=())
    except Declined:
        return Solver()
    if type(estimator) is not Pipeline:
        return _bare_solver(estimator)
    name, last = estimator.steps[-1]
    bare = _bare_solver(last)
    # Whatever the last step's settings, they share the fitting of the earlier steps.
    shared = last.get_params() if len(estimator.steps) > 1 else bare.shared
    return Solver(sweep, shared=tuple(f"{name}__{parameter}" for parameter in shared), batch=bare.batch)


def _bare_solver(estimator: Any) -> Solver:
    facts = known(estimator)
    assert facts is not None
    if facts.family:
        solver = built_in(facts.task)[facts.family].solver
        return Solver(sweep, shared=solver.shared, batch=solver.batch)
    return Solver(sweep, shared=(facts.prefix.parameter,) if facts.prefix else ())


def sweep(job: Job) -> Iterator[Record]:
    """What the plain sweep would give, on rows and labels of any kind that the estimator takes."""
    left = {(at, position) for at in range(len(job.splits)) for position in range(len(job.settings))}
    for splits in _alike(job):
        for record in _shared_records(job, splits):
            left.remove((record.split, record.setting))
            yield record

    def plainly(key: tuple[int, int]) -> list[Record]:
        return list(isolating(plain_sweep, job, [key[0]], [key[1]]))

    for records in job.workers.map(plainly, sorted(left)):
        yield from records


def _alike(job: Job) -> list[list[int]]:
    """The splits' positions, in groups that hold the same rows and labels, and train on the same classes.

    Weighted splits are left out, as each estimator has its own way with weights.
    """
    groups, task = defaultdict(list), task_of(job.estimator)
    for at, split in enumerate(job.splits):
        if split.weights is None and suits(split.y[split.train], task):
            groups[id(split.X), id(split.y), () if task == "regression" else tuple(split.classes)].append(at)
    return list(groups.values())


def _labels(splits: Sequence[EncodedSplit], task: TaskKind) -> Labels:
    """Those of the rows that train. Held-out labels are never read."""
    y, trained = splits[0].y, np.concatenate([split.train for split in splits])
    seen = Labels.of(y[trained], task)
    numbers = np.zeros(len(y), seen.numbers.dtype)
    numbers[trained] = seen.numbers
    return Labels(y, seen.classes, numbers)


def _shared_records(job: Job, positions: Sequence[int]) -> Iterator[Record]:
    splits = [job.splits[at] for at in positions]
    labels = _labels(splits, task_of(job.estimator))
    request = Request(job.estimator, splits[0].X, labels, _Predictions(job.scores), _Threads(job.workers))
    cells, _ = share(request, job.settings, [(split.train, split.test) for split in splits])
    for (setting, number), cell in cells.items():
        if isinstance(cell, Cell):
            yield Record(positions[number], setting, cell.readings[0])


@dataclass(frozen=True)
class _Predictions:
    """The `Reader` that gives what the plain sweep records."""

    scores: bool

    @property
    def labels_suffice(self) -> bool:
        return not self.scores

    def of_model(self, model: Any, X: Any, y: Any) -> Prediction:
        return Fitted(model, self.scores).predict(X, Workers())

    def of_prediction(self, estimator: Any, prediction: Prediction, labels: Labels, rows: Rows) -> Prediction:
        if not self.scores:
            return Prediction(prediction.labels)
        probabilities = prediction.probabilities if hasattr(estimator, "predict_proba") else None
        decisions = prediction.decisions if hasattr(estimator, "decision_function") else None
        return Prediction(prediction.labels, probabilities, decisions)


@dataclass(frozen=True)
class _Threads:
    """The `Runner` that keeps to a study's workers."""

    workers: Workers

    @property
    def jobs(self) -> int:
        return self.workers.jobs

    def run[Result](self, fits: Iterable[Callable[[], Result]], *, light: bool = False) -> list[Result]:
        return self.workers.map(lambda fit: fit(), fits)

    def solve[Result](self, function: Callable[[Workers], Result], estimators: Sequence[Any]) -> Result:
        return function(self.workers)
