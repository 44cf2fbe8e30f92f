"""The plain sweep: clone and fit once for each split and setting.

It serves any scikit-learn estimator, and is the oracle that every fast sweep is tested against.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from foldwise.engine.model import Fitted as Fitted
from foldwise.engine.sweep import CAPPED, EncodedSplit, Job, Record, Setting
from foldwise.failure import describe
from foldwise.sklearn_private import validate_parameter_constraints
from foldwise.workers import Workers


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


def owner(estimator: BaseEstimator, name: str) -> tuple[Any, str]:
    """The estimator that a name such as "svc__C" leads to, and the parameter's name there."""
    path, _, leaf = name.rpartition("__")
    return (estimator.get_params().get(path) if path else estimator), leaf


def why_refused(estimator: BaseEstimator, name: str, value: Any) -> str | None:
    """The same for one value, of the estimator or of one within it."""
    holder, leaf = owner(estimator, name)
    return why_invalid(holder, {leaf: value})


def plain_fit(estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Fitted:
    return Fitted(_fit(clone(estimator), split))


def weights_keyword(estimator: BaseEstimator) -> str | None:
    """The argument by which `fit` takes row weights, if it does. A pipeline passes them to its last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := weights_keyword(last)) and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _fit(estimator: BaseEstimator, split: EncodedSplit) -> BaseEstimator:
    weights = {} if split.weights is None else {weights_keyword(estimator) or "sample_weight": split.weights_train}
    return estimator.fit(split.X_train, split.y[split.train], **weights)


def plain_sweep(job: Job) -> Iterator[Record]:
    for (at, split), (position, setting) in product(enumerate(job.splits), enumerate(job.settings)):
        job.workers.check()
        try:
            estimator = configured(job.estimator, setting)
            model = Fitted(_fit(estimator, split), job.scores)
            yield Record(at, position, model.predict(split.X_test, job.workers), note=_note(estimator))
        except Exception as error:
            yield Record(at, position, failure=describe(error))


def _note(fitted: BaseEstimator) -> str | None:
    """Read off the estimator, since warnings cannot be caught thread by thread."""
    last = fitted[-1] if isinstance(fitted, Pipeline) else fitted
    return CAPPED if getattr(last, "fit_status_", 0) == 1 or not getattr(last, "converged_", True) else None
