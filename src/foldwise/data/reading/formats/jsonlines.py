"""JSON Lines: one object on each line."""

import json
import re
from dataclasses import replace
from typing import Any

from foldwise.data import limits
from foldwise.data.reading.containers import from_frame, records_frame
from foldwise.data.reading.table import Table
from foldwise.errors import InputError

SIGNATURE = re.compile(rb'\s*+\{[ \t]*+".*\}[ \t]*\n')


def read_json_lines(content: bytes) -> Table:
    limits.check(content.count(b"\n"), limits.ROWS, "rows")
    records = [_record(number, line) for number, line in enumerate(content.split(b"\n"), 1) if line.strip()]
    return replace(from_frame(records_frame(records)), reading={"format": "JSON Lines"})


def _record(number: int, line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {number} is not JSON ({error.msg}). Correct or remove it.") from None
    if not isinstance(record, dict):
        raise InputError(f'Line {number} is not an object such as {{"name": 1}}. Correct or remove it.')
    return record
