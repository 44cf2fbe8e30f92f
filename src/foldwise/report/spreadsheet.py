"""CSV in which text stays text."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_defused))
    return safe.rename(columns=_defused).to_csv(index=False, header=header, lineterminator="\r\n")


def _defused(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
