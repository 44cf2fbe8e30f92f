"""Bounds far above real use, which turn a mistake or a damaged file into a message instead of a crash."""

from foldwise.errors import InputError

BYTES = 2_000_000_000  # Arrow addresses a column's text with 32 bits
ROWS = 50_000_000
COLUMNS = 100_000
SPARSE_COLUMNS = 5_000_000
CELLS = 1_000_000_000
SHEET_CELLS = 100_000_000  # a sheet is held as a full rectangle, at 32 bytes a cell
CLASSES = 1_000
ROW_BYTES = 50_000_000  # in a file that is read in parts, where a lost quote would make a row endless

# One part of a long file has about this much text, and at least this many rows.
PART_BYTES = 1 << 21
PART_ROWS = 2_000

# Tables shrink 3 to 30 times. Far beyond that, refusing early saves unpacking gigabytes first.
_EXPANSION = 200
_ALWAYS_UNPACKED = 250_000_000


def check(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"The data has {count:,} {things}, and the limit is {limit:,}. Use a part of it.")


def check_shape(rows: int, columns: int, *, sparse: bool = False) -> None:
    check(rows, ROWS, "rows")
    check(columns, SPARSE_COLUMNS if sparse else COLUMNS, "columns")
    if not sparse:
        check(rows * columns, CELLS, "cells")


def most_unpacked(packed: int) -> int:
    return min(BYTES, max(_ALWAYS_UNPACKED, _EXPANSION * packed))


def check_unpacked(size: int, packed: int) -> None:
    if size > (limit := most_unpacked(packed)):
        raise InputError(
            f"The file unpacks to over {limit:,} bytes, the limit for its size. "
            "Unpack it yourself, or use a part of it."
        )
