"""The arguments that scikit-learn's searches and functions have in common, and how they say to run the work."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from typing import Any, Self

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from foldwise.workers import Workers, open_workers

COMMON = ("estimator", "scoring", "cv", "error_score", "n_jobs", "pre_dispatch", "verbose", "device")


@dataclass(frozen=True)
class Joblib:
    """The `Runner` that follows `n_jobs`."""

    n_jobs: int | None
    pre_dispatch: int | str
    device: str

    @property
    def jobs(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def run[Result](self, fits: Iterable[Callable[[], Result]], *, light: bool = False) -> list[Result]:
        """Fits run where scikit-learn would run them, and so round as they would there."""
        parallel = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch, prefer="threads" if light else None)
        return parallel(delayed(fit)() for fit in fits)

    def solve[Result](self, function: Callable[[Workers], Result], estimators: Sequence[Any]) -> Result:
        """The solvers release the interpreter, so they run on threads and share one copy of the rows."""
        jobs = max(self.jobs, *(effective_n_jobs(getattr(each, "n_jobs", None)) for each in estimators))
        # Scorers change the warning filters for a moment, and on several threads may fail to put them back.
        with open_workers(jobs, self.device) as workers, warnings.catch_warnings():
            return workers.watch(lambda: function(workers))


@dataclass(frozen=True)
class Call:
    estimator: Any
    X: Any
    y: Any
    scorer: Any
    train_scores: bool
    error_score: float | str
    verbose: int
    runner: Joblib

    @classmethod
    def of(cls, given: Any, X: Any, y: Any, scorer: Any, *, train_scores: bool) -> Self:
        """`given` is a search, or a function's arguments."""
        runner = Joblib(given.n_jobs, given.pre_dispatch, given.device)
        return cls(given.estimator, X, y, scorer, train_scores, given.error_score, given.verbose, runner)


def with_device(function: Callable[..., Any]) -> Signature:
    """The signature of scikit-learn's `function`, and the one parameter that a drop-in adds."""
    device = Parameter("device", Parameter.KEYWORD_ONLY, default="auto")
    return Signature([*signature(function).parameters.values(), device])
