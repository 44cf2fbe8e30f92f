"""Ridge: one Gram matrix serves every penalty, and leave-one-out has a closed form."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge, RidgeClassifier

from foldwise.arrays import Prediction
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Solver
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting
from foldwise.families._estimator import weightings
from foldwise.families._paths import only
from foldwise.families._weights import by_row
from foldwise.solvers.least_squares import Centred, ridge_leave_one_out, ridge_path
from foldwise.solvers.linear import Linear
from foldwise.workers import Workers


def _models(params: list[Setting], split: EncodedSplit, workers: Workers) -> list[Linear]:
    weights = split.weights_train
    if class_weight := params[0].get("class_weight"):
        weights = by_row(class_weight, split.y_train, split.classes, weights)
    problem = Centred(split.X_train, split.y_train, weights, params[0]["fit_intercept"], workers)
    return ridge_path(problem, [each["alpha"] for each in params], workers)


def fit(estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Linear:
    return _models([estimator.get_params()], split, workers)[0]


def sweep(job: Job) -> Iterator[Record]:
    for group in job.paths("alpha"):
        params: list[Setting] = [job.params[setting] for setting in group]
        for splits in job.sharing_rows():
            if not params[0].get("class_weight") and _has_closed_form([job.splits[at] for at in splits]):
                yield from _closed_form(job, splits, group)
            else:
                each = job.workers.map(partial(_predict, job, params), splits)
                for at, predictions in zip(splits, each, strict=True):
                    yield from (Record(at, *pair) for pair in zip(group, predictions, strict=True))


def _predict(job: Job, params: list[Setting], at: int) -> list[Prediction]:
    X_test = job.splits[at].X_test.astype(float, copy=False)
    return [model.predict(X_test, job.workers) for model in _models(params, job.splits[at], job.workers)]


def _has_closed_form(splits: list[EncodedSplit]) -> bool:
    whole = splits[0]
    if len(splits) <= 2 or whole.weights is not None or sp.issparse(whole.X):
        return False
    return all(split.leaves_one_out for split in splits) and (whole.is_regression or np.bincount(whole.y).min() > 1)


def _closed_form(job: Job, splits: list[int], group: list[int]) -> Iterator[Record]:
    whole, alphas = job.splits[splits[0]], [job.params[setting]["alpha"] for setting in group]
    decisions = ridge_leave_one_out(whole.X, whole.y, alphas, job.params[group[0]]["fit_intercept"])
    for setting, values in zip(group, decisions, strict=True):
        prediction = Prediction(values[:, 0]) if whole.is_regression else Prediction.from_decisions(values)
        yield from (Record(at, setting, prediction[job.splits[at].test]) for at in splits)


def _why_plain(params: Setting) -> str | None:
    if np.ndim(params["alpha"]) or params["alpha"] == 0:
        return "only a single alpha above 0 has a fast sweep"
    return only(solver=["auto", "cholesky"], positive=[False])(params)


_SOLVER = Solver(sweep=sweep, fit=fit, shared=("alpha",), why_plain=_why_plain)
FAMILIES = (
    Family(
        name="ridge",
        about="least squares on the labels, with an L2 penalty",
        estimator=RidgeClassifier(),
        grid=lambda shape: {"alpha": [1e4, 1e3, 100.0, 10.0, 1.0, 0.1, 0.01], **weightings(shape)},
        solver=_SOLVER,
        can=Abilities(probabilities=False, weights=True),
        cost=0.003,
        default=False,
    ),
    Family(
        name="ridge",
        about="least squares with an L2 penalty",
        estimator=Ridge(),
        grid=lambda shape: {"alpha": [1e5, 1e4, 3e3, 1e3, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01]},
        solver=_SOLVER,
        view=View(sparse=True, words=True),
        can=Abilities(probabilities=False, weights=True),
        cost=0.003,
        task="regression",
    ),
)
