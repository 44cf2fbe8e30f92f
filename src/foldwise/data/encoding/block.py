"""What the encoder asks of each kind of column."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.data.features import Features


class Block(Protocol):
    """Some columns of a model's matrix. A block is a `stored` dataclass, and reads each row on its own."""

    @property
    def width(self) -> int: ...

    def __call__(self, features: Features) -> list[Matrix]:
        """Matrices with a row for each row of `features`, and `width` columns among them."""


@dataclass(frozen=True)
class Fitted:
    """A block, and its columns for the rows that it learned from, which calling it may not give."""

    block: Block
    training: Matrix


def inverse(spreads: Array) -> Array:
    """What scales columns of these spreads to 1. A column that is constant, but for rounding, is scaled to 0."""
    return np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-6)
