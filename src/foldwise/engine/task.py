"""Perform one task. Each record is reduced to its cells at once, so memory need not grow with the grid."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.data.dataset import Dataset
from foldwise.engine import dispatch
from foldwise.engine.labels import in_familys_terms, with_familys_target
from foldwise.engine.plan import Task
from foldwise.engine.sweep import Job, Record
from foldwise.engine.table import Done, Filled
from foldwise.engine.views import Views
from foldwise.failure import Failure
from foldwise.problem.target import Target, Truth
from foldwise.stats.scale import NoLogScale
from foldwise.workers import Workers


def perform(task: Task, target: Target, views: Views, workers: Workers) -> list[Filled]:
    """A plain function of its arguments, so that it can be sent to another machine."""
    data, family = views.data, task.candidate.family
    asked = [task.candidate.settings[at] for at in task.settings]
    try:
        encoded = (views.encode(family.view, fit) for fit in task.fits)
        splits, scales = zip(*(with_familys_target(each, family, asked[0], data) for each in encoded), strict=True)
    except NoLogScale as error:
        return all_failed(task, Failure(str(error)))
    estimator, settings = in_familys_terms(family, asked, data)
    scores = bool(task.keep) or target.metric.name != "accuracy"
    priors = [target.prior(Truth.of(data, fit[0].train)) for fit in task.fits]
    filled: list[Filled] = []
    for record in dispatch.sweep(family, Job(estimator, splits, settings, scores, workers)):
        if record.prediction is not None and (scale := scales[record.split]):
            record = replace(record, prediction=Prediction(scale.restore(record.prediction.labels)))
        try:
            filled += list(_reduce(task, record, target, data, priors[record.split]))
        except ValueError as error:
            filled += _failed(task, record, Failure.of(error))
    workers.check()  # a cancelled solver returns early, and its answers must not be stored
    return filled


def all_failed(task: Task, failure: Failure) -> list[Filled]:
    return [(split.key, setting, failure) for fit in task.fits for split in fit for setting in task.settings]


def _failed(task: Task, record: Record, failure: Failure) -> list[Filled]:
    return [(split.key, task.settings[record.setting], failure) for split in task.fits[record.split]]


def _reduce(task: Task, record: Record, target: Target, data: Dataset, prior: Array) -> Iterator[Filled]:
    """A record's rows are those of its fit's splits in turn."""
    if record.prediction is None:
        yield from _failed(task, record, Failure(record.failure or "the sweep gave no prediction"))
        return
    fit, setting = task.fits[record.split], task.settings[record.setting]
    whole = target.complete(record.prediction, prior)
    measures = None if record.measures is None else dict(record.measures)
    edges = np.cumsum([0, *(len(split.test) for split in fit)])
    for split, (start, stop) in zip(fit, pairwise(edges), strict=True):
        part = whole[start:stop]
        tallies = np.array(target.tallies(Truth.of(data, split.test), part, prior))
        kept = target.compact(part) if (split.key, setting) in task.keep else None
        yield split.key, setting, Done(tallies, kept, record.note, measures)
