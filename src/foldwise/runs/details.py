"""What a comparison stores beside its summary and its models."""

from dataclasses import dataclass
from typing import Any

from foldwise.arrays import Array, Prediction
from foldwise.stats.intervals import HeldOut
from foldwise.stored import stored


@stored("grid")
@dataclass(frozen=True)
class GridScores:
    """A family's settings under plain cross-validation."""

    settings: list[dict[str, Any]]
    scores: Array  # (settings,) over all the splits together, NaN where a setting has none
    chosen: int


@stored("comparison")
@dataclass(frozen=True)
class Details:
    held_out: HeldOut
    predictions: dict[str, Prediction]  # by model, for the entries of `held_out`
    grids: dict[str, GridScores]
    labels: list[Any]  # by class number
    source_rows: Array  # the position in the table of each row that `held_out.rows` can name
