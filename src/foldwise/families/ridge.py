"""Ridge classification: one Gram matrix serves every penalty, and leave-one-out has a closed form."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import RidgeClassifier

from foldwise.arrays import Array, Prediction
from foldwise.engine.family import Abilities, Family, Solver
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting
from foldwise.families._estimator import class_weights, weightings
from foldwise.families._paths import only
from foldwise.solvers.linear import Linear, ridge_leave_one_out, ridge_path


def _models(params: list[Setting], X: Array, y: Array, classes: Array | None = None) -> list[Linear]:
    weights = class_weights(params[0]["class_weight"], y, classes)[y]
    return ridge_path(X, y, weights, [each["alpha"] for each in params], params[0]["fit_intercept"])


def sweep(job: Job) -> Iterator[Record]:
    for group in job.paths("alpha"):
        params: list[Setting] = [job.params[setting] for setting in group]
        for splits in job.sharing_rows():
            if params[0]["class_weight"] is None and _leave_one_out([job.splits[at] for at in splits]):
                yield from _closed_form(job, splits, group)
            else:
                each = job.workers.map(lambda at, params=params: _predict(job, at, params), splits)  # type: ignore[misc]
                for at, predictions in zip(splits, each, strict=True):
                    yield from (Record(at, *pair) for pair in zip(group, predictions, strict=True))


def _predict(job: Job, at: int, params: list[Setting]) -> list[Prediction]:
    split = job.splits[at]
    X_test, models = split.X_test, _models(params, split.X_train, split.y_train, split.classes)
    return [model.predict(X_test, job.workers) for model in models]


def _leave_one_out(splits: list[EncodedSplit]) -> bool:
    return len(splits) > 2 and all(split.leaves_one_out for split in splits) and np.bincount(splits[0].y).min() > 1


def _closed_form(job: Job, splits: list[int], group: list[int]) -> Iterator[Record]:
    whole, alphas = job.splits[splits[0]], [job.params[setting]["alpha"] for setting in group]
    decisions = ridge_leave_one_out(whole.X, whole.y, alphas, job.params[group[0]]["fit_intercept"])
    for setting, prediction in zip(group, map(Prediction.from_decisions, decisions), strict=True):
        yield from (Record(at, setting, prediction[job.splits[at].test]) for at in splits)


def _why_plain(params: Setting) -> str | None:
    if np.ndim(params["alpha"]) or params["alpha"] == 0:
        return "only a single alpha above 0 has a fast sweep"
    return only(solver=["auto", "cholesky"], positive=[False])(params)


FAMILIES = (
    Family(
        name="ridge",
        about="least squares on the labels, with an L2 penalty",
        estimator=RidgeClassifier(),
        grid=lambda shape: {"alpha": [1e4, 1e3, 100.0, 10.0, 1.0, 0.1, 0.01], **weightings(shape)},
        solver=Solver(
            sweep=sweep,
            fit=lambda estimator, split, workers: _models(
                [estimator.get_params()], split.X_train, split.y_train, split.classes
            )[0],
            shared=("alpha",),
            why_plain=_why_plain,
        ),
        can=Abilities(probabilities=False),
        cost=0.003,
        default=False,
    ),
)
