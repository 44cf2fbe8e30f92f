"""The plain sweep: clone and fit once for each split and setting.

It serves any scikit-learn estimator, and is the oracle that every fast sweep is tested against.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.engine.sweep import CAPPED, EncodedSplit, Job, Record, Setting
from foldwise.sklearn_private import validate_parameter_constraints
from foldwise.workers import Workers


@dataclass(frozen=True)
class Fitted:
    """A fitted scikit-learn estimator, as a model."""

    estimator: BaseEstimator
    scores: bool = True

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        labels = np.searchsorted(self.estimator.classes_, np.ravel(self.estimator.predict(X)))
        return Prediction(labels, self._ask("predict_proba", X), self._ask("decision_function", X))

    def _ask(self, method: str, X: Matrix) -> Array | None:
        return getattr(self.estimator, method)(X) if self.scores and hasattr(self.estimator, method) else None


def configured(estimator: BaseEstimator, setting: Setting) -> BaseEstimator:
    return clone(estimator).set_params(**clone(dict(setting), safe=False))


def why_invalid(estimator: Any, params: Setting) -> str | None:
    """In scikit-learn's words, why the estimator's declared constraints rule these parameters out, if they do."""
    try:
        validate_parameter_constraints(
            getattr(estimator, "_parameter_constraints", {}), params, type(estimator).__name__
        )
    except ValueError as error:
        return str(error)
    return None


def plain_fit(estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Fitted:
    return Fitted(clone(estimator).fit(split.X_train, split.y[split.train]))


def plain_sweep(job: Job) -> Iterator[Record]:
    for (at, split), (position, setting) in product(enumerate(job.splits), enumerate(job.settings)):
        job.workers.check()
        try:
            estimator = configured(job.estimator, setting)
            model = Fitted(estimator.fit(split.X_train, split.y[split.train]), job.scores)
            yield Record(at, position, model.predict(split.X_test, job.workers), note=_note(estimator))
        except Exception as error:
            yield Record(at, position, failure=describe(error))


def _note(fitted: BaseEstimator) -> str | None:
    """Read off the estimator, since warnings cannot be caught thread by thread."""
    last = fitted[-1] if isinstance(fitted, Pipeline) else fitted
    return CAPPED if getattr(last, "fit_status_", 0) == 1 or not getattr(last, "converged_", True) else None


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}"
