"""What the encoder asks of each kind of column."""

from dataclasses import dataclass
from typing import Protocol

from foldwise.arrays import Matrix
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
