"""The contract between a family and the engine. The engine knows a family only by what it declares here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from sklearn.base import BaseEstimator

from foldwise.arrays import TaskKind
from foldwise.data.encoding.view import View
from foldwise.engine.plain import plain_fit, plain_sweep
from foldwise.engine.sweep import EncodedSplit, Fit, Setting, Sweep
from foldwise.workers import Workers

type Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


@dataclass(frozen=True)
class Shape:
    """What a family may know of a table when it draws up its grid."""

    rows: int
    columns: int  # before encoding, so a category counts once
    classes: int  # 0 in a regression
    image: tuple[int, int] | None = None
    rebalance: bool = False  # the metric counts small classes as much as large ones
    non_negative: bool = False
    flags: int = 0  # the columns that encoding categories adds
    skewed: bool = False  # a target of numbers that may be better learned on a log scale
    weighted: bool = False
    lopsided: bool = False  # one class has most of the rows, and the metric reads scores and not labels

    @property
    def task(self) -> TaskKind:
        return "classification" if self.classes else "regression"


def _no_reason(_: object) -> None:
    return None


def _itself(estimator: BaseEstimator) -> BaseEstimator:
    return estimator


def _one_setting(shape: Shape) -> Grid:
    return {}


@dataclass(frozen=True)
class Solver:
    """How a family's models are fitted. By default the estimator is cloned and fitted for each split and setting.

    Parameters
    ----------
    sweep : function of a `Job`
        Yields a `Record` for each split and setting, sharing whatever work it can.
    fit : function of an estimator, a split and the workers
        The one model that the estimator describes, fitted to the split's training rows.
    shared : tuple of str
        Settings that differ only in these parameters gain from being in one job.
    batch : int
        How many splits gain from being in one job, even when each has its own `X`.
    why_plain : function of a setting's parameters
        Why they need the plain sweep, or None if this solver handles them.
    sklearn_equivalent : function of an estimator
        The estimator of scikit-learn's that solves the same problem, or None if there is none.
    losses_by_epoch : function of an estimator, a split and the workers, or None
        For a model that is trained in epochs: its mean loss in each, on the training rows and on the test rows.
    """

    sweep: Sweep = plain_sweep
    fit: Fit = plain_fit
    shared: tuple[str, ...] = ()
    batch: int = 1
    why_plain: Callable[[Setting], str | None] = _no_reason
    sklearn_equivalent: Callable[[Any], BaseEstimator | None] = _itself
    losses_by_epoch: Callable[[Any, EncodedSplit, Workers], tuple[list[float], list[float]]] | None = None


@dataclass(frozen=True)
class Abilities:
    """What a family can and cannot do.

    Parameters
    ----------
    probabilities : bool
        Whether its predictions hold probabilities. Otherwise they hold decision values, or only labels.
    weights : bool
        Whether it fits to weighted rows. If not, a study with weights leaves it out, and says so.
    gpu : bool
        Whether it can run on a GPU, which rounds differently.
    own_threads : bool
        Whether it may work on threads or processes of its own. Its times are then taken by the clock.
    labels : str
        What it takes for classes: their "numbers", the labels as "given", or "positions" among those in training.
        In a regression, "numbers" are standardised on the training rows.
    max_rows : int or None
        For a quadratic cost: a study tunes on no more training rows than this.
    why_unsuitable : function of a `Shape`
        Why the family cannot run on such a table, or None if it can.
    notice : str or None
        What a user must know before it runs, worded to follow its name. A study shows it as a finding.
    """

    probabilities: bool = True
    weights: bool = False
    gpu: bool = False
    own_threads: bool = False
    labels: Literal["numbers", "given", "positions"] = "numbers"
    max_rows: int | None = None
    why_unsuitable: Callable[[Shape], str | None] = _no_reason
    notice: str | None = None


@dataclass(frozen=True)
class Family:
    """A kind of model: its settings, and how to try many of them at once.

    Parameters
    ----------
    name, about : str
        What users call it, and a few words on what it is.
    estimator : scikit-learn estimator
        Unfitted. The plain sweep over this estimator is what the solver must agree with.
    grid : function of a `Shape`
        The settings to try, simplest first, since ties go to the earlier one.
    solver : Solver
    view : View
    can : Abilities
    cost : float
        Rough seconds for the default grid on one split of 1,000 rows by 50 columns.
    version : int
        Part of the key of the family's stored work. Raise it when the family's answers change.
    default : bool, or a function of a `Shape`
        Whether it runs without being named.
    extra : bool
        Whether it needs a package of its own, so that "all" leaves it out.
    baseline : bool
        Whether it ignores every column, and so is the model that the others must beat.
    task : str
        "classification" or "regression". One name may stand for a family of each.
    """

    name: str
    about: str
    estimator: BaseEstimator
    grid: Callable[[Shape], Grid] = _one_setting
    solver: Solver = field(default_factory=Solver)
    view: View = field(default_factory=View)
    can: Abilities = field(default_factory=Abilities)
    cost: float = 1.0
    version: int = 1
    default: bool | Callable[[Shape], bool] = True
    extra: bool = False
    baseline: bool = False
    task: TaskKind = "classification"

    def is_default(self, shape: Shape) -> bool:
        return self.default(shape) if callable(self.default) else self.default

    @cached_property
    def params(self) -> dict[str, Any]:
        """The estimator's, nested ones included. Asking it takes as long as a small fit."""
        return self.estimator.get_params()

    @property
    def identity(self) -> tuple[object, ...]:
        """All that its stored work depends on, besides the settings and the splits."""
        return self.name, self.version, self.view, self.can.labels, self.can.max_rows, self.estimator
