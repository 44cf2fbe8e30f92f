"""A grid of text cells, from a delimited file or a sheet, before the table in it is found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

import numpy as np
import pyarrow as pa

from foldwise.arrays import Array, Rows
from foldwise.data import limits
from foldwise.data.reading.cells import filled, map_parts, pick, pieces, strings, trim
from foldwise.data.reading.formats.layout import Row
from foldwise.data.reading.table import Cells

_SAMPLE_COLUMNS = 60  # half from each end, where identifiers and labels lie


@dataclass(frozen=True)
class Grid:
    columns: list[Cells]
    lines: Array  # (rows,) each row's line, or its row in the sheet, from 1
    lengths: Array  # (rows,) cells before padding
    blank_lines: int = 0  # which have no row

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], lines: Sequence[int] | Array) -> Self:
        lengths = np.array([len(row) for row in rows], int)
        limits.check_shape(len(rows), lengths.max(initial=0))
        return cls([strings(cells) for cells in zip_longest(*rows, fillvalue="")], np.array(lines, int), lengths)

    def __len__(self) -> int:
        return len(self.lines)

    def __add__(self, below: Grid) -> Grid:
        width = max(len(self.columns), len(below.columns))
        pairs = zip(self.padded(width).columns, below.padded(width).columns, strict=True)
        return Grid(
            [pa.chunked_array(pieces(one) + pieces(other), pa.string()) for one, other in pairs],
            np.concatenate([self.lines, below.lines]),
            np.concatenate([self.lengths, below.lengths]),
            self.blank_lines + below.blank_lines,
        )

    @cached_property
    def occupied(self) -> Array:
        """Whether each row has any text."""
        occupied = np.zeros(len(self), bool)
        for cells in self.columns:
            occupied |= filled(cells)
            if occupied.all():
                break
        return occupied

    def take(self, rows: Rows) -> Grid:
        """Some rows, given in order. A run of them shares this grid's text."""
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            run = slice(rows[0], rows[-1] + 1)
            return Grid([cells[run] for cells in self.columns], self.lines[run], self.lengths[run])
        return Grid([pick(cells, rows) for cells in self.columns], self.lines[rows], self.lengths[rows])

    def padded(self, width: int) -> Self:
        if width <= len(self.columns):
            return self
        blank = pa.repeat("", len(self.columns[0]))
        return replace(self, columns=self.columns + [blank] * (width - len(self.columns)))

    def trimmed(self) -> Self:
        return replace(self, columns=map_parts(trim, self.columns, len(self)))

    def row(self, at: int) -> list[str]:
        return [cells[at].as_py() for cells in self.columns]

    def sample(self, rows: Rows) -> list[Row]:
        ends = _SAMPLE_COLUMNS // 2
        columns = self.columns[:ends] + self.columns[ends:][-ends:]
        return list(zip(*(pick(cells, rows).to_pylist() for cells in columns), strict=True))
