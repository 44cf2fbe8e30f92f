"""JSON Lines: one object on each line."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from foldwise.data import limits
from foldwise.data.reading.containers import from_frame, records_frame
from foldwise.data.reading.frames import from_frames
from foldwise.data.reading.table import Table
from foldwise.data.reading.text import numbered
from foldwise.errors import InputError

# A comment or a code fence above the objects is no JSON, and the error should say so: such a file is no CSV either.
SIGNATURE = re.compile(rb'\s*+(?:(?:#|//|```).*+\s*+)*+\{[ \t]*+".*\}[ \t]*\n')


def read_json_lines(content: bytes) -> Table:
    limits.check(content.count(b"\n"), limits.ROWS, "rows")
    return from_frame(_frame(1, content))


def read_json_lines_parts(blocks: Callable[[], Iterator[bytes]]) -> Iterator[Table]:
    return from_frames(lambda: (_frame(line, block) for line, block in numbered(blocks()) if block.strip()))


def _frame(first_line: int, content: bytes) -> pd.DataFrame:
    lines = enumerate(content.split(b"\n"), first_line)
    return records_frame([_record(number, line) for number, line in lines if line.strip()])


def _record(number: int, line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {number} is not JSON ({error.msg}). Correct or remove it.") from None
    if not isinstance(record, dict):
        raise InputError(f'Line {number} is not an object such as {{"name": 1}}. Correct or remove it.')
    return record
