"""The model that any other must beat: it knows only how common each class is, or the target's mean."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor

from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Solver
from foldwise.engine.sweep import EncodedSplit, Job, Record
from foldwise.families._paths import only
from foldwise.solvers.baseline import Mean, Prior
from foldwise.workers import Workers


def fit(estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Prior | Mean:
    if split.is_regression:
        return Mean(float(np.average(split.y_train, weights=split.weights_train)))
    totals = np.bincount(split.y_train, split.weights_train)
    return Prior(totals / totals.sum())


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        # The model only counts the rows, so their numbers can stand in for a copy of them.
        prediction = fit(job.estimator, split, job.workers).predict(split.test, job.workers)
        yield from (Record(at, setting, prediction) for setting in range(len(job.settings)))


FAMILIES = (
    Family(
        name="baseline",
        about="the majority class",
        estimator=DummyClassifier(),
        solver=Solver(sweep=sweep, fit=fit, why_plain=only(strategy=["prior"])),
        view=View("none"),
        can=Abilities(weights=True),
        cost=0.001,
        baseline=True,
    ),
    Family(
        name="baseline",
        about="the mean",
        estimator=DummyRegressor(),
        solver=Solver(sweep=sweep, fit=fit, why_plain=only(strategy=["mean"])),
        view=View("none"),
        can=Abilities(probabilities=False, weights=True),
        cost=0.001,
        baseline=True,
        task="regression",
    ),
)
