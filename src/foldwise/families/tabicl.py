"""TabICL: a pretrained transformer that reads the training rows whenever it predicts, and is never trained here."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from os import PathLike
from pickle import UnpicklingError
from threading import Lock
from typing import Any, ClassVar

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, chunks, dense
from foldwise.data.encoding.view import View
from foldwise.devices import choose_gpu
from foldwise.engine.family import Abilities, Family, Shape, Solver
from foldwise.engine.plain import configured
from foldwise.engine.sweep import Job, Record
from foldwise.errors import InputError
from foldwise.families._checkpoint import REPOSITORY, Checkpoint
from foldwise.families._estimator import ProbabilityMixin, SolverClassifier, SolverEstimator, SolverRegressor, solve
from foldwise.families._network import seed_of
from foldwise.families._rounds import Package
from foldwise.sklearn_private import Interval
from foldwise.workers import Workers

MOST_ROWS = 2_500  # attention among the training rows has a quadratic cost
MOST_COLUMNS = 2_000  # the most for which its makers report results
ROWS_AT_A_TIME = 8_192  # each pass reads the training rows again, so these are many

_PACKAGE = Package("tabicl")
_gpu_turn = Lock()  # the package sizes its work by the card's free memory, as if it were alone there


@dataclass(frozen=True)
class InContext:
    """The training rows, and a reference to the weights that read them."""

    X: Array  # (rows, columns) encoded, with NaN for gaps
    y: Array  # (rows,) class numbers, or floats for a regression
    checkpoint: Checkpoint
    n_estimators: int
    seed: int

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        package, gpu = _PACKAGE.load(), choose_gpu(workers.device, gains=True)
        from foldwise.solvers.networks.runtime import lean_torch

        is_regression = self.y.dtype.kind == "f"
        options = {
            "n_estimators": self.n_estimators,
            "batch_size": self.n_estimators if gpu else 1,  # on a CPU more would only take more memory
            "model_path": self.checkpoint.path(),  # which the package reads as tensors alone, running no code
            "allow_auto_download": False,
            "device": gpu or "cpu",
            "random_state": self.seed,
        }

        def answer(rows: slice) -> Prediction:
            with _gpu_turn if gpu else nullcontext(), lean_torch():
                if is_regression:
                    regressor = package.TabICLRegressor(**options).fit(self.X, self.y)
                    return Prediction(regressor.predict(dense(X[rows])).astype(float))
                classifier = package.TabICLClassifier(**options).fit(self.X, self.y)
                shares = classifier.predict_proba(dense(X[rows])).astype(float)
                return Prediction.from_probabilities(shares / shares.sum(axis=1, keepdims=True))

        try:
            return Prediction.join(workers.map(answer, chunks(X.shape[0], ROWS_AT_A_TIME)))
        except UnpicklingError as error:  # whose own advice is to let the file run code
            advice = "Give a checkpoint that the tabicl package wrote."
            raise InputError(f'"{options["model_path"]}" is not a file of plain weights. {advice}') from error


class _TabICL(SolverEstimator):
    """An estimator that exists without the package.

    Parameters
    ----------
    n_estimators : int
        How many shuffled and rescaled copies of the table are read, and their answers averaged.
    checkpoint : path or None
        A file of weights. None is the published one, which is downloaded once.
    random_state : int, RandomState or None
        Fixes the shuffles.
    """

    published: ClassVar[str]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "checkpoint": [str, PathLike, None],
        "random_state": ["random_state"],
    }

    def __init__(self, n_estimators: int = 4, *, checkpoint: Any = None, random_state: Any = None) -> None:
        self.n_estimators = n_estimators
        self.checkpoint = checkpoint
        self.random_state = random_state

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> InContext:
        _PACKAGE.load()  # so that nothing is downloaded in vain
        local = self.checkpoint is not None
        checkpoint = Checkpoint.of(str(self.checkpoint) if local else self.published, local=local)
        return InContext(np.array(dense(X)), y, checkpoint, int(self.n_estimators), seed_of(self.random_state))

    def _input_rules(self) -> dict[str, Any]:
        return super()._input_rules() | {"ensure_all_finite": "allow-nan"}


class TabICLClassifier(ProbabilityMixin, _TabICL, SolverClassifier):
    published = "tabicl-classifier-v2-20260212.ckpt"


class TabICLRegressor(_TabICL, SolverRegressor):
    published = "tabicl-regressor-v2-20260212.ckpt"


def sweep(job: Job) -> Iterator[Record]:
    """Nothing is shared. Unlike the plain sweep, this one works on the study's device."""
    for (at, split), (position, setting) in product(enumerate(job.splits), enumerate(job.settings)):
        model = solve(configured(job.estimator, setting), split, job.workers)
        yield Record(at, position, model.predict(split.X_test, job.workers))


def _why_unsuitable(shape: Shape) -> str | None:
    if shape.columns > MOST_COLUMNS:
        return f"it takes at most {MOST_COLUMNS:,} columns, and this table has {shape.columns:,}"
    return _PACKAGE.why_unsuitable()


def _family(estimator: _TabICL) -> Family:
    is_regression = isinstance(estimator, SolverRegressor)
    notice = (
        f"downloads its pretrained weights once ({estimator.published}, from huggingface.co/{REPOSITORY}), unless it "
        "is given a checkpoint. It predicts from its training rows, so a stored run holds those rows and their "
        "targets: share the run only as you would share the data."
    )
    return Family(
        name="tabicl",
        about="pretrained transformer (TabICL), which downloads its weights",
        estimator=estimator,
        solver=Solver(sweep=sweep, fit=solve, sklearn_equivalent=lambda estimator: None),
        view=View("native"),
        can=Abilities(
            probabilities=not is_regression,
            gpu=True,
            max_rows=MOST_ROWS,
            why_unsuitable=_why_unsuitable,
            notice=notice,
        ),
        cost=20.0,
        default=False,
        extra=True,
        task="regression" if is_regression else "classification",
    )


FAMILIES = (_family(TabICLClassifier()), _family(TabICLRegressor()))
