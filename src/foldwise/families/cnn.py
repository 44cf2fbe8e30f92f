"""The convolutional network, along a table's columns or over an image."""

from collections.abc import Sequence
from math import prod
from numbers import Integral
from typing import Any, ClassVar

from foldwise.engine.family import Grid, Shape
from foldwise.families._network import NetworkClassifier, is_count
from foldwise.families._network_sweep import batch_size_for, epochs_for, network_family
from foldwise.sklearn_private import Interval, StrOptions
from foldwise.solvers.networks.design import POOL, Block, Size, convolution_blocks


class CNNClassifier(NetworkClassifier):
    """Blocks of unpadded convolution, batch norm, ReLU and max pooling, then dense layers.

    Kernels and pools shrink to the width that is left, so the same layers suit any number of columns.
    Parameters and attributes that are not listed here are those of `MLPClassifier`.

    Parameters
    ----------
    channels : sequence of int and "pool"
        Each convolution's channels. "pool" after a number halves that block's output.
    kernel_size : int
        The width of every kernel, and its height on an image.
    stride : int or "auto"
        The first convolution's step. "auto" is 1 up to 64 columns or 16 pixels a side. Beyond that it grows,
        which bounds the cost, and the first kernel widens so that no column is missed.
    image_shape : (int, int) or None
        Height and width, if each row is an image stored line by line. Convolutions are then 2-D.
    hidden_layer_sizes : sequence of int
        Dense layers between the convolutions and the output layer. `dropout` applies to these.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> cnn = CNNClassifier((8, 16, "pool"), image_shape=(8, 8), max_iter=10, random_state=0)
    >>> cnn.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.85
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = NetworkClassifier._parameter_constraints | {
        "channels": ["array-like"],
        "kernel_size": [Interval(Integral, 1, None, closed="left")],
        "stride": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "image_shape": ["array-like", None],
    }

    def __init__(
        self,
        channels: Sequence[int | str] = (8, POOL, 16, 16, POOL, 32),
        *,
        kernel_size: int = 3,
        stride: int | str = "auto",
        image_shape: Size | None = None,
        hidden_layer_sizes: Sequence[int] | int = (),
        batch_norm: bool = True,
        dropout: float = 0.0,
        alpha: Sequence[float] | float = 1e-4,
        batch_size: int | str = 32,
        learning_rate_init: float = 0.001,
        max_iter: int = 100,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.channels = channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.image_shape = image_shape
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

    def _blocks(self, columns: int, outputs: int) -> tuple[Block, ...]:
        blocks = convolution_blocks(
            self._grid(columns),
            self._checked_channels(),
            kernel=int(self.kernel_size),
            stride=None if self.stride == "auto" else int(self.stride),
            norm=bool(self.batch_norm),
        )
        return blocks + super()._blocks(blocks[-1].outputs * prod(blocks[-1].grid), outputs)

    def _grid(self, columns: int) -> Size:
        if self.image_shape is None:
            return 1, columns
        shape = tuple(self.image_shape)
        if len(shape) != 2 or not all(map(is_count, shape)) or prod(shape) != columns:
            raise ValueError(f"image_shape must be a height and a width that make {columns} columns, not {shape}.")
        return int(shape[0]), int(shape[1])

    def _checked_channels(self) -> list[int | str]:
        channels = list(self.channels)
        before = [None, *channels]
        if not channels or not all(
            is_count(entry) or (entry == POOL and is_count(before[at])) for at, entry in enumerate(channels)
        ):
            raise ValueError(
                f'channels must be positive integers, each with at most one "{POOL}" after it: {channels}.'
            )
        return [entry if entry == POOL else int(entry) for entry in channels]


def grid(shape: Shape) -> Grid:
    # A table's columns each mean something of their own, so deeper stacks that pool more did worse on tables.
    layers: dict[str, Sequence[Any]] = {"channels": [(16, POOL, 16)]}
    if shape.image:
        kernel = 5 if min(shape.image) > 16 else 3
        layers = {"image_shape": [shape.image], "channels": [(16, POOL, 32)], "kernel_size": [kernel]}
    return layers | {
        "batch_size": [batch_size_for(shape)],
        "learning_rate_init": [0.01],
        "alpha": [0.01],
        "max_iter": epochs_for(shape, visits=30_000, least=4, most=32),
    }


FAMILIES = (
    network_family(
        name="cnn",
        about="Convolutional network",
        estimator=CNNClassifier(),
        grid=grid,
        cost=0.6,
        default=lambda shape: shape.image is not None,
    ),
)
