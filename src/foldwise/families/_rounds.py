"""What the boosting families share: one run to the last round serves every number of rounds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from foldwise.arrays import Array, Matrix
from foldwise.engine.family import Family, Shape, Solver
from foldwise.engine.sweep import EncodedSplit, Job, Model, Record, Setting
from foldwise.errors import InputError
from foldwise.families._estimator import SolverEstimator, WeightsMixin
from foldwise.sklearn_private import Interval
from foldwise.solvers.boosting.model import from_scores
from foldwise.workers import Workers

FEW_LEVELS = 32
LARGE = 10_000  # rows, from which a run is long, and its rounds are worth saving


@dataclass(frozen=True)
class Rounds[Run]:
    """A booster's solver, from three functions.

    Parameters
    ----------
    train : function of a setting's parameters, a split and the workers
        A run of `n_estimators` rounds on the split's training rows.
    stages : function of a run, some rows, ascending numbers of rounds and the workers
        The scores after each number of rounds, as `from_scores` takes them.
    freeze : function of a run, and whether it is a regression
        The model to store.
    """

    train: Callable[[Setting, EncodedSplit, Workers], Run]
    stages: Callable[[Run, Matrix, Sequence[int], Workers], Iterable[Array]]
    freeze: Callable[[Run, bool], Model]

    def sweep(self, job: Job) -> Iterator[Record]:
        for at, split in enumerate(job.splits):
            for group in job.paths("n_estimators"):
                group.sort(key=lambda setting: job.params[setting]["n_estimators"])
                counts = [job.params[setting]["n_estimators"] for setting in group]
                run = self.train(job.params[group[-1]], split, job.workers)
                for setting, scores in zip(group, self.stages(run, split.X_test, counts, job.workers), strict=True):
                    job.workers.check()
                    yield Record(at, setting, from_scores(scores, split.is_regression))

    def fit(self, estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Model:
        return self.freeze(self.train(estimator.get_params(), split, workers), split.is_regression)

    @property
    def solver(self) -> Solver:
        return Solver(sweep=self.sweep, fit=self.fit, shared=("n_estimators",))


def with_regression(family: Family, regressor: BaseEstimator) -> tuple[Family, Family]:
    """A booster's two families differ only in their estimators."""
    return family, replace(family, estimator=regressor, task="regression")


def round_counts(most: int) -> list[int]:
    """Numbers of rounds to try. Their losses are close to level near the best, so a few serve."""
    return sorted({max(1, round(most * share)) for share in (0.06, 0.12, 0.25, 0.5, 1)})


def small_categories(split: EncodedSplit) -> list[int]:
    """The categories for a booster to split into sets of levels.

    Given more levels it fits their noise. Those columns stay numbers, beside the view's statistics of them.
    """
    return [column for column in split.categories if split.X[split.train, column].max() < FEW_LEVELS]


class Booster(WeightsMixin, SolverEstimator):
    """An estimator on a `Rounds`. It takes gaps, and reads every column as a number."""

    _rounds: ClassVar[Rounds[Any]]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
    }

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Model:
        rows = np.arange(len(y))
        return self._rounds.fit(self, EncodedSplit(X, y, train=rows, test=rows[:0], weights=weights), workers)

    def _input_rules(self) -> dict[str, Any]:
        return super()._input_rules() | {"ensure_all_finite": "allow-nan"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(frozen=True)
class Package:
    """A booster's own package, which need not be installed, and is imported only to fit or predict."""

    name: str

    def why_unsuitable(self, shape: Shape | None = None) -> str | None:
        return None if find_spec(self.name) else f"it needs its package: pip install {self.name}"

    def load(self) -> Any:
        if reason := self.why_unsuitable():
            raise InputError(f'"{self.name}" cannot run, since {reason}')
        return import_module(self.name)
