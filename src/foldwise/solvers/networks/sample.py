"""The rows that a network trains on or is scored on."""

from dataclasses import dataclass, replace

from foldwise.arrays import Array, Rows
from foldwise.solvers.networks.unit import Unit


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows. Members that hold the same sample share one copy of it."""

    X: Array  # (rows, columns)
    y: Array  # (rows,) class numbers, or numbers in standard units
    weights: Array  # (rows,) in the loss
    unit: Unit | None = None  # in a regression, what `y` was standardised by
    mean_weight: float = 1.0  # how many rows one row stands for, which class weights do not change

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Rows) -> Sample:
        return replace(self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows])
