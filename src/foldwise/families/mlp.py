"""The multi-layer perceptron."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from foldwise.data.encoding.view import View
from foldwise.engine.family import Grid, Shape
from foldwise.families._network import NetworkClassifier, NetworkRegressor
from foldwise.families._network_sweep import ABILITIES, batch_size_for, epochs_for, network_family


class MLPClassifier(NetworkClassifier):
    """Blocks of dense layer, batch norm, ReLU and dropout, trained by Adam on cross-entropy.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The units in each hidden layer.
    batch_norm : bool
        Whether batch norm comes before each ReLU.
    dropout : float
        The share of each hidden layer's units that is dropped in training.
    alpha : float or sequence of float
        As in scikit-learn, the mean loss gains `alpha / (2 * batch_size)` times the squared weights.
        A sequence has a value for each hidden layer and, optionally, one for the output layer.
    batch_size : int, "auto" or "full"
        Rows in a step. "auto" is 200 and "full" is all of them.
    learning_rate_init : float
        Adam's learning rate, which stays constant.
    max_iter : int
        The number of epochs.
    early_stopping : bool
        Hold out `validation_fraction` of each class, stop once its loss has not fallen by `tol` for
        `n_iter_no_change` epochs, and keep the epoch with the least loss.
    class_weight : dict, "balanced" or None
        Each class's weight in the loss.
    random_state : int, RandomState or None
        Fixes the first weights, the batches, the dropout and the held-out rows.
    device : str
        "cpu", "cuda", or "auto" for CUDA where the work gains from it. Prediction runs on the CPU.

    Attributes
    ----------
    n_iter_ : int
        The epochs that were run.
    loss_curve_ : list of float
        The mean training loss in each epoch, without the penalty.
    validation_scores_, validation_loss_curve_ : list of float or None
        Accuracy and loss on the held-out rows after each epoch, with `early_stopping` or `X_val`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> X, y = load_wine(return_X_y=True)
    >>> MLPClassifier((16, 8), batch_norm=True, random_state=0).fit(scale(X), y).score(scale(X), y) > 0.9
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (100,),
        *,
        batch_norm: bool = False,
        dropout: float = 0.0,
        alpha: Sequence[float] | float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.001,
        max_iter: int = 200,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.batch_norm = batch_norm
        self.dropout = dropout
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.class_weight = class_weight
        self.random_state = random_state
        self.device = device


class MLPRegressor(NetworkRegressor):
    """The network of `MLPClassifier`, with the same parameters but `class_weight`, trained on squared error.

    It standardises the target itself, and predicts in the target's own units. Its loss curves and `tol` are mean
    squared errors of the standardised target, and `validation_scores_` holds R².

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> X, y = make_regression(200, 5, random_state=0)
    >>> MLPRegressor((16,), learning_rate_init=0.01, random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (100,),
        *,
        batch_norm: bool = False,
        dropout: float = 0.0,
        alpha: Sequence[float] | float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.001,
        max_iter: int = 200,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.batch_norm = batch_norm
        self.dropout = dropout
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.random_state = random_state
        self.device = device


def grid(shape: Shape) -> Grid:
    small = shape.rows < 1_500
    return {
        "hidden_layer_sizes": [(64, 32) if shape.rows < 8_000 else (128, 64)],
        "batch_size": [batch_size_for(shape)],
        "learning_rate_init": [0.002 if small else 0.005],
        "alpha": [1.0, 0.1] if small else [0.1, 0.003],
        "max_iter": epochs_for(shape, visits=100_000, least=12, most=60),
    }


_FOR_CLASSES = network_family(
    name="mlp",
    about="Multi-layer perceptron",
    estimator=MLPClassifier(),
    grid=grid,
    view=View(selects_columns=True),
    cost=0.3,
)

FAMILIES = (
    _FOR_CLASSES,
    replace(_FOR_CLASSES, estimator=MLPRegressor(), can=replace(ABILITIES, probabilities=False), task="regression"),
)
