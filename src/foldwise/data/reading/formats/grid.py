"""Cut the table out of a grid of text cells, from a delimited file or a sheet, counting what is left."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Array, Rows
from foldwise.data import limits
from foldwise.data.finding import Finding
from foldwise.data.reading.cells import filled, flags, map_parts, pick, strings, trim
from foldwise.data.reading.formats.layout import Body, Row, find_header
from foldwise.data.reading.formats.orange import Declarations
from foldwise.data.reading.table import Cells, Table, distinct_names, positional_names
from foldwise.errors import InputError
from foldwise.wording import counted

_SAMPLE_ROWS = 500
_SAMPLE_COLUMNS = 60  # half from each end, where identifiers and labels lie
_FOOTER_WITHIN = 50


@dataclass(frozen=True)
class Grid:
    columns: list[Cells]
    lines: Array  # (rows,) each row's line, or its row in the sheet, from 1
    lengths: Array  # (rows,) cells before padding

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], lines: Sequence[int] | Array) -> Self:
        lengths = np.array([len(row) for row in rows], int)
        limits.check_shape(len(rows), lengths.max(initial=0))
        return cls([strings(cells) for cells in zip_longest(*rows, fillvalue="")], np.array(lines, int), lengths)

    def row(self, at: int) -> list[str]:
        return [cells[at].as_py() for cells in self.columns]

    def sample(self, rows: Rows) -> list[Row]:
        ends = _SAMPLE_COLUMNS // 2
        columns = self.columns[:ends] + self.columns[ends:][-ends:]
        return list(zip(*(pick(cells, rows).to_pylist() for cells in columns), strict=True))


def find_table(grid: Grid, header_line: int | None, expected: Collection[str]) -> Table:
    grid = replace(grid, columns=map_parts(trim, grid.columns, len(grid.lines)))
    occupied = _occupied(grid)
    if not len(head := _first(occupied, _SAMPLE_ROWS)):
        raise InputError("The file is empty.")
    sample = grid.sample(head)
    body = Body.of(sample)
    declared = _declarations(grid, head, header_line)
    if declared:
        header: int | None = int(head[0])
    elif header_line is None:
        at = find_header(sample, grid.lines[head].tolist(), body, expected)
        header = None if at is None else int(head[at])
    else:
        header = _row_at(grid, header_line) if header_line else None
    if header is None:
        top = start = int(head[next((at for at, row in enumerate(sample) if not _is_title(row, body)), 0)])
    else:
        top, start = header, header + 1
    if declared:
        start = int(head[1 + declared.rows])
    data = occupied.copy()
    data[:start] = False
    counts = _strike_out(data, grid, header, body)

    # A line of bare separators among the data is a row of gaps, which `predict` must answer.
    gaps = np.flatnonzero(~occupied)
    among_data = (gaps >= start) & (gaps < _last(data, 1).max(initial=0)) & (grid.lengths[gaps] > 1)
    data[gaps[among_data]] = True
    rows = np.flatnonzero(data)
    table = replace(_cut(grid, header, rows), empty_rows=np.searchsorted(rows, gaps[among_data]))
    if declared:
        table = declared.apply(table).counting({"rows of types and roles": declared.rows})
    counts = {"rows above the table": int(occupied[:top].sum()), **counts, "empty rows": int((~among_data).sum())}
    return table.noting({"header": "none" if header is None else int(grid.lines[header])}).counting(counts)


def _declarations(grid: Grid, head: Rows, header_line: int | None) -> Declarations | None:
    if header_line not in (None, grid.lines[head[0]]):
        return None
    return Declarations.find([grid.row(at) for at in head[:4]])


def _occupied(grid: Grid) -> Array:
    occupied = np.zeros(len(grid.lines), bool)
    for cells in grid.columns:
        occupied |= filled(cells)
        if occupied.all():
            break
    return occupied


def _strike_out(data: Array, grid: Grid, header: int | None, body: Body) -> dict[str, int]:
    """Strike from the mask `data` the rows below the header that are no data, and count each sort."""
    counts = {}

    def strike(sort: str, rows: Rows) -> None:
        data[rows], counts[sort] = False, len(rows)

    if header is not None:
        strike("repeated headers", _repeats(grid, header, data))
        if len(first := _first(data, 2)) > 1 and body.is_units(grid.sample(first)[0]):
            strike("rows of units", first[:1])
    strike("rows below the table", _footer(grid, data, body))
    strike("comment lines", _comments(grid, data))
    return counts


def _first(mask: Array, count: int) -> Rows:
    """The first rows of a mask, without listing a million others."""
    near = np.flatnonzero(mask[: 100 * count])
    return (near if len(near) >= count else np.flatnonzero(mask))[:count]


def _last(mask: Array, count: int) -> Rows:
    return (len(mask) - 1 - _first(mask[::-1], count))[::-1]


def _is_title(row: Row, body: Body) -> bool:
    return not (body.is_wide(row) or body.values(row) or body.recurring_words(row))


def _row_at(grid: Grid, line: int) -> int:
    if line not in grid.lines:
        raise InputError(f"--header {line} names a line that is blank or not in the file.")
    return int(np.searchsorted(grid.lines, line))


def _repeats(grid: Grid, header: int, data: Array) -> Rows:
    """The rows that say the header again, as when files are joined end to end."""
    first, *others = grid.columns
    rows = np.flatnonzero(data & flags(pc.equal(first, first[header])))
    for cells in others:
        if len(rows):
            rows = rows[flags(pc.equal(pick(cells, rows), cells[header]))]
    return rows


def _comments(grid: Grid, data: Array) -> Rows:
    lone = np.flatnonzero(data & (grid.lengths == 1))
    return lone[flags(pc.starts_with(pick(grid.columns[0], lone), "#"))]


def _footer(grid: Grid, data: Array, body: Body) -> Rows:
    last, usual = _last(data, _FOOTER_WITHIN + 1)[1:], grid.lengths[_first(data, 1)]
    rows = grid.sample(last)
    while rows and any(rows[-1]) and body.is_footer(rows[-1], ragged=grid.lengths[last[len(rows) - 1]] != usual[0]):
        rows.pop()
    return last[len(rows) :]


def _cut(grid: Grid, header: int | None, rows: Rows) -> Table:
    unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    part = slice(rows[0], rows[-1] + 1) if unbroken else rows
    columns = [cells[part] if unbroken else pick(cells, rows) for cells in grid.columns]
    lengths, lines = grid.lengths[part], grid.lines[part]
    if header is None:
        names, width = [""] * len(columns), int(np.median(lengths))
    else:
        names, width = grid.row(header), int(grid.lengths[header])
        if _has_row_names(columns, lengths, width):
            names, width = ["", *names[:-1]], width + 1
    for cells in columns[width:]:
        if len(extra := np.flatnonzero(filled(cells))):
            raise InputError(
                f"Line {lines[extra[0]]} has {lengths[extra[0]]} cells, but the table has {width} columns. "
                "Put quotes around a cell that holds the separator, or set --separator or --header."
            )
    used = [at for at in range(width) if names[at] or filled(columns[at]).any()]
    if header is None:  # only position names these columns, so none may move
        used = list(range(used[-1] + 1))
    table = Table(
        positional_names(len(used)) if header is None else distinct_names(names[at] for at in used),
        [columns[at] for at in used],
        named=header is not None,
        findings=_short_lines(lines[lengths <= max(used, default=0)]),
    )
    return table.counting({"empty columns": width - len(used)})


def _has_row_names(columns: list[Cells], lengths: Array, width: int) -> bool:
    """R writes each row's name in front, and no cell for it in the header."""
    if not len(lengths) or width < 2 or (lengths != width + 1).any():
        return False
    return bool(filled(columns[width]).any()) and len(pc.unique(columns[0])) == len(lengths)


def _short_lines(lines: Array) -> tuple[Finding, ...]:
    if not len(lines):
        return ()
    message = (
        f"Cells are missing from {counted(len(lines), 'line')}, first from line {lines[0]}. "
        "They are taken to be the last cells of the row, and read as gaps."
    )
    return (Finding("short-lines", (), message, "Check that the file is whole and no separator was lost."),)
