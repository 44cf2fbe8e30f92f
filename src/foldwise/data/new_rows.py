"""Rows to predict, whole or part by part. Nothing is screened, so this imports far less than `load`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from foldwise.data.columns.infer import Conventions, adapt
from foldwise.data.columns.rule import NUMBER
from foldwise.data.columns.schema import Schema
from foldwise.data.columns.tally import Tally
from foldwise.data.features import Features
from foldwise.data.finding import Finding
from foldwise.data.options import Reading
from foldwise.data.reading.cells import is_text
from foldwise.data.reading.containers import as_pandas_text
from foldwise.data.reading.parts import read_in_parts
from foldwise.data.reading.source import read
from foldwise.data.reading.table import Cells, Table
from foldwise.errors import InputError


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: one for each row of the table, in order."""

    features: Features
    raw: Any
    identifiers: pd.DataFrame
    findings: tuple[Finding, ...] = ()
    table: Table | None = None  # as it was read, under training's column names


def load_rows(source: Any, schema: Schema, reading: Reading = Reading()) -> NewRows:
    """Read rows to predict. The target may be absent."""
    table, schema = read_like(source, schema, reading)
    features = schema.code_table(table)
    identifiers = {name: _as_typed(table[name]) for name in schema.identifiers if name in table.positions}
    frame = pd.DataFrame(identifiers, index=pd.RangeIndex(len(table)))
    findings = (*table.findings, *schema.findings(table, features))
    return NewRows(features, schema.select_table(table, features), frame, findings, table)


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


def read_like(source: Any, schema: Schema, reading: Reading) -> tuple[Table, Schema]:
    """New rows under training's column names, and the schema as `reading` amends it for them."""
    schema = replace(schema, gaps=(*schema.gaps, *reading.gaps))
    table = schema.conform(with_rows(read(source, reading, schema.names if schema.named else ())))
    if table.matrix is not None:
        return table, schema
    conventions = Conventions(table, reading)
    rules = {name: adapt(name, schema.rule(name), conventions) for name in schema.names}
    return table, replace(schema, rules={name: rule for name, rule in rules.items() if rule != NUMBER})


def _as_typed(cells: Cells) -> Any:
    return as_pandas_text(cells) if is_text(cells) else cells


def with_rows(table: Table) -> Table:
    if not len(table.names) or not len(table):
        raise InputError("The table has no rows or no columns. Check that it is the right one, and whole.")
    return table
