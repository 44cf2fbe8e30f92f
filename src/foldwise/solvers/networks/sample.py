"""The rows that a network trains on or is scored on."""

from dataclasses import dataclass

from foldwise.arrays import Array, Rows


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows. Members that hold the same sample share one copy of it."""

    X: Array  # (rows, columns)
    y: Array  # (rows,) class numbers
    weights: Array  # (rows,)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Rows) -> "Sample":
        return Sample(self.X[rows], self.y[rows], self.weights[rows])
