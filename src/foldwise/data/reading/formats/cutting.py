"""Cut the table out of a grid of text cells, or out of the grids of a long file one by one."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from foldwise.data.finding import Finding
from foldwise.data.reading.cells import filled
from foldwise.data.reading.formats.data_rows import SAMPLE_ROWS, DataRows, find_data_rows
from foldwise.data.reading.formats.grid import Grid
from foldwise.data.reading.table import Table, distinct_names, positional_names
from foldwise.errors import InputError
from foldwise.wording import counted


@dataclass(frozen=True)
class _Columns:
    width: int  # cells beyond this are an error
    used: list[int]  # those with a name or any text
    names: tuple[str, ...]


def find_table(grid: Grid, header_line: int | None, expected: Collection[str]) -> Table:
    [rows] = find_data_rows(iter([grid]), header_line, expected)
    return next(_tables([rows], _find_columns(iter([rows]))))


def find_table_parts(
    grids: Callable[[], Iterator[Grid]], header_line: int | None, expected: Collection[str]
) -> Iterator[Table]:
    """`grids` is started twice, since a column without a name may have its first text far down."""
    columns = _find_columns(find_data_rows(grids(), header_line, expected))
    return _tables(find_data_rows(grids(), header_line, expected), columns)


def _find_columns(runs: Iterator[DataRows]) -> _Columns:
    first = next(runs)
    names = _names(first)
    empty = [at for at, name in enumerate(names) if not name]
    for rows in chain([first], runs):
        if not (empty := [at for at in empty if not filled(rows.grid.columns[at]).any()]):
            break
    used = sorted(set(range(len(names))).difference(empty))
    if first.top.header is None:  # only position names these columns, so none may move
        return _Columns(len(names), list(range(used[-1] + 1)), positional_names(used[-1] + 1))
    return _Columns(len(names), used, distinct_names(names[at] for at in used))


def _names(first: DataRows) -> list[str]:
    """A name for each column, or a blank."""
    sample, header = first.grid.take(np.arange(min(len(first.grid), SAMPLE_ROWS))), first.top.header
    if header is None:
        return [""] * int(np.median(sample.lengths))
    names = header.row(0)[: header.lengths[0]]
    return ["", *names] if _has_row_names(sample, len(names)) else names


def _has_row_names(sample: Grid, width: int) -> bool:
    """R writes each row's name in front, and no cell for it in the header."""
    if not len(sample) or width < 2 or (sample.lengths != width + 1).any():
        return False
    return bool(filled(sample.columns[width]).any()) and len(pc.unique(sample.columns[0])) == len(sample)


def _tables(runs: Iterable[DataRows], columns: _Columns) -> Iterator[Table]:
    short_count, first_short = 0, None
    for rows in runs:
        grid, header, declared = rows.grid, rows.top.header, rows.top.declared
        _check_width(grid, columns.width)
        if len(short := grid.lines[grid.lengths <= max(columns.used, default=0)]):
            short_count, first_short = short_count + len(short), first_short or int(short[0])
        table = Table(
            columns.names,
            [grid.columns[at] for at in columns.used],
            named=header is not None,
            empty_rows=np.flatnonzero(~grid.occupied),
            findings=(_short_lines(short_count, first_short),) if first_short else (),
            reading={"header": "none" if header is None else int(header.lines[0])},
        )
        table = table.counting({"empty columns": columns.width - len(columns.used), **rows.passed_over})
        yield declared.apply(table) if declared else table


def _check_width(grid: Grid, width: int) -> None:
    extra = [rows[0] for cells in grid.columns[width:] if len(rows := np.flatnonzero(filled(cells)))]
    if extra:
        raise InputError(
            f"Line {grid.lines[min(extra)]} has {grid.lengths[min(extra)]} cells, but the table has {width} columns. "
            "Put quotes around a cell that holds the separator, or set --separator or --header."
        )


def _short_lines(count: int, first: int) -> Finding:
    message = (
        f"Cells are missing from {counted(count, 'line')}, first from line {first}. "
        "They are taken to be the last cells of the row, and read as gaps."
    )
    return Finding("short-lines", (), message, "Check that the file is whole and no separator was lost.")
