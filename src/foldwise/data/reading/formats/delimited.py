"""Delimited text: find the separator, and split the lines into a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from foldwise.arrays import Array
from foldwise.data import limits
from foldwise.data.options import Reading
from foldwise.data.reading.cells import pieces, scan
from foldwise.data.reading.formats.cutting import find_table, find_table_parts
from foldwise.data.reading.formats.grid import Grid
from foldwise.data.reading.table import Cells, Content, Table, loosely
from foldwise.data.reading.text import numbered
from foldwise.errors import InputError
from foldwise.workers import Shared

# Ties go to the earlier one, since commas also turn up inside numbers.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_NO_SEPARATOR = "\x1f"  # for a file of one column: a character that text does not hold
_NAMES = {separator: name for name, separator in _SEPARATORS.items()} | {_NO_SEPARATOR: "none"}
_FEED = ord("\n")
_HEAD_LINES = 200
_HEAD_BYTES = 1 << 18
_BLOCK_BYTES = 1 << 22
_COLUMN_BYTES = 1 << 14  # of a block; every piece of every column costs calls, so a wide table takes larger blocks
# A row's text: up to a line feed that is not in a quoted cell.
_ROW = re.compile(rb'(?:[^\n"]++|(?<![^\n\t;|,])"(?:[^"]++|"")*+"(?=[\n\t;|,])|")*+\n')


def _restore_cell_limit(limit: int, last: bool) -> None:
    if last:
        csv.field_size_limit(limit)


# Python's reader refuses a cell of over 128 kB, by a setting of the whole process.
_long_cells = Shared(take=lambda: csv.field_size_limit(limits.BYTES), leave=_restore_cell_limit)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    width: int  # cells in most lines
    spaced: bool  # whether spaces stand before quotes

    @classmethod
    def of(cls, content: Content, reading: Reading, expected: Collection[str]) -> Self:
        head = _head(content)
        with _long_cells:
            separator = _given(reading.separator) if reading.separator else _guess(head, expected)
            width, _ = _shape(head, separator)
        rows = "\n".join(head).encode()
        return cls(separator, width, spaced=_unspaced(rows, separator) != rows)

    @property
    def notes(self) -> dict[str, str]:
        return {"separator": _NAMES.get(self.separator, self.separator)}

    def tidy(self, content: Content) -> Content:
        """With one separator between cells, and each quote at its cell's start, where Arrow honours it."""
        if self.separator == " ":
            return re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", content))
        return _unspaced(content, self.separator) if self.spaced else content

    def grid(self, content: Content, first_line: int = 1) -> Grid:
        with _long_cells:
            return _split(content, self.separator, self.width, first_line)


def read_delimited(content: Content, reading: Reading, expected: Collection[str]) -> Table:
    """`content` is UTF-8 whose lines end in a line feed."""
    dialect = _Dialect.of(content, reading, expected)
    return find_table(dialect.grid(dialect.tidy(content)), reading.header, expected).noting(dialect.notes)


def read_delimited_parts(
    blocks: Callable[[], Iterator[bytes]], reading: Reading, expected: Collection[str]
) -> Iterator[Table]:
    dialect = _Dialect.of(next(blocks()), reading, expected)

    def grids() -> Iterator[Grid]:
        return (dialect.grid(block, line) for line, block in numbered(_whole_rows(blocks(), dialect)))

    return (part.noting(dialect.notes) for part in find_table_parts(grids, reading.header, expected))


def _unspaced(content: Content, separator: str) -> bytes:
    """Without the spaces before each quoted cell. The cell is matched whole, so that its own text stays as it is."""
    at_cell_start = b"(?<![^\n%s])" % re.escape(separator.encode())
    return re.sub(at_cell_start + rb' *+("(?:[^"]++|"")*+"?)', rb"\1", content)


def _whole_rows(blocks: Iterable[bytes], dialect: _Dialect) -> Iterator[bytes]:
    """The tidied text, cut only where no quote is open. A quote opens only at a cell's start."""
    within_cell = b"[^\n%s]" % re.escape(dialect.separator.encode())
    rows = re.compile(rb'(?:(?:[^\n"]++|(?<=%s)"|"(?:[^"]++|"")*+")*+\n)*+' % within_cell)
    rest = b""
    for block in blocks:
        text = bytes(dialect.tidy(rest + block))
        end = match.end() if b'"' in text and (match := rows.match(text)) else len(text)
        if end:
            yield text[:end]
        if len(rest := text[end:]) > limits.ROW_BYTES:
            break  # and `_split` names the line of the open quote
    if rest:
        yield rest
        limits.check(len(rest), limits.ROW_BYTES, "bytes in one row")


def _head(content: Content) -> list[str]:
    """The first rows, each as one line: a few even of a very wide file."""
    lines = []
    for row in _ROW.finditer(content):
        if row[0].strip():
            lines.append(row[0][:-1].decode().replace("\n", " "))
        if len(lines) == _HEAD_LINES or (row.end() > _HEAD_BYTES and len(lines) >= 8):
            break
    return lines


def _given(option: str) -> str:
    separator = _SEPARATORS.get(option, "\t" if option == r"\t" else option)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f'--separator takes one ASCII character, "tab" or "space", not "{option}".')
    return separator


def _guess(head: list[str], expected: Collection[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    if head and (declared := re.fullmatch(r'"?sep=(.)"?', head[0])):
        return _given(declared[1])
    if head and len(expected) == 1 and loosely(head[0].strip('"')) in map(loosely, expected):
        return _NO_SEPARATOR
    lines_cut = {separator: _shape(head, separator)[1] for separator in _SEPARATORS.values()}
    best = max("\t;|,", key=lambda separator: lines_cut[separator])
    if lines_cut[" "] > 3 * lines_cut[best]:  # spaces turn up in any text, so they count only when nothing else will do
        return " "
    return best if lines_cut[best] else ","


def _shape(head: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells in a line, other than one, and how many lines have it."""
    lines = (" ".join(line.split()) for line in head) if separator == " " else head
    lengths = Counter(len(row) for row in _records(lines, separator) if len(row) > 1)
    return max(lengths.items(), key=lambda item: item[::-1], default=(1, 0))


def _records(lines: Iterable[str], separator: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _split(content: Content, separator: str, width: int, first_line: int) -> Grid:
    """Arrow splits the lines of `width` cells, Python the rest."""
    characters = np.frombuffer(content, np.uint8)
    line_count = sum(scan(content, lambda band: int(np.count_nonzero(band == _FEED))))
    limits.check_shape(line_count, width)
    ragged: dict[int, str] = {}
    try:
        columns = _split_regular(content, separator, width)
    except pa.ArrowInvalid:
        columns = _split_regular(content, separator, width, ragged)
    count = len(columns[0]) + len(ragged)
    lines: Array = np.arange(1, count + 1, dtype=np.int32)
    if count != line_count:
        lines = np.flatnonzero(np.diff(np.flatnonzero(characters == _FEED), prepend=-1) > 1) + 1
    blank_lines = line_count - len(lines)
    if count != len(lines):
        lines = np.array(list(_first_lines(content, separator, first_line)))
    else:
        lines = lines + (first_line - 1)
    grid = Grid(columns, lines, np.full(count, width, np.int32), blank_lines)
    if ragged:
        rows = [next(_records([text], separator)) for text in ragged.values()]
        grid = _merge(grid, Grid.of(rows, lines[list(ragged)]), np.array(list(ragged)))
    return grid


def _split_regular(content: Content, separator: str, width: int, ragged: dict[int, str] | None = None) -> list[Cells]:
    """The columns of the rows that have `width` cells. Other rows are an error, or go into `ragged`."""
    names = [str(at) for at in range(width)]
    quoted = content.find(b'"', content.find(b"\n")) >= 0  # a cell that spans lines ends below the first
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted)
    block = max(_BLOCK_BYTES, _COLUMN_BYTES * width)
    if ragged is not None:
        block = len(content)  # Arrow also fails on a row that is longer than a block

        def set_aside(row: Any) -> str:
            ragged[row.number - 1] = row.text  # Arrow knows a row's number only on one thread
            return "skip"

        parsing.invalid_row_handler = set_aside
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=ragged is None, block_size=min(block, 1 << 30)),
        parsing,
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table.columns


def _first_lines(content: Content, separator: str, first_line: int) -> Iterator[int]:
    """The line on which each row starts, when some span lines. A lost quote would swallow rows unseen."""
    records = _records(io.TextIOWrapper(io.BytesIO(content), "utf-8"), separator, strict=True)
    line = first_line
    try:
        for record in records:
            if record:
                yield line
            line = records.line_num + first_line
    except csv.Error:
        raise InputError(
            f"Line {line} opens a quote that is not closed at the end of its cell. "
            "Close it, and write a quote inside a cell as two."
        ) from None


def _merge(regular: Grid, ragged: Grid, positions: Array) -> Grid:
    """Put the ragged rows back in their places, padded with blank cells."""
    width = max(len(regular.columns), len(ragged.columns))
    limits.check_shape(len(regular.lines), width)
    is_ragged = np.zeros(len(regular.lines), bool)
    is_ragged[positions] = True
    order = np.argsort(np.argsort(is_ragged, kind="stable"), kind="stable")
    pairs = zip(regular.padded(width).columns, ragged.padded(width).columns, strict=True)
    columns = [pa.concat_arrays(pieces(one) + pieces(other)).take(order) for one, other in pairs]
    lengths = np.concatenate([regular.lengths[~is_ragged], ragged.lengths])[order]
    return Grid(columns, regular.lines, lengths, regular.blank_lines)
