"""Find a file's header, and pass on the rows below it that are data, counting the others."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Array, Rows
from foldwise.data.reading.cells import flags, pick
from foldwise.data.reading.formats.grid import Grid
from foldwise.data.reading.formats.layout import Body, Row, find_header
from foldwise.data.reading.formats.orange import Declarations
from foldwise.errors import InputError

SAMPLE_ROWS = 500
_FOOTER_WITHIN = 50


@dataclass(frozen=True)
class Top:
    """What the first rows of a file tell."""

    body: Body
    header: Grid | None  # of one row
    declared: Declarations | None
    usual_length: int  # of a line of data


@dataclass(frozen=True)
class DataRows:
    """A run of a table's rows. The file's first run has at least `SAMPLE_ROWS` of them, or all."""

    top: Top
    grid: Grid
    passed_over: Counter[str]  # since the file's start, by sort of row


def find_data_rows(grids: Iterator[Grid], header_line: int | None, expected: Collection[str]) -> Iterator[DataRows]:
    """`grids` are a file's rows in order. Where they are cut makes no difference to what is data."""
    grids = (grid.trimmed() for grid in grids)
    grid = _opening(grids, header_line)
    top, start, passed_over = _find_top(grid, header_line, expected)
    grid = replace(grid.take(np.arange(start, len(grid))), blank_lines=grid.blank_lines)
    for following in grids:
        # The last rows wait for what follows, since a total is a footer only if no data comes after it.
        data = grid.occupied & ~_repeats(grid, top.header) & ~_comments(grid)
        if data.sum() > SAMPLE_ROWS + _FOOTER_WITHIN:
            end = _last(data, _FOOTER_WITHIN + 1)[0]
            rows = _sift(replace(grid.take(np.arange(end)), blank_lines=grid.blank_lines), top, passed_over, last=False)
            yield rows
            grid, passed_over = grid.take(np.arange(end, len(grid))), rows.passed_over
        grid += following
    yield _sift(grid, top, passed_over, last=True)


def _opening(grids: Iterator[Grid], header_line: int | None) -> Grid:
    """Enough rows to find the header and the first data."""
    grid = next(grids)
    while (grid.occupied & (grid.lines > (header_line or 0))).sum() < SAMPLE_ROWS:
        if (following := next(grids, None)) is None:
            break
        grid += following
    return grid


def _find_top(grid: Grid, header_line: int | None, expected: Collection[str]) -> tuple[Top, int, Counter[str]]:
    """Also the row at which the data starts, and the counts of what stands above it."""
    if not len(head := _first(grid.occupied, SAMPLE_ROWS)):
        raise InputError("The file is empty.")
    sample = grid.sample(head)
    body = Body.of(sample)
    declared = _declarations(grid, head, header_line)
    at = int(head[0]) if declared else _header_row(grid, head, sample, body, header_line, expected)
    if at is None:
        header = None
        above = start = int(head[next((at for at, row in enumerate(sample) if not _is_title(row, body)), 0)])
    else:
        header = grid.take(np.array([at]))
        above, start = at, int(head[1 + declared.rows]) if declared else at + 1
    counts = Counter({"rows of types and roles": declared.rows if declared else 0})
    counts["rows above the table"] = int(grid.occupied[:above].sum())

    below = start + _first(grid.occupied[start:], SAMPLE_ROWS)
    first = below[~_repeats(grid.take(below), header)][:2]
    if header is not None and len(first) > 1 and body.is_units(grid.sample(first)[0]):
        counts.update({"repeated headers": int((below < first[0]).sum()), "rows of units": 1})
        start, first = int(first[0]) + 1, first[1:]
    counts["empty rows"] = int((~grid.occupied[:start]).sum())
    return Top(body, header, declared, int(grid.lengths[first[:1]].sum())), start, counts


def _declarations(grid: Grid, head: Rows, header_line: int | None) -> Declarations | None:
    if header_line not in (None, grid.lines[head[0]]):
        return None
    return Declarations.find([grid.row(at) for at in head[:4]])


def _header_row(
    grid: Grid, head: Rows, sample: list[Row], body: Body, line: int | None, expected: Collection[str]
) -> int | None:
    if line is None:
        at = find_header(sample, grid.lines[head].tolist(), body, expected)
        return None if at is None else int(head[at])
    if line and line not in grid.lines:
        raise InputError(f"--header {line} names a line that is blank or not in the file.")
    return int(np.searchsorted(grid.lines, line)) if line else None


def _is_title(row: Row, body: Body) -> bool:
    return not (body.is_wide(row) or body.values(row) or body.recurring_words(row))


def _sift(grid: Grid, top: Top, passed_over: Counter[str], *, last: bool) -> DataRows:
    """`last` says that the file ends with this grid."""
    data, counts = grid.occupied.copy(), passed_over.copy()

    def strike(sort: str, rows: Rows) -> None:
        data[rows] = False
        counts[sort] += len(rows)

    strike("repeated headers", np.flatnonzero(data & _repeats(grid, top.header)))
    if last:
        strike("rows below the table", _footer(grid, data, top))
    strike("comment lines", np.flatnonzero(data & _comments(grid)))

    # A line of bare separators among the data is a row of gaps, which `predict` must answer.
    gaps = np.flatnonzero(~grid.occupied)
    end = _last(data, 1).max(initial=0) if last else len(grid)
    among_data = (gaps < end) & (grid.lengths[gaps] > 1)
    data[gaps[among_data]] = True
    counts["empty rows"] += int((~among_data).sum()) + grid.blank_lines
    return DataRows(top, grid.take(np.flatnonzero(data)), counts)


def _repeats(grid: Grid, header: Grid | None) -> Array:
    """Whether each row says the header again, as when files are joined end to end."""
    if header is None:
        return np.zeros(len(grid), bool)
    first, *others = header.padded(len(grid.columns)).row(0)
    repeats = flags(pc.equal(grid.columns[0], first)).copy()
    for cells, name in zip(grid.columns[1:], others, strict=True):
        if not repeats.any():
            break
        repeats[repeats] = flags(pc.equal(pick(cells, np.flatnonzero(repeats)), name))
    return repeats


def _comments(grid: Grid) -> Array:
    lone = grid.lengths == 1
    lone[lone] = flags(pc.starts_with(pick(grid.columns[0], np.flatnonzero(lone)), "#"))
    return lone


def _footer(grid: Grid, data: Array, top: Top) -> Rows:
    last = _last(data, _FOOTER_WITHIN + 1)[1:]
    rows, ragged = grid.sample(last), grid.lengths[last] != top.usual_length
    while rows and any(rows[-1]) and top.body.is_footer(rows[-1], ragged=ragged[len(rows) - 1]):
        rows.pop()
    return last[len(rows) :]


def _first(mask: Array, count: int) -> Rows:
    """The first rows of a mask, without listing a million others."""
    near = np.flatnonzero(mask[: 100 * count])
    return (near if len(near) >= count else np.flatnonzero(mask))[:count]


def _last(mask: Array, count: int) -> Rows:
    return (len(mask) - 1 - _first(mask[::-1], count))[::-1]
