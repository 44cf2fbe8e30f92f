"""The model that any other must beat: it knows only how common each class is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.dummy import DummyClassifier

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.data.encoding.view import View
from foldwise.engine.family import Family, Solver
from foldwise.engine.sweep import Job, Record
from foldwise.families._paths import only
from foldwise.stored import stored
from foldwise.workers import Workers


@stored("prior")
@dataclass(frozen=True)
class Prior:
    shares: Array

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return Prediction.from_probabilities(np.tile(self.shares, (X.shape[0], 1)))


def _prior(y: Array) -> Prior:
    return Prior(np.bincount(y) / len(y))


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        prediction = _prior(split.y_train).predict(split.test, job.workers)
        yield from (Record(at, setting, prediction) for setting in range(len(job.settings)))


FAMILIES = (
    Family(
        name="baseline",
        about="the majority class",
        estimator=DummyClassifier(),
        solver=Solver(
            sweep=sweep, fit=lambda estimator, split, workers: _prior(split.y_train), why_plain=only(strategy=["prior"])
        ),
        view=View(sparse=True),
        cost=0.001,
        baseline=True,
    ),
)
