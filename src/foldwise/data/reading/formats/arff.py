"""Weka's ARFF. SciPy's reader takes neither text attributes, sparse rows nor letters beyond ASCII."""

import re

from foldwise.data import limits
from foldwise.data.reading.cells import strings
from foldwise.data.reading.table import Table, distinct_names
from foldwise.errors import InputError

SIGNATURE = re.compile(rb"(?i)\s*+(?:%.*+\s*+)*+@relation")

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_CELL = re.compile(rf"(?:^|[,\t])\s*((?:\d+\s+)?(?:{_QUOTED})|[^,\t%]*)\s*?(?=[,\t%]|$)(?:%.*)?")


def read_arff(content: bytes) -> Table:
    numbered = enumerate(map(str.strip, content.decode().split("\n")), 1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    attributes = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            attributes.append((_unquote(attribute[1]), attribute[2]))
    data = list(lines)
    if not attributes or not data:
        raise InputError("The ARFF file has no @attribute lines, or no rows after @data. Check that it is whole.")
    limits.check_shape(len(data), len(attributes))
    # A sparse row leaves out zeros, and a nominal attribute's zero is its first value.
    zeros = [_cells(kind.strip("{}"))[0] if kind.startswith("{") else "0" for _, kind in attributes]
    rows = [_row(number, line, zeros) for number, line in data]
    names = distinct_names(name for name, _ in attributes)
    nominal = frozenset(name for name, (_, kind) in zip(names, attributes, strict=True) if kind.startswith("{"))
    columns = [strings(cells) for cells in zip(*rows, strict=True)]
    return Table(names, columns, categories=nominal, reading={"format": "ARFF"})


def _row(number: int, line: str, zeros: list[str]) -> list[str]:
    if line.startswith("{"):
        entries = (entry.split(None, 1) for entry in _CELL.findall(line.strip("{}")) if entry)
        row = dict(enumerate(zeros)) | {int(at): _unquote(cell) for at, cell in entries}
        cells = list(row.values())
    else:
        cells = _cells(line)
    if len(cells) != len(zeros):
        raise InputError(f"Line {number} has {len(cells)} values for {len(zeros)} attributes. Correct or remove it.")
    return cells


def _cells(line: str) -> list[str]:
    return [_unquote(cell) for cell in _CELL.findall(line)]


def _unquote(cell: str) -> str:
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if cell.startswith(("'", '"')) else cell.strip()
