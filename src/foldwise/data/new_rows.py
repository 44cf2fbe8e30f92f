"""Rows to predict, part by part, so that a file of any length takes the same memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from foldwise.data.columns.schema import Schema
from foldwise.data.columns.tally import Tally
from foldwise.data.load import NewRows, load_rows
from foldwise.data.options import Reading
from foldwise.data.reading.parts import read_in_parts


def load_rows_in_parts(source: Any, schema: Schema, reading: Reading = Reading()) -> Iterator[NewRows]:
    """The rows of `load_rows`, in order, in one part or more.

    A part's findings cover all the rows so far, so the last part's are those of the file.
    """
    tally = Tally()
    for part in read_in_parts(source, reading, schema.names if schema.named else ()):
        rows = load_rows(part, schema, reading)
        assert rows.table is not None
        tally += schema.tally(rows.table, rows.features)
        yield replace(rows, findings=(*part.findings, *tally.findings()))
