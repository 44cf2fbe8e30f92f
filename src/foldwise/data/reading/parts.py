"""Read a long file as tables of bounded size, which hold the same cells as the whole."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from foldwise.data import limits
from foldwise.data.options import Reading
from foldwise.data.reading.formats import binary, delimited, jsonlines
from foldwise.data.reading.packing import ZIP, open_unpacked, unpacker
from foldwise.data.reading.source import as_path, binary_format, naming_file, read, text_format
from foldwise.data.reading.table import Table
from foldwise.data.reading.text import detect_encoding, encoding_name, text_blocks


def read_in_parts(source: Any, reading: Reading, expected: Collection[str] = ()) -> Iterator[Table]:
    """The rows of `read`, in order, under the same names and types in every part.

    Long files of delimited text, JSON Lines, Parquet and Feather come in several parts, and anything else in one.
    A part's findings cover all the rows so far. An error comes when its line is reached.
    """
    count = 0
    if (path := as_path(source)) and path.is_file():  # not a pipe, which can be read only once
        with naming_file(path):
            for part in _parts(path, reading, expected):
                count += 1
                yield part
    if not count:
        yield read(source, reading, expected)


def _parts(path: Path, reading: Reading, expected: Collection[str]) -> Iterable[Table]:
    """No part if the file is short, or its format can only be read whole."""
    with open_unpacked(path) as stream:
        start = stream.read(limits.PART_BYTES)
    match binary_format(start):
        case None if len(start) == limits.PART_BYTES and not unpacker(start):
            return _text_parts(path, reading, expected)
        case "Parquet" if not _is_packed(path):
            return binary.read_parquet_parts(path)
        case "Feather" if start.startswith(binary.ARROW_FILE) and not _is_packed(path):
            return binary.read_feather_parts(path)
    return ()


def _is_packed(path: Path) -> bool:
    """A format that keeps its index at the end cannot be read as it is unpacked."""
    with path.open("rb") as file:
        start = file.peek()
    return start.startswith(ZIP) or unpacker(start) is not None


def _text_parts(path: Path, reading: Reading, expected: Collection[str]) -> Iterable[Table]:
    with open_unpacked(path) as stream:
        encoding = reading.encoding or detect_encoding(stream)

    def blocks() -> Iterator[bytes]:
        with open_unpacked(path) as stream:
            yield from text_blocks(stream, encoding)

    match format := text_format(next(blocks())):
        case "delimited text":
            parts = delimited.read_delimited_parts(blocks, reading, expected)
        case "JSON Lines":
            parts = jsonlines.read_json_lines_parts(blocks)
        case _:
            return ()
    return (part.noting({"format": format, "encoding": encoding_name(encoding)}) for part in parts)
