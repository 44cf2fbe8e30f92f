"""What a model keeps of its training rows, so that it can say how a new row differs from the usual."""

from dataclasses import dataclass
from typing import Any

from foldwise.arrays import Array, Matrix

QUANTILES = 16


@dataclass(frozen=True)
class Background:
    """Summaries only. Each column's quantiles are sorted on their own, so a line of them is no row of the table."""

    numbers: Matrix  # (quantiles, number columns)
    codes: Array  # (quantiles, category columns)
    positive: int = 1  # of two classes
    cells: list[list[Any]] | None = None  # for a model of raw rows: each column's quantiles as they were given
    means: Array | None = None  # for a linear model: of its encoded columns
    leaf_rows: Array | None = None  # for the pair booster: (rounds, leaves) how many rows of a sample end in each
