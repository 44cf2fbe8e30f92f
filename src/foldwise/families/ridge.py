"""Ridge: one Gram matrix for each fold serves every penalty and split, and leave-one-out has a closed form."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge, RidgeClassifier

from foldwise.arrays import Prediction, Rows
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Solver
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting
from foldwise.families._estimator import weightings
from foldwise.families._paths import only
from foldwise.families._weights import by_row
from foldwise.solvers.least_squares import Centred, Products, ridge_leave_one_out, ridge_path, targets_of
from foldwise.solvers.linear import Linear, predict_together
from foldwise.workers import Workers

SMALL = 1_000_000  # cells; with fewer, threads would spend longer waiting for the interpreter than they save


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
        for splits in job.sharing_rows():
            if not job.params[group[0]].get("class_weight") and _has_closed_form([job.splits[at] for at in splits]):
                yield from _closed_form(job, splits, group)
            else:
                yield from _split_by_split(job, splits, group)


def _split_by_split(job: Job, positions: list[int], group: list[int]) -> Iterator[Record]:
    params: list[Setting] = [job.params[setting] for setting in group]
    splits, workers = [job.splits[at] for at in positions], job.workers
    products = {}
    if not params[0].get("class_weight") and (parts := _parts(splits)):
        workers = workers if splits[0].X.size > SMALL else Workers()
        products = _products(splits[0], parts, params[0]["fit_intercept"], workers)

    def predict(number: int) -> list[Prediction]:
        split = splits[number]
        if products:
            pooled = Products.pooled([part for pattern, part in products.items() if pattern >> number & 1])
            models = pooled.ridge_path([each["alpha"] for each in params], regression=split.is_regression)
        else:
            models = _models(params, split, workers)
        return predict_together(models, split.X_test.astype(float, copy=False))

    for at, predictions in zip(positions, workers.map(predict, range(len(splits))), strict=True):
        yield from (Record(at, *pair) for pair in zip(group, predictions, strict=True))


def _parts(splits: list[EncodedSplit]) -> dict[int, Rows]:
    """The rows that always train together, such as folds. There are none unless the splits gain by sharing them.

    Each part stands under its pattern, which has a bit for each split that trains on it.
    """
    first, count = splits[0], len(splits)
    long = all(len(split.train) >= count * first.X.shape[1] for split in splits)
    if sp.issparse(first.X) or not long or not 2 < count < 63:
        return {}
    if not first.is_regression and not all(np.array_equal(split.classes, first.classes) for split in splits):
        return {}
    patterns = np.zeros(len(first.y), np.int64)
    for bit, split in enumerate(splits):
        times = np.bincount(split.train, minlength=len(patterns))
        if times.max() > 1:
            return {}
        patterns |= times << bit
    kinds = np.unique_counts(patterns[patterns > 0]).values.tolist()  # plain `unique` hashes, which is slower
    return {kind: np.flatnonzero(patterns == kind) for kind in kinds} if len(kinds) <= count else {}


def _products(split: EncodedSplit, parts: dict[int, Rows], intercept: bool, workers: Workers) -> dict[int, Products]:
    part_rows = list(parts.values())
    y = split.y[np.concatenate(part_rows)]
    targets = targets_of(y if split.is_regression else np.searchsorted(split.classes, y))
    by_part = np.split(targets, np.cumsum([len(rows) for rows in part_rows])[:-1])

    def products(at: int) -> Products:
        rows = part_rows[at]
        weights = None if split.weights is None else split.weights[rows]
        return Products.of(Centred(split.X.take(rows, axis=0), by_part[at], weights, intercept, workers), workers)

    return dict(zip(parts, workers.map(products, range(len(parts))), strict=True))


def _has_closed_form(splits: list[EncodedSplit]) -> bool:
    whole = splits[0]
    if len(splits) <= 2 or whole.weights is not None or sp.issparse(whole.X):
        return False
    if not all(split.leaves_one_out for split in splits):
        return False
    return whole.is_regression or bool(np.bincount(whole.y).min() > 1)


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
