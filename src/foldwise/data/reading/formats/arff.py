"""Weka's ARFF. SciPy's reader takes neither text attributes, sparse rows nor letters beyond ASCII."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data import limits
from foldwise.data.reading.cells import GAP_WORDS, among, matches
from foldwise.data.reading.formats.java_dates import parse_java_dates
from foldwise.data.reading.table import Cells, Table, distinct_names
from foldwise.errors import InputError

SIGNATURE = re.compile(rb"(?i)\s*+(?:%.*+\s*+)*+@relation")

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote counts only at the start of a value, so that O'Neil needs none.
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_VALUE = re.compile(rf"({_QUOTED}|[^,\t]*+)(?:\s*,\s*|\s+|$)")
_WORD = re.compile(rf"{_QUOTED}|[^,\s]+")
_ENTRY = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,]*)\s*(?:,|$)")
_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*\}$")
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Line:
    number: int
    text: str  # without its comment


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # "numeric", "nominal", "string" or "date"
    omitted: str | None  # the value that a sparse row leaves out
    date_format: str | None = None


def read_arff(content: bytes, gaps: Collection[str]) -> Table:
    """`gaps` are the user's own marks, which a numeric or date attribute may hold too."""
    lines = _lines(content)
    attributes = _header(lines)
    data = list(lines)
    if not attributes or not data:
        raise InputError("The ARFF file has no @attribute lines, or no rows after @data. Check that it is whole.")
    limits.check_shape(len(data), len(attributes))
    weights = [_WEIGHT.search(line.text) for line in data]
    rows = [_row(_without(weight, line), attributes) for weight, line in zip(weights, data, strict=True)]
    columns = [
        _column(attribute, cells, data, gaps)
        for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=True)
    ]
    names = distinct_names(attribute.name for attribute in attributes)
    nominal = frozenset(name for name, each in zip(names, attributes, strict=True) if each.kind == "nominal")
    set_aside = {}
    if any(weights):
        # In front, so that `--target last` still names the last attribute.
        weight_name = distinct_names([*names, "weight"])[-1]
        names = (weight_name, *names)
        columns.insert(0, np.array([float(weight[1]) if weight else 1.0 for weight in weights]))
        set_aside[weight_name] = "row weights"
    return Table(names, columns, categories=nominal, set_aside=set_aside)


def _lines(content: bytes) -> Iterator[_Line]:
    for number, text in enumerate(content.decode().split("\n"), 1):
        if "%" in text:
            text = _BEFORE_COMMENT.findall(text)[0]
        if text.strip():
            yield _Line(number, text.strip())


def _header(lines: Iterator[_Line]) -> list[_Attribute]:
    attributes = []
    for line in lines:
        if line.text.lower().startswith("@data"):
            break
        if declared := _ATTRIBUTE.match(line.text):
            attributes.append(_attribute(line.number, _unquote(declared[1]), declared[2]))
    return attributes


def _attribute(number: int, name: str, declaration: str) -> _Attribute:
    if declaration.startswith("{"):
        return _Attribute(name, "nominal", omitted=_values(declaration.strip("{} \t"))[0])
    kind, *format = declaration.split(None, 1)
    match kind.lower():
        case "numeric" | "real" | "integer":
            return _Attribute(name, "numeric", omitted="0")
        case "string":
            return _Attribute(name, "string", omitted="")
        case "date":
            return _Attribute(name, "date", omitted=None, date_format=_unquote(format[0]) if format else None)
    raise InputError(
        f'Line {number} gives "{name}" the type {kind}. Use numeric, string, date or a list of values in braces.'
    )


def _without(weight: re.Match[str] | None, line: _Line) -> _Line:
    if weight is None:
        return line
    return _Line(line.number, line.text[: weight.start()].rstrip().removesuffix(",").rstrip())


def _row(line: _Line, attributes: Sequence[_Attribute]) -> Sequence[str | None]:
    if line.text.startswith("{"):
        return _sparse_row(line, attributes)
    values = _values(line.text)
    if len(values) != len(attributes):  # Weka also takes spaces between values
        words = [_unquote(word) for word in _WORD.findall(line.text)]
        if len(words) == len(attributes) and len(values) == 1:
            return words
        raise InputError(
            f"Line {line.number} has {len(values)} values for {len(attributes)} attributes. Correct or remove it."
        )
    return values


def _sparse_row(line: _Line, attributes: Sequence[_Attribute]) -> list[str | None]:
    entries = line.text[1:].removesuffix("}")
    if not line.text.endswith("}") or _ENTRY.sub("", entries).strip():
        raise InputError(f"Line {line.number} is not a sparse row such as {{0 1.5, 3 yes}}. Correct or remove it.")
    row = [attribute.omitted for attribute in attributes]
    for index, value in _ENTRY.findall(entries):
        if int(index) >= len(row):
            raise InputError(
                f"Line {line.number} has the index {index}, past the last attribute. Correct or remove it."
            )
        row[int(index)] = _unquote(value)
    return row


def _values(text: str) -> list[str]:
    values = [_unquote(value) for value in _VALUE.findall(text)]
    return values if text.endswith(",") or not text else values[:-1]  # the end of the text matches once more


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _column(attribute: _Attribute, cells: Sequence[str | None], lines: Sequence[_Line], gaps: Collection[str]) -> Cells:
    """Numbers and dates are what they are declared to be, so nothing is left to guess about them."""
    text = pa.array(cells, pa.string())
    if attribute.kind == "numeric":
        values = pc.if_else(matches(text, _NUMBER), text, "nan").cast(pa.float64()).to_numpy()
    elif attribute.kind == "date":
        values = _dates(cells, attribute.date_format)
    else:
        return text
    unread = np.flatnonzero(np.isnan(values))
    if len(invalid := unread[~among(text.take(unread).fill_null(""), [*GAP_WORDS, *gaps])]):
        row = int(invalid[0])
        raise InputError(
            f'Line {lines[row].number} has "{cells[row]}" for the {attribute.kind} attribute "{attribute.name}". '
            "Write it as the attribute is declared, or name it with --gaps."
        )
    return values


def _dates(cells: Sequence[str | None], format: str | None) -> Array:
    omitted = np.array([cell is None for cell in cells])
    return np.where(omitted, np.datetime64(0, "us"), parse_java_dates(cells, format))  # a date's zero is 1970
