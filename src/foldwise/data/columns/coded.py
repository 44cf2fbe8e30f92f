"""A table's columns once they are typed: what the checks look at, and what the features are cut from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import isqrt
from typing import Self

import numpy as np

from foldwise.arrays import Array, Matrix, Rows, chunks, dense, is_sparse, scipy_sparse
from foldwise.data.columns.dates import are_digit_dates
from foldwise.data.columns.infer import Column, Conventions, Unclear, infer
from foldwise.data.columns.rule import NUMBER, Rule, stray_cells
from foldwise.data.columns.text import read_text
from foldwise.data.features import Features
from foldwise.data.finding import Finding
from foldwise.data.options import Reading
from foldwise.data.reading.cells import map_parts
from foldwise.data.reading.containers import cut
from foldwise.data.reading.table import Cells, Table


@dataclass(frozen=True)
class Coded:
    measured: dict[str, int]  # the number and date columns, and their positions in `source`
    source: Matrix | list[Array]  # columns are joined late, and once, when the features are known
    special: dict[str, Column]  # every column that is not plain numbers
    rows: int
    strays: dict[str, Finding] = field(default_factory=dict)
    texts: dict[str, Cells] = field(default_factory=dict)  # the text columns' cells, not yet cut into n-grams

    @classmethod
    def of(
        cls, table: Table, names: Sequence[str], needed: Collection[str], reading: Reading, kinds: Mapping[str, str]
    ) -> Self:
        """Type the columns in `names`. One that reads two ways stops the work only if it is `needed`."""
        conventions, strays = Conventions(table, reading), {}
        if table.matrix is not None and not _holds_dates(table.matrix):
            special = {name: infer(name, conventions, kinds[name]) for name in names if name in kinds}
            plain = [name for name in names if name not in special]
            numbers = as_floats(cut(table.matrix, columns=[table.positions[name] for name in plain]))
            return cls(
                {name: at for at, name in enumerate(plain)}, numbers, special, len(table), {}, _texts(table, special)
            )

        def typed(name: str) -> Column | None:
            try:
                column = infer(name, conventions, kinds.get(name))
            except Unclear:
                if name in needed:
                    raise
                return None
            strays[name] = stray_cells(name, column.rule, table[name], column.values)
            return column

        results = zip(names, map_parts(typed, names, len(table)), strict=True)
        columns = {name: column for name, column in results if column}
        measured = [name for name, column in columns.items() if column.rule.is_measured]
        return cls(
            {name: at for at, name in enumerate(measured)},
            [columns[name].values for name in measured],
            {name: column for name, column in columns.items() if column.rule != NUMBER},
            len(table),
            {name: finding for name in measured if (finding := strays[name])},
            _texts(table, columns),
        )

    def __getitem__(self, name: str) -> Column:
        if name in self.special:
            return self.special[name]
        at = self.measured[name]
        return Column(NUMBER, self.source[at] if isinstance(self.source, list) else dense(self.source[:, [at]]).ravel())

    def numbers(self, rows: Rows) -> Matrix:
        """Some rows of all the number and date columns."""
        if not isinstance(self.source, list):
            return self.source[rows]
        return side_by_side([values[rows] for values in self.source], len(rows), np.float64)

    def features(self, names: Sequence[str]) -> tuple[Features, dict[str, Rule]]:
        """The named columns as arrays, and the rules of those that are not plain numbers."""
        chosen = [name for name in names if name in self.special]
        special = dict(zip(chosen, map_parts(Column.settled, [self[name] for name in chosen], self.rows), strict=True))
        positions = [self.measured[name] for name in names if name in self.measured]
        if isinstance(self.source, list):
            numbers = side_by_side([self.source[at] for at in positions], self.rows, np.float64)
        else:
            numbers = cut(self.source, columns=positions)
        codes = [column.values for column in special.values() if column.rule.kind == "category"]
        rules = {name: column.rule for name, column in special.items()}
        dates = date_positions([name for name in names if name in self.measured], rules)
        texts = tuple(read_text(self.texts[name], letters=rules[name].letters) for name in chosen if name in self.texts)
        return Features(numbers, side_by_side(codes, self.rows, np.int32), dates, texts), rules


def _holds_dates(matrix: Matrix) -> bool:
    """Whether some column holds dates such as 20240131. The first rows rule out nearly all."""
    if is_sparse(matrix):
        return False
    suspects = np.flatnonzero((matrix[:10] > 10_000_000).any(axis=0))
    return any(are_digit_dates(matrix[:, column].astype(np.float64)) for column in suspects)


def _texts(table: Table, columns: Mapping[str, Column]) -> dict[str, Cells]:
    return {name: table[name] for name, column in columns.items() if column.rule.kind == "text"}


def date_positions(measured: Sequence[str], rules: Mapping[str, Rule]) -> tuple[int, ...]:
    return tuple(at for at, name in enumerate(measured) if name in rules and rules[name].kind == "date")


def as_floats(matrix: Matrix) -> Matrix:
    """In float32 where that loses nothing."""
    dtype = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
    if not is_sparse(matrix):
        return np.ascontiguousarray(matrix, dtype)
    matrix = scipy_sparse().csr_array(matrix, dtype=dtype, copy=True)  # SciPy sorts a matrix's indices in place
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


def find_image(sample: Matrix) -> tuple[int, int] | None:
    """The shape of flattened square images, told by a pixel being most like the one below it."""
    side = isqrt(sample.shape[1])
    if side < 8 or side * side != sample.shape[1] or is_sparse(sample):
        return None
    if not np.isfinite(sample).all():
        return None
    below, along = (np.abs(sample[:, lag:] - sample[:, :-lag]).mean() for lag in (side, side // 2))
    return (side, side) if below < 0.75 * along else None
