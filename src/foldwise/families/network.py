"""The default neural network: made for tables, and trained without PyTorch."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_softmax

from foldwise.arrays import Array, Matrix, dense
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape, Solver
from foldwise.engine.plain import configured
from foldwise.engine.sweep import EncodedSplit, Job, Record
from foldwise.families._estimator import (
    ProbabilityMixin,
    SolverClassifier,
    SolverEstimator,
    SolverRegressor,
    WeightsMixin,
    solve,
)
from foldwise.families._network import DIVERGED, checked_sizes, seed_of
from foldwise.families._network_sweep import watched_rows
from foldwise.sklearn_private import Interval
from foldwise.solvers.table_network.inputs import Inputs
from foldwise.solvers.table_network.model import TableNetwork, predict_together
from foldwise.solvers.table_network.training import Recipe, Training
from foldwise.workers import Workers


class _TableNetworkEstimator(WeightsMixin, SolverEstimator):
    _takes_sparse = True
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "hidden_layer_sizes": ["array-like", Interval(Integral, 1, None, closed="left")],
        "curves": [Interval(Integral, 0, None, closed="left")],
        "dropout": [Interval(Real, 0, 1, closed="left")],
        "weight_decay": [Interval(Real, 0, None, closed="left")],
        "learning_rate_init": [Interval(Real, 0, None, closed="neither")],
        "batch_size": [Interval(Integral, 1, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (96, 48, 48),
        *,
        curves: int = 2,
        dropout: float = 0.3,
        weight_decay: float = 0.05,
        learning_rate_init: float = 0.07,
        batch_size: int = 128,
        max_iter: int = 48,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.curves = curves
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.learning_rate_init = learning_rate_init
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.random_state = random_state

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> TableNetwork:
        network = self.start(X, y, weights).run_to(self.max_iter, workers)
        if not network.finite:
            raise ValueError(DIVERGED)
        self.n_iter_ = self.max_iter
        return network

    def start(self, X: Matrix, y: Array, weights: Array | None) -> Training:
        recipe = Recipe(
            hidden=checked_sizes(self.hidden_layer_sizes),
            curves=self.curves,
            dropout=self.dropout,
            weight_decay=self.weight_decay,
            learning_rate=self.learning_rate_init,
            batch_size=self.batch_size,
            seed=seed_of(self.random_state),
        )
        return Training(dense(X), y, recipe, weights)


class TableNetworkClassifier(ProbabilityMixin, _TableNetworkEstimator, SolverClassifier):
    """A multi-layer perceptron over normal scores of the numbers, their whitened form, and learned curves of each.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The units in each hidden layer.
    curves : int
        The smooth functions of its rank that are learned for each number column.
    dropout : float
        The share of each hidden layer's units that is dropped in training.
    weight_decay : float
        Each step shrinks the layers' weights by this times the learning rate, and the curves and scales by more.
    learning_rate_init : float
        Adam's rate, which each layer divides by the square root of its inputs' number.
    batch_size : int
        Rows in a step.
    max_iter : int
        The number of epochs.
    random_state : int, RandomState or None
        Fixes the first weights, the batches and the dropout.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> TableNetworkClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """


class TableNetworkRegressor(_TableNetworkEstimator, SolverRegressor):
    """The network of `TableNetworkClassifier`, with the same parameters, trained on squared error.

    It standardises the target itself, and predicts in the target's own units.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> TableNetworkRegressor(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (96, 48, 48),
        *,
        curves: int = 2,
        dropout: float = 0.1,
        weight_decay: float = 0.05,
        learning_rate_init: float = 0.05,
        batch_size: int = 128,
        max_iter: int = 32,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            hidden_layer_sizes,
            curves=curves,
            dropout=dropout,
            weight_decay=weight_decay,
            learning_rate_init=learning_rate_init,
            batch_size=batch_size,
            max_iter=max_iter,
            random_state=random_state,
        )


def sweep(job: Job) -> Iterator[Record]:
    """Every epoch count is read from one training."""

    def along_epochs(task: tuple[int, list[int]]) -> list[Record]:
        at, path = task
        split, path = job.splits[at], sorted(path, key=lambda setting: job.params[setting]["max_iter"])
        estimator = configured(job.estimator, job.settings[path[0]])
        training = estimator.start(split.X_train, split.y_train, split.weights_train)
        networks = [training.run_to(job.params[setting]["max_iter"], job.workers) for setting in path]
        with np.errstate(invalid="ignore"):  # as a network that has diverged would cause
            predictions = predict_together(networks, split.X_test, job.workers)
        return [
            Record(at, setting, prediction) if network.finite else Record(at, setting, failure=DIVERGED)
            for setting, network, prediction in zip(path, networks, predictions, strict=True)
        ]

    for records in job.workers.map(along_epochs, product(range(len(job.splits)), job.paths("max_iter"))):
        yield from records


def losses_by_epoch(
    estimator: _TableNetworkEstimator, split: EncodedSplit, workers: Workers
) -> tuple[list[float], list[float]]:
    """Log loss, or in a regression the mean squared error."""
    training = estimator.start(split.X_train, split.y_train, split.weights_train)
    X_test, y_test, weights_test = watched_rows(split)
    held_out = training.preparation(X_test, np.float32)
    networks = [training.run_to(epoch + 1, workers) for epoch in range(estimator.max_iter)]
    return (
        [_loss(network, training.inputs, split.y_train, split.weights_train) for network in networks],
        [_loss(network, held_out, y_test, weights_test) for network in networks],
    )


def _loss(network: TableNetwork, inputs: Inputs, y: Array, weights: Array | None) -> float:
    outputs = network.outputs(inputs)
    losses = (outputs[:, 0] - y) ** 2 if network.is_regression else -log_softmax(outputs, axis=1)[np.arange(len(y)), y]
    return float(np.average(losses, weights=weights))


def grid(shape: Shape) -> Grid:
    batch_size, last = _schedule(shape)
    return {"batch_size": [batch_size], "max_iter": [last // 8, last // 4, last // 2, last]}


def regression_grid(shape: Shape) -> Grid:
    """A noisy target needs dropout and a strong decay, and a precise one loses much by either."""
    batch_size, most = _schedule(shape)
    last = min(most, 32)
    return [
        {"batch_size": [batch_size], "dropout": [0.2], "weight_decay": [0.2], "max_iter": [last // 4, last // 2]},
        {"batch_size": [batch_size], "dropout": [0], "weight_decay": [0.02], "max_iter": [last // 4, last // 2, last]},
    ]


def _schedule(shape: Shape) -> tuple[int, int]:
    """The batch size and the most epochs. Larger tables take larger batches, which cost less for each row."""
    batch_size = 32 if shape.rows < 300 else 64 if shape.rows < 1_500 else 128 if shape.rows < 15_000 else 256
    return batch_size, 48 if shape.rows < 6_000 else 24 if shape.rows < 15_000 else 16 if shape.rows < 60_000 else 8


_family = partial(
    Family,
    name="network",
    about="neural network made for tables",
    solver=Solver(
        sweep=sweep,
        fit=solve,
        shared=("max_iter",),
        sklearn_equivalent=lambda estimator: None,
        losses_by_epoch=losses_by_epoch,
    ),
    view=View(selects_columns=True),
    can=Abilities(weights=True),
    cost=0.1,
)

FAMILIES = (
    _family(estimator=TableNetworkClassifier(), grid=grid),
    _family(
        estimator=TableNetworkRegressor(),
        grid=regression_grid,
        can=Abilities(probabilities=False, weights=True),
        task="regression",
    ),
)
