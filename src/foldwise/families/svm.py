"""Support vector machines: the estimators and their families."""

from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.svm import SVC, SVR

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape, Solver
from foldwise.families._estimator import (
    DecisionMixin,
    SolverClassifier,
    SolverEstimator,
    SolverRegressor,
    WeightsMixin,
    solve,
    weightings,
)
from foldwise.families._svm_sweep import (
    class_order,
    gamma_by_scale,
    gpu_solver,
    kernel_of,
    kernel_peaks,
    notes,
    path_for,
    sweep,
)
from foldwise.sklearn_private import Interval, StrOptions
from foldwise.solvers.spread import shifted
from foldwise.solvers.svm.kernels import origin_for, space_for
from foldwise.solvers.svm.machine import Machine
from foldwise.solvers.svm.training import train
from foldwise.solvers.svm.voting import support_of
from foldwise.workers import Workers


class _SVM(WeightsMixin, SolverEstimator):
    """What classifying and regressing have in common, which is all but a few parameters."""

    _takes_sparse = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "kernel": [StrOptions({"rbf", "poly", "linear"})],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "n_jobs": [Integral, None],
    }

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Machine:
        params, order = self.get_params(), class_order(y)
        X, y, weights = X[order], y[order], None if weights is None else weights[order]
        kernel = kernel_of(params, lambda: gamma_by_scale(X, weights), X.shape[1])
        if (origin := origin_for(X, kernel)) is not None:
            X = shifted(X, origin)
        path = path_for(params, kernel, [params["C"]], y, weights, np.arange(len(y)), getattr(self, "classes_", None))
        train(space_for(X, [kernel])(X), y, [path], workers, gpu_solver(params.get("device", "auto"), workers))
        self.converged_ = not any(notes(path, kernel_peaks(X)(kernel)))
        self.n_iter_ = path.taken[*path.pairs.T, 0]
        support = support_of([path])
        edges = np.searchsorted(support, path.starts)
        solution = path.weights[support, :, 0], path.intercepts[..., 0]
        return Machine(kernel, X[support], edges, *solution, path.least_margins, origin)


class SVMClassifier(DecisionMixin, _SVM, SolverClassifier):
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

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_SVM._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "margin"})],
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


class SVMRegressor(_SVM, SolverRegressor):
    """A kernel support vector machine that solves the same problem as scikit-learn's `SVR`.

    Parameters
    ----------
    C, epsilon, kernel, degree, gamma, coef0, tol
        As in `SVR`. The kernel is "rbf", "poly" or "linear". `epsilon` and `tol` are in the target's units.
    max_iter : int
        The most steps. -1 allows a million, and 4,000 more for each row.
    n_jobs : int or None
        Threads for fitting and predicting; -1 is every core.

    Examples
    --------
    >>> line = SVMRegressor(kernel="linear", C=10, epsilon=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> line.predict([[3]]).round(2).tolist()
    [7.0]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_SVM._parameter_constraints,
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        n_jobs: int | None = -1,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs


def _in_sklearn(estimator: _SVM) -> SVC | SVR:
    own = ("n_jobs", "device", "decision_function_shape")
    kind = SVR if isinstance(estimator, SVMRegressor) else SVC
    return kind(**{name: value for name, value in estimator.get_params().items() if name not in own})


def _gammas(shape: Shape, *multiples: float) -> list[float]:
    """Scaled columns have unit variance, so gamma goes by their count."""
    return [float(f"{multiple / shape.columns:.2g}") for multiple in multiples]


def _rbf_grid(shape: Shape) -> Grid:
    return {"C": [0.1, 1, 10, 100], "gamma": _gammas(shape, 0.03, 0.1, 0.3, 1, 3, 10), **weightings(shape)}


def _regression_grid(shape: Shape) -> Grid:
    return {"C": [0.1, 1, 3, 10], "gamma": _gammas(shape, 0.03, 0.1, 0.3, 1, 3)}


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
        can=Abilities(probabilities=False, weights=True, gpu=True, max_rows=5000),
        cost=0.05,
        version=3,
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
        can=Abilities(probabilities=False, weights=True, gpu=True, max_rows=5000),
        cost=0.06,
        version=3,
        default=False,
    ),
    Family(
        name="linear-svm",
        about="support vector machine, linear kernel",
        estimator=_with_margins(kernel="linear"),
        grid=lambda shape: {"C": [0.001, 0.01, 0.1, 1, 10], **weightings(shape)},
        solver=Solver(sweep=sweep, fit=solve, shared=("C", "class_weight"), sklearn_equivalent=_in_sklearn),
        view=View(sparse=True),
        can=Abilities(probabilities=False, weights=True, gpu=True, max_rows=5000),
        cost=0.04,
        version=3,
        default=False,
    ),
    Family(
        name="svm",
        about="support vector machine, RBF kernel",
        estimator=SVMRegressor(),
        grid=_regression_grid,
        solver=Solver(sweep=sweep, fit=solve, shared=("C", "gamma", "epsilon"), sklearn_equivalent=_in_sklearn),
        view=View(sparse=True),
        can=Abilities(probabilities=False, weights=True, max_rows=5000),
        cost=0.1,
        version=2,
        task="regression",
    ),
)
