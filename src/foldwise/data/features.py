"""The feature columns of a table, coded once as arrays."""

from dataclasses import dataclass

from foldwise.arrays import Array, Matrix, Rows

GAP = -1
UNSEEN = -2


@dataclass(frozen=True)
class Features:
    """The feature columns as arrays. Coding learns nothing that a split must keep to itself."""

    numbers: Matrix  # (rows, number and date columns), float32 or float64; gaps are NaN, infinities stay
    codes: Array  # (rows, category columns), int32: the level's rank in sorted order, GAP or UNSEEN

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows | slice) -> "Features":
        return Features(self.numbers[rows], self.codes[rows])
