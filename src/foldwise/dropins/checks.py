"""Whether an estimator and a call are of a kind that foldwise understands."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.multiclass import type_of_target

from foldwise.arrays import TaskKind
from foldwise.dropins.known import known, why_unknown
from foldwise.dropins.route import Declined
from foldwise.dropins.scoring import reads_predictions


def check_estimator(estimator: Any, varied: Collection[str]) -> None:
    """Decline an estimator that has no work to share, whatever values the `varied` parameters take."""
    if type(estimator) is not Pipeline:
        _check_last(estimator, alone=True)
        return
    try:
        estimator._validate_steps()
        name, last = estimator.steps[-1]
    except (TypeError, ValueError, IndexError) as error:
        raise Declined("the pipeline is not valid") from error
    if get_tags(estimator).input_tags.pairwise or has_callbacks(estimator):
        raise Declined("the pipeline takes pairwise input or has callbacks")
    params = estimator.get_params(deep=False)
    if not params["transform_input"]:  # harmless, though no longer the default
        del params["transform_input"]
    check_parameters(Pipeline, params, ("steps", "memory", "verbose"))
    if name not in varied:
        _check_last(last, alone=len(estimator.steps) == 1)


def _check_last(estimator: Any, *, alone: bool) -> None:
    facts = known(estimator)
    if facts is None or (alone and not facts.family and not facts.prefix):
        raise Declined(f"{type(estimator).__name__} has no fast sweep")


def check_parameters(owner: Any, params: Mapping[str, Any], understood: Collection[str]) -> None:
    if why := why_unknown(owner, params, understood):
        raise Declined(why)


def has_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, "_skl_callbacks", None))


def task_of(estimator: Any) -> TaskKind:
    return "regression" if is_regressor(estimator) else "classification"


def check_inputs(estimator: Any, y: Any, scorer: Any, fit_params: Mapping[str, Any] | None) -> None:
    """Decline all but one label for each row, scored from predictions alone."""
    if fit_params:
        raise Declined(f"fit parameters were given: {', '.join(fit_params)}")
    if switched := [name for name in ("enable_metadata_routing", "array_api_dispatch") if get_config()[name]]:
        raise Declined(f"{switched[0]} is on")
    if not reads_predictions(scorer):
        raise Declined("a scorer needs the fitted estimator")
    if not suits(y, task := task_of(estimator)):
        raise Declined(f"y is not one {'finite number' if task == 'regression' else 'class label'} for each row")


def suits(y: Any, task: TaskKind) -> bool:
    try:
        values = np.asarray(y)
        if values.ndim != 1 or not len(values):
            return False
        if task == "regression":
            return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())
        return type_of_target(y) in ("binary", "multiclass")
    except TypeError, ValueError:
        return False
