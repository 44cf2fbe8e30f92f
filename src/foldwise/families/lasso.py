"""The lasso and the elastic net: each penalty starts from the solution for the larger ones."""

from collections.abc import Iterator
from functools import partial

from sklearn.base import BaseEstimator
from sklearn.linear_model import ElasticNet, Lasso

from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Shape, Solver
from foldwise.engine.sweep import CAPPED, EncodedSplit, Job, Record, Setting, group_settings
from foldwise.families._paths import only
from foldwise.solvers.lasso import Paths
from foldwise.solvers.least_squares import Centred
from foldwise.solvers.linear import Linear
from foldwise.workers import Workers

MOST_PASSES = 10_000


def _models(params: list[Setting], split: EncodedSplit, workers: Workers) -> Iterator[tuple[int, Linear, bool]]:
    """Each setting's position, its model, and whether that converged. The settings agree on `fit_intercept`."""
    problem = Centred(split.X_train, split.y_train, split.weights_train, params[0]["fit_intercept"], workers)
    paths = Paths(problem, workers)
    for group in group_settings(params, ["alpha"]):
        group.sort(key=lambda at: -params[at]["alpha"])
        first, alphas = params[group[0]], [params[at]["alpha"] for at in group]
        solved = paths.path(alphas, first.get("l1_ratio", 1.0), first["tol"], first["max_iter"])
        yield from ((at, *each) for at, each in zip(group, solved, strict=True))


def fit(estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Linear:
    [(_, model, _)] = _models([estimator.get_params()], split, workers)
    return model


def sweep(job: Job) -> Iterator[Record]:
    for records in job.workers.map(partial(_sweep_one_split, job), range(len(job.splits))):
        yield from records


def _sweep_one_split(job: Job, at: int) -> list[Record]:
    X_test = job.splits[at].X_test.astype(float, copy=False)
    return [
        Record(at, group[place], model.predict(X_test, job.workers), note=None if converged else CAPPED)
        for group in job.paths("alpha", "l1_ratio")
        for place, model, converged in _models([job.params[s] for s in group], job.splits[at], job.workers)
    ]


def _why_plain(params: Setting) -> str | None:
    if not params["alpha"] * params.get("l1_ratio", 1):
        return "only an L1 penalty above 0 has a fast sweep"
    return only(positive=[False], precompute=[False, True])(params)


def _alphas(shape: Shape) -> list[float]:
    """At 1 no standardised column is used. With few rows, the smallest would only fit the noise, and slowly."""
    least = 0.001 if shape.columns + shape.flags > shape.rows / 10 else 0.0001
    return [
        alpha for alpha in (0.3, 0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 0.003, 0.001, 0.0003, 0.0001) if alpha >= least
    ]


_family = partial(
    Family,
    solver=Solver(sweep=sweep, fit=fit, shared=("alpha", "l1_ratio"), why_plain=_why_plain),
    view=View(sparse=True, words=True),
    can=Abilities(probabilities=False, weights=True),
    task="regression",
)
FAMILIES = (
    _family(
        name="lasso",
        about="least squares with an L1 penalty, which drops columns",
        estimator=Lasso(max_iter=MOST_PASSES),
        grid=lambda shape: {"alpha": _alphas(shape)},
        cost=0.005,
    ),
    _family(
        name="elastic-net",
        about="least squares with both an L1 and an L2 penalty",
        estimator=ElasticNet(max_iter=MOST_PASSES),
        grid=lambda shape: {"alpha": [1.0, *_alphas(shape)], "l1_ratio": [0.9, 0.5, 0.1]},
        cost=0.012,
        default=False,
    ),
)
