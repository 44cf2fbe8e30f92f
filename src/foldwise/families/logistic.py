"""Logistic regression: each C starts from the solutions for the smaller ones."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar

from sklearn.linear_model import LogisticRegression

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Solver
from foldwise.engine.sweep import CAPPED, Job, Record, Setting
from foldwise.families._estimator import (
    DecisionMixin,
    ProbabilityMixin,
    SolverClassifier,
    WeightsMixin,
    solve,
)
from foldwise.families._weights import by_row
from foldwise.sklearn_private import Interval, StrOptions
from foldwise.solvers.linear import Linear
from foldwise.solvers.logistic.newton import Path
from foldwise.workers import Workers


class LogisticClassifier(WeightsMixin, ProbabilityMixin, DecisionMixin, SolverClassifier):
    """Multinomial logistic regression with an L2 penalty, solved to convergence on columns of any scale.

    Parameters
    ----------
    C : float
        The inverse of the penalty, which scikit-learn calls `alpha`.
    fit_intercept, class_weight
        As in scikit-learn's `LogisticRegression`.
    tol : float
        Stop once a Newton step expects to gain less than this share of the objective.
    max_iter : int
        The most Newton steps.

    Examples
    --------
    >>> LogisticClassifier().fit([[0], [1], [4], [5]], list("aabb")).predict([[6]]).tolist()
    ['b']
    """

    _takes_sparse = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "fit_intercept": ["boolean"],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "tol": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        max_iter: int = 100,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Linear:
        [(model, steps)] = _path([self.get_params()], X, y, getattr(self, "classes_", None), weights, workers)
        self.converged_, self.n_iter_ = steps <= self.max_iter, min(steps, self.max_iter)
        self.coef_, self.intercept_ = model.weights.T, model.intercepts
        return model


def _path(
    params: list[Setting], X: Matrix, y: Array, classes: Array | None, weights: Array | None, workers: Workers
) -> Iterator[tuple[Linear, int]]:
    first, costs = params[0], [each["C"] for each in params]
    path = Path(X, y, by_row(first["class_weight"], y, classes, weights), first["fit_intercept"], workers)
    return path.models(costs, first["tol"], first["max_iter"])


def sweep(job: Job) -> Iterator[Record]:
    def one_split(at: int) -> list[Record]:
        split, records = job.splits[at], []
        X_test, weights = split.X_test.astype(float, copy=False), split.weights_train
        for group in job.paths("C"):
            group.sort(key=lambda setting: job.params[setting]["C"])
            params: list[Setting] = [job.params[setting] for setting in group]
            models = _path(params, split.X_train, split.y_train, split.classes, weights, job.workers)
            for setting, (model, steps) in zip(group, models, strict=True):
                prediction = model.predict(X_test, job.workers)
                records.append(
                    Record(at, setting, prediction, note=CAPPED if steps > job.params[setting]["max_iter"] else None)
                )
        return records

    for records in job.workers.map(one_split, range(len(job.splits))):
        yield from records


def _in_scikit_learn(estimator: LogisticClassifier) -> LogisticRegression:
    params = estimator.get_params() | {"max_iter": 10_000}
    if hasattr(LogisticRegression(), "alpha"):  # from scikit-learn 1.10
        params["alpha"] = 1 / params.pop("C")
    return LogisticRegression(**params)


FAMILIES = (
    Family(
        name="logistic",
        about="logistic regression with an L2 penalty",
        estimator=LogisticClassifier(),
        grid=lambda shape: {"C": [0.001, 0.01, 0.1, 1, 10, 100, 1000]},
        solver=Solver(
            sweep=sweep,
            fit=solve,
            shared=("C",),
            sklearn_equivalent=_in_scikit_learn,
        ),
        view=View(sparse=True, words=True),
        can=Abilities(weights=True),
        cost=0.01,
    ),
)
