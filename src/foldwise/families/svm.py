"""Support vector machines: one distance matrix serves every gamma, and each C starts from the last."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.svm import SVC

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.data.encoding.view import View
from foldwise.devices import choose_gpu
from foldwise.engine.family import Abilities, Family, Grid, Shape, Solver
from foldwise.engine.sweep import CAPPED, Job, Record
from foldwise.errors import InputError
from foldwise.families._estimator import DecisionMixin, SolverClassifier, class_weights, solve, weightings
from foldwise.sklearn_private import Interval, StrOptions
from foldwise.solvers.spread import squared_lengths
from foldwise.solvers.svm.kernels import LINEAR, Kernel, space_for
from foldwise.solvers.svm.machine import Machine
from foldwise.solvers.svm.training import Path, train
from foldwise.solvers.svm.voting import predict_paths, support_of
from foldwise.workers import Workers

if TYPE_CHECKING:
    from foldwise.solvers.svm.gpu import GpuSolver

BLURRED = "lost its margin to rounding"


class SVMClassifier(DecisionMixin, SolverClassifier):
    """A kernel support vector machine that solves the same problem as scikit-learn's `SVC`.

    Parameters
    ----------
    C, kernel, degree, gamma, coef0, tol, class_weight
        As in `SVC`. The kernel is "rbf", "poly" or "linear".
    decision_function_shape : "ovr" or "margin"
        For more than two classes: each class's votes, as in `SVC`, or its least margin over any other class.
    max_iter : int
        The most steps for one pair of classes. -1 allows a million, and 2,000 more for each row.
    n_jobs : int or None
        Threads for fitting and predicting; -1 is every core.
    device : str
        Where to fit: "cpu", "cuda" or "cuda:N". "auto" is the study's device, or else the CPU.

    Examples
    --------
    >>> SVMClassifier(C=10).fit([[0, 0], [1, 1], [4, 4], [5, 5]], list("aabb")).predict([[4, 5]]).tolist()
    ['b']
    """

    _takes_sparse = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "kernel": [StrOptions({"rbf", "poly", "linear"})],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "margin"})],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "n_jobs": [Integral, None],
        "device": [str],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        max_iter: int = -1,
        n_jobs: int | None = -1,
        device: str = "auto",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.device = device

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Machine:
        order = np.argsort(y, kind="stable")
        X, y = X[order], y[order]
        kernel = _kernel(self.get_params(), lambda: _variance(X), X.shape[1])
        costs = self.C * class_weights(self.class_weight, y, getattr(self, "classes_", None))
        path = Path.start(kernel, y, np.arange(len(y)), costs[np.newaxis], self.tol, self.max_iter)
        train(space_for(X, [kernel])(X), y, [path], workers, _gpu(self.device, workers))
        self.converged_ = not any(_notes(path, _longest(X)))
        self.n_iter_ = path.taken[np.triu_indices(len(costs), 1)][:, 0]
        support = support_of([path])
        edges = np.searchsorted(support, path.starts)
        solution = path.weights[support, :, 0], path.intercepts[..., 0]
        return Machine(kernel, X[support], edges, *solution, self.decision_function_shape == "margin")


def _gpu(wish: str, workers: Workers) -> "GpuSolver | None":
    """A GPU is used only when asked for, since its gain has not been measured."""
    if (device := choose_gpu(wish, workers.device)) is None:
        return None
    if not find_spec("triton"):
        raise InputError("An SVM on a GPU needs Triton. Add it with `pip install triton`.")
    from foldwise.solvers.svm.gpu import GpuSolver

    return GpuSolver(device, workers)


def _kernel(params: dict[str, Any], variance: Callable[[], float], columns: int) -> Kernel:
    if params["kernel"] == "linear":
        return LINEAR
    gamma = params["gamma"]
    if gamma == "scale":
        gamma = 1 / (columns * variance()) if variance() else 1.0
    elif gamma == "auto":
        gamma = 1 / columns
    if params["kernel"] == "rbf":
        return Kernel(float(gamma))
    return Kernel(float(gamma), int(params["degree"]), float(params["coef0"]))


def _variance(X: Matrix) -> float:
    return float(X.multiply(X).mean() - X.mean() ** 2 if sp.issparse(X) else X.var(dtype=np.float64))


def sweep(job: Job) -> Iterator[Record]:
    alike = defaultdict(list)
    for path in job.paths("C"):
        params = job.params[path[0]]
        alike[params["kernel"] == "rbf", params.get("device", "auto")].append(path)
    for splits in job.sharing_rows():
        for (_, device), paths in alike.items():
            yield from _sweep_one_matrix(job, splits, paths, _gpu(device, job.workers))


def _sweep_one_matrix(
    job: Job, splits: list[int], groups: list[list[int]], gpu: "GpuSolver | None"
) -> Iterator[Record]:
    """Splits that share their rows, and kernels that share their distances or their products."""
    X, y = job.splits[splits[0]].X, job.splits[splits[0]].y
    used = np.unique(np.concatenate([job.splits[at].train for at in splits]))
    used = used[np.argsort(y[used], kind="stable")]
    position = np.full(len(y), -1)
    position[used] = np.arange(len(used))
    groups = [sorted(group, key=lambda setting: job.params[setting]["C"]) for group in groups]

    paths = {at: _paths(job, at, groups, y[used], position) for at in splits}
    every_path = [path for at in splits for path in paths[at]]
    rows = X[used]
    space = space_for(rows, (path.kernel for path in every_path))
    points, longest = space(rows), _longest(rows)
    base = train(points, y[used], every_path, job.workers, gpu)

    def predict(at: int) -> list[list[Prediction]]:
        test = job.splits[at].test
        if gpu and (predictions := gpu.predict(points, paths[at], space(X[test]))):
            return predictions

        support = support_of(paths[at])
        voting = cache(lambda: points[support])

        def against_support(part: slice) -> Array:
            if base is not None and (known := position[test[part]]).min() >= 0:
                return np.asarray(base[known].take(support, axis=1))
            return space(X[test[part]]).against(voting())

        return predict_paths(paths[at], support, against_support, len(test), job.workers)

    for at, predictions in zip(splits, job.workers.map(predict, splits), strict=True):
        for group, path, along_path in zip(groups, paths[at], predictions, strict=True):
            # With unequal costs, libsvm's rounding picks an end of the range, where this solver takes its middle.
            loose = path.loose if np.ptp(path.costs[0]) else np.zeros(len(group), bool)
            for setting, prediction, note, unsettled in zip(
                group, along_path, _notes(path, longest), loose, strict=True
            ):
                yield Record(at, setting, prediction, note=note, unsettled=bool(unsettled))


def _longest(X: Matrix) -> float:
    return float(squared_lengths(X).max())


def _notes(path: Path, longest: float) -> list[str | None]:
    """A kernel held in float32 cannot resolve a margin that is a small difference of huge terms."""
    peak = 1.0 if path.kernel.degree is None else abs(path.kernel(np.array([longest], np.float32))[0])
    blurred = 2.0**-24 * peak * np.sqrt(np.einsum("rcs,rcs->s", path.weights, path.weights)) > 1
    return [CAPPED if capped else BLURRED if blur else None for capped, blur in zip(path.capped, blurred, strict=True)]


def _paths(job: Job, at: int, groups: list[list[int]], y: Array, position: Array) -> list[Path]:
    split = job.splits[at]
    rows, variance = np.sort(position[split.train]), cache(lambda: _variance(split.X_train))
    paths = []
    for group in groups:
        params = job.params[group[0]]
        weights = class_weights(params["class_weight"], split.y_train, split.classes)
        costs = np.outer([job.params[setting]["C"] for setting in group], weights)
        kernel = _kernel(params, variance, split.X.shape[1])
        path = Path.start(kernel, y, rows, costs, params["tol"], params["max_iter"])
        paths.append(replace(path, least_margins=params["decision_function_shape"] == "margin"))
    return paths


def _in_sklearn(estimator: SVMClassifier) -> SVC:
    own = ("n_jobs", "device", "decision_function_shape")
    return SVC(**{name: value for name, value in estimator.get_params().items() if name not in own})


def _gammas(shape: Shape, *multiples: float) -> list[float]:
    """Scaled columns have unit variance, so gamma goes by their count."""
    return [float(f"{multiple / shape.columns:.2g}") for multiple in multiples]


def _rbf_grid(shape: Shape) -> Grid:
    return {"C": [0.1, 1, 10, 100], "gamma": _gammas(shape, 0.03, 0.1, 0.3, 1, 3, 10), **weightings(shape)}


def _poly_grid(shape: Shape) -> Grid:
    return {"C": [0.1, 1, 10], "degree": [2, 3, 4], "gamma": _gammas(shape, 0.3, 1), **weightings(shape)}


# A study calibrates and ranks by decision values, for which votes are too coarse.
_with_margins = partial(SVMClassifier, decision_function_shape="margin")
FAMILIES = (
    Family(
        name="svm",
        about="support vector machine, RBF kernel",
        estimator=_with_margins(),
        grid=_rbf_grid,
        solver=Solver(sweep=sweep, fit=solve, shared=("C", "gamma", "class_weight"), sklearn_equivalent=_in_sklearn),
        view=View(sparse=True),
        can=Abilities(probabilities=False, gpu=True, max_rows=5000),
        cost=0.05,
    ),
    Family(
        name="poly-svm",
        about="support vector machine, polynomial kernel",
        estimator=_with_margins(kernel="poly", coef0=1.0),
        grid=_poly_grid,
        solver=Solver(
            sweep=sweep,
            fit=solve,
            shared=("C", "gamma", "class_weight", "degree", "coef0"),
            sklearn_equivalent=_in_sklearn,
        ),
        view=View(sparse=True),
        can=Abilities(probabilities=False, gpu=True, max_rows=5000),
        cost=0.06,
        default=False,
    ),
    Family(
        name="linear-svm",
        about="support vector machine, linear kernel",
        estimator=_with_margins(kernel="linear"),
        grid=lambda shape: {"C": [0.001, 0.01, 0.1, 1, 10], **weightings(shape)},
        solver=Solver(sweep=sweep, fit=solve, shared=("C", "class_weight"), sklearn_equivalent=_in_sklearn),
        view=View(sparse=True),
        can=Abilities(probabilities=False, gpu=True, max_rows=5000),
        cost=0.04,
        default=False,
    ),
)
