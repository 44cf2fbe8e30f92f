"""The feature columns of a table, coded once as arrays."""

from dataclasses import dataclass, replace

from foldwise.arrays import Array, Matrix, Rows

GAP = -1
UNSEEN = -2


@dataclass(frozen=True)
class Features:
    """The feature columns as arrays. Coding learns nothing that a split must keep to itself."""

    numbers: Matrix  # (rows, number and date columns), float32 or float64; gaps are NaN, infinities stay
    codes: Array  # (rows, category columns), int32: the level's rank in sorted order, GAP or UNSEEN
    dates: tuple[int, ...] = ()  # the columns of `numbers` that hold days since 1970

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows | slice) -> "Features":
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])
