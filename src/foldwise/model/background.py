"""What a model keeps of its training rows, so that it can say how a new row differs from the usual."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Array, Matrix, Rows
from foldwise.data.features import Features
from foldwise.solvers.linear import Linear

QUANTILES = 16
SAMPLE_ROWS, SAMPLE_CELLS = (64, 2000), 1_000_000


@dataclass(frozen=True)
class Background:
    """Summaries only. Each column's quantiles are sorted on their own, so a line of them is no row of the table."""

    numbers: Matrix  # (quantiles, number columns)
    codes: Array  # (quantiles, category columns)
    positive: int = 1  # of two classes
    cells: list[list[Any]] | None = None  # for a model of raw rows: each column's quantiles as they were given
    means: Array | None = None  # for a linear model: of its encoded columns
    leaf_rows: Array | None = None  # for the pair booster: (rounds, leaves) how many rows of a sample end in each


def sample_of(features: Features) -> Rows:
    """The rows from which summaries are made."""
    count = len(features)
    most = int(np.clip(SAMPLE_CELLS * count // max(1, features.numbers.size), *SAMPLE_ROWS))
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def linear_inputs(model: Linear, X: Matrix) -> Matrix:
    """What the model's weights multiply."""
    return (X if model.binarize is None else model.binarize < X).astype(float)
