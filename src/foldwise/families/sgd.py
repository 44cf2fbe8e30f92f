"""A linear SVM by averaged stochastic gradient descent."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar

from sklearn.linear_model import SGDClassifier
from sklearn.utils import check_random_state

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Solver
from foldwise.engine.sweep import Job, Record, Setting
from foldwise.families._estimator import DecisionMixin, SolverClassifier, class_weights, solve, weightings
from foldwise.sklearn_private import Interval, StrOptions
from foldwise.solvers.linear import Linear
from foldwise.solvers.sgd import sgd_path, visiting_orders
from foldwise.workers import Workers


class AveragedSGD(DecisionMixin, SolverClassifier):
    """scikit-learn's `SGDClassifier(average=True, tol=None)`, which gives the same model for the same seed."""

    _takes_sparse = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "alpha": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "shuffle": ["boolean"],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        alpha: float = 1e-4,
        max_iter: int = 10,
        shuffle: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.class_weight = class_weight
        self.random_state = random_state

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Linear:
        return _models([self.get_params()], X, y, getattr(self, "classes_", None), workers)[0]


def _models(params: list[Setting], X: Matrix, y: Array, classes: Array | None, workers: Workers) -> list[Linear]:
    first = params[0]
    orders = visiting_orders(
        y, first["max_iter"], check_random_state(first["random_state"]) if first["shuffle"] else None
    )
    weights = class_weights(first["class_weight"], y, classes)[y]
    return sgd_path(X, y, weights, [each["alpha"] for each in params], orders, workers)


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        X, X_test = split.X_train, split.X_test
        for group in job.paths("alpha"):
            models = _models([job.params[setting] for setting in group], X, split.y_train, split.classes, job.workers)
            yield from (
                Record(at, s, model.predict(X_test, job.workers)) for s, model in zip(group, models, strict=True)
            )


FAMILIES = (
    Family(
        name="sgd",
        about="linear SVM by stochastic gradient descent",
        estimator=AveragedSGD(),
        grid=lambda shape: {"alpha": [1.0, 0.1, 0.01, 0.001], **weightings(shape)},
        solver=Solver(
            sweep=sweep,
            fit=solve,
            shared=("alpha",),
            sklearn_equivalent=lambda estimator: SGDClassifier(average=True, tol=None, **estimator.get_params()),
        ),
        view=View(sparse=True, words=True),
        can=Abilities(probabilities=False),
        cost=0.006,
        default=False,
    ),
)
