"""Sweeps for families whose sharing is all in fitting: one call gives the models for many settings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from foldwise.arrays import Matrix, Prediction
from foldwise.engine.plain import plain_fit
from foldwise.engine.sweep import EncodedSplit, Fit, Job, Model, Record, Setting
from foldwise.solvers.moments import Moments
from foldwise.workers import Workers


def _one_by_one(models: Sequence[Model], X: Matrix, workers: Workers) -> list[Prediction]:
    X = X.astype(float, copy=False)
    return [model.predict(X, workers) for model in models]


def _moments(split: EncodedSplit, workers: Workers) -> Moments:
    return Moments(split.X_train, split.y_train, split.weights_train, workers)


@dataclass(frozen=True)
class Along:
    """A solver that makes, from the class moments, a model for each of several values of one parameter."""

    parameter: str
    solver: Callable[[Moments, list[Any]], Sequence[Model]]
    predict: Callable[[Any, Matrix, Workers], Sequence[Prediction]] = _one_by_one

    def sweep(self, job: Job) -> Iterator[Record]:
        values = [params[self.parameter] for params in job.params]
        for at, split in enumerate(job.splits):
            models = self.solver(_moments(split, job.workers), values)
            yield from (Record(at, *pair) for pair in enumerate(self.predict(models, split.X_test, job.workers)))

    def fit(self, estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Model:
        return self.solver(_moments(split, workers), [getattr(estimator, self.parameter)])[0]


def frozen_by(freeze: Callable[[Any], Model]) -> Fit:
    """The `fit` of a family that scikit-learn fits, and `freeze` then turns into plain arrays."""
    return lambda estimator, split, workers: freeze(plain_fit(estimator, split, workers).estimator)


def only(**allowed: Sequence[Any]) -> Callable[[Setting], str | None]:
    """The `why_plain` of a family whose solver handles just these values of some parameters."""

    def why_plain(params: Setting) -> str | None:
        for name, values in allowed.items():
            if not any(type(params[name]) is type(value) and params[name] == value for value in values):
                return f"{name}={params[name]!r} has no fast sweep"
        return None

    return why_plain
