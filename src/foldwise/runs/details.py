"""What a comparison stores beside its summary and its models."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.stats.held_out import HeldOut


@dataclass(frozen=True)
class GridScores:
    """A family's settings under plain cross-validation."""

    settings: list[dict[str, Any]]
    scores: Array  # (settings,) over all the splits together, NaN where a setting has none
    chosen: int


@dataclass(frozen=True)
class Details:
    held_out: HeldOut
    predictions: dict[str, Prediction]  # by model, for the entries of `held_out`
    grids: dict[str, GridScores]
    labels: list[Any]  # by class number; none in a regression
    source_rows: Array  # the position in the table of each row that `held_out.rows` can name
    rivals: dict[str, Prediction] = field(default_factory=dict)  # the columns of --against, as `predictions`

    def as_given(self, answers: Array) -> Array:
        """Class numbers as their labels. Predicted numbers stay as they are."""
        return np.array(self.labels)[answers] if self.labels else answers
