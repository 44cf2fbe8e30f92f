"""A table's columns once they are typed: what the checks look at, and what the features are cut from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import isqrt
from typing import Self

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, chunks, dense
from foldwise.data.cells import map_parts
from foldwise.data.columns import NUMBER, Rule, stray_cells
from foldwise.data.containers import cut
from foldwise.data.dataset import Features, Finding
from foldwise.data.infer import Column, Conventions, Unclear, infer
from foldwise.data.options import Reading
from foldwise.data.table import Table


@dataclass(frozen=True)
class Coded:
    numbers: Matrix  # (rows, number and date columns)
    positions: dict[str, int]  # of those columns in `numbers`
    special: dict[str, Column]  # every column that is not plain numbers
    strays: dict[str, Finding] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, names: Sequence[str], needed: Collection[str], reading: Reading) -> Self:
        """Type the columns in `names`. One that reads two ways stops the work only if it is `needed`."""
        if table.matrix is not None:
            numbers = as_floats(cut(table.matrix, columns=[table.positions[name] for name in names]))
            return cls(numbers, {name: at for at, name in enumerate(names)}, {})
        conventions = Conventions(table, reading)

        def typed(name: str) -> Column | None:
            try:
                return infer(name, conventions)
            except Unclear:
                if name in needed:
                    raise
                return None

        results = zip(names, map_parts(typed, names, len(table)), strict=True)
        columns = {name: column for name, column in results if column}
        measured = [name for name, column in columns.items() if column.rule.kind != "category"]
        numbers = side_by_side([columns[name].values for name in measured], len(table), np.float64)
        special = {name: column for name, column in columns.items() if column.rule != NUMBER}
        strays = {
            name: finding
            for name in measured
            if (finding := stray_cells(name, columns[name].rule, table[name], columns[name].values))
        }
        return cls(numbers, {name: at for at, name in enumerate(measured)}, special, strays)

    def __getitem__(self, name: str) -> Column:
        if name in self.special:
            return self.special[name]
        return Column(NUMBER, dense(self.numbers[:, [self.positions[name]]]).ravel())

    def features(self, names: Sequence[str]) -> tuple[Features, dict[str, Rule]]:
        """The named columns as arrays, and the rules of those that are not plain numbers."""
        special = {name: self.special[name].settled() for name in names if name in self.special}
        numbers = cut(self.numbers, columns=[self.positions[name] for name in names if name in self.positions])
        codes = [column.values for column in special.values() if column.rule.kind == "category"]
        rules = {name: column.rule for name, column in special.items()}
        return Features(numbers, side_by_side(codes, numbers.shape[0], np.int32)), rules


def as_floats(matrix: Matrix) -> Matrix:
    """In float32 where that loses nothing."""
    dtype = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
    if not sp.issparse(matrix):
        return np.ascontiguousarray(matrix, dtype)
    matrix = sp.csr_array(matrix, dtype=dtype, copy=True)  # SciPy sorts a matrix's indices in place
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def side_by_side(columns: Sequence[Array], rows: int, dtype: type) -> Array:
    """Columns as one matrix in row order. It is filled in bands that fit the cache."""
    matrix: Array = np.empty((rows, len(columns)), dtype)

    def fill(band: slice) -> None:
        for at, column in enumerate(columns):
            matrix[band, at] = column[band]

    map_parts(fill, chunks(rows, 16_384), rows)
    return matrix


def find_image(numbers: Matrix) -> tuple[int, int] | None:
    """The shape of flattened square images, told by a pixel being most like the one below it."""
    side = isqrt(numbers.shape[1])
    if side < 8 or side * side != numbers.shape[1] or sp.issparse(numbers):
        return None
    sample = numbers[:: max(1, len(numbers) // 200)]
    if not np.isfinite(sample).all():
        return None
    below, along = (np.abs(sample[:, lag:] - sample[:, :-lag]).mean() for lag in (side, side // 2))
    return (side, side) if below < 0.75 * along else None
