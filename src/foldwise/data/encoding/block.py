"""What the encoder asks of each kind of column."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from foldwise.arrays import Array, Matrix, is_sparse
from foldwise.data.columns.schema import Schema
from foldwise.data.features import Features, joined, stack


@dataclass(frozen=True)
class Origin:
    """Where one column of a model's matrix comes from."""

    name: str  # for people, such as "contract = monthly"
    sources: tuple[str, ...]  # among `Schema.names`: one, or two for a pair


class Block(Protocol):
    """Some columns of a model's matrix. A block is a stored dataclass, and reads each row on its own."""

    @property
    def width(self) -> int: ...

    def __call__(self, features: Features) -> list[Matrix]:
        """Matrices with a row for each row of `features`, and `width` columns among them."""

    def origins(self, schema: Schema) -> list[Origin]:
        """One for each column."""


@dataclass(frozen=True)
class Scaling:
    centre: Array
    scale: Array
    block: Callable[[Array, Array], Block]  # from those two in float32; it gives exactly (columns - centre) * scale


@dataclass(frozen=True)
class Lesson:
    """A block that learned from the targets, with its columns for the training rows, which calling it may not give.

    That is the dear part of encoding, so a lesson is learned once, unscaled, and serves every form.
    """

    block: Block
    columns: Matrix  # float32
    scaling: Scaling | None = None  # for the scaled form, if it differs

    def extended(self, features: Features) -> Self:
        """With the columns of some rows that it has not learned from, beneath the others."""
        beneath = joined(self.block(features), sparse=is_sparse(self.columns))
        return replace(self, columns=stack([self.columns, beneath]))

    def scaled(self) -> Lesson:
        if self.scaling is None:
            return self
        centre, scale = self.scaling.centre.astype(np.float32), self.scaling.scale.astype(np.float32)
        columns = self.columns - centre
        columns *= scale
        return Lesson(self.scaling.block(centre, scale), columns)


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name} {number}" for number in range(1, count + 1)]


def inverse(spreads: Array) -> Array:
    """What scales columns of these spreads to 1. A column that is constant, but for rounding, is scaled to 0."""
    return np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-6)
