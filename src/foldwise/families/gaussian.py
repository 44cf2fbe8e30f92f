"""Discriminant analysis and Gaussian naive Bayes: one set of class moments serves every setting."""

from numbers import Real
from typing import Any, ClassVar

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from foldwise.arrays import Array, Matrix
from foldwise.engine.family import Abilities, Family, Shape, Solver
from foldwise.engine.sweep import Setting
from foldwise.families._estimator import ProbabilityMixin, SolverClassifier, WeightsMixin
from foldwise.families._paths import Along, only
from foldwise.sklearn_private import Interval
from foldwise.solvers.gaussian import Gaussians, predict_together
from foldwise.solvers.moments import Moments, lda_path, naive_bayes_path, qda_path
from foldwise.workers import Workers

MOST_COVARIANCES = 7_000_000  # numbers in all the classes' matrices

_LDA = Along("shrinkage", lda_path)
_QDA = Along("shrinkage", qda_path, predict_together)
_BAYES = Along("var_smoothing", naive_bayes_path, predict_together)


class ShrunkQDA(WeightsMixin, ProbabilityMixin, SolverClassifier):
    """Quadratic discriminant analysis, with each class's covariance shrunk towards its mean variance."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"shrinkage": [Interval(Real, 0, 1, closed="both")]}

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Gaussians:
        return qda_path(Moments(X, y, weights, workers), [self.shrinkage])[0]


def _qda_in_sklearn(estimator: ShrunkQDA) -> QuadraticDiscriminantAnalysis | None:
    """Older releases of scikit-learn have no such shrinkage."""
    if "shrinkage" not in QuadraticDiscriminantAnalysis().get_params():
        return None
    return QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=estimator.shrinkage, tol=0.0)


def _too_wide_for_qda(shape: Shape) -> str | None:
    if shape.classes * (shape.columns + shape.flags) ** 2 > MOST_COVARIANCES:
        return "a covariance matrix for each class would be too large"
    return None


def _why_plain(params: Setting) -> str | None:
    if not (isinstance(params["shrinkage"], float) and 0 < params["shrinkage"] < 1):
        return "only a shrinkage between 0 and 1 has a fast sweep"
    return only(solver=["lsqr", "eigen"], priors=[None], covariance_estimator=[None])(params)


FAMILIES = (
    Family(
        name="lda",
        about="linear discriminant analysis with shrinkage",
        estimator=LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1),
        grid=lambda shape: {"shrinkage": [0.9, 0.6, 0.3, 0.1, 0.01, 0.001]},
        solver=Solver(sweep=_LDA.sweep, fit=_LDA.fit, shared=("shrinkage",), why_plain=_why_plain),
        can=Abilities(weights=True),
        cost=0.003,
    ),
    Family(
        name="qda",
        about="quadratic discriminant analysis with shrinkage",
        estimator=ShrunkQDA(),
        grid=lambda shape: {"shrinkage": [0.9, 0.6, 0.3, 0.1, 0.01]},
        solver=Solver(sweep=_QDA.sweep, fit=_QDA.fit, shared=("shrinkage",), sklearn_equivalent=_qda_in_sklearn),
        can=Abilities(weights=True, why_unsuitable=_too_wide_for_qda),
        cost=0.008,
        default=False,
    ),
    Family(
        name="naive-bayes",
        about="Gaussian naive Bayes",
        estimator=GaussianNB(),
        grid=lambda shape: {"var_smoothing": [1.0, 0.1, 0.01, 1e-4, 1e-9]},
        solver=Solver(sweep=_BAYES.sweep, fit=_BAYES.fit, shared=("var_smoothing",), why_plain=only(priors=[None])),
        can=Abilities(weights=True),
        cost=0.002,
    ),
)
