"""Read the target, as classes or as numbers."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.data.columns.beside import Beside
from foldwise.data.columns.labels import Labels, TooManyClasses, check_classes, read_labels
from foldwise.data.columns.rule import stray_cells
from foldwise.data.columns.schema import blank_out
from foldwise.data.reading.cells import distinct, is_text
from foldwise.data.reading.containers import as_cells, as_column, check_aligned, given_column
from foldwise.data.reading.table import Table
from foldwise.errors import InputError
from foldwise.wording import listed

UNNAMED = "target"  # the name of labels that have none


def name_of(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else UNNAMED


def one_a_row(table: Table, values: Any, role: str) -> Any:
    """Values that the caller gave apart from the table."""
    check_aligned(table.given, values, role)
    return as_column(values, len(table), role)


def read_target(table: Table, y: Any, column: str | None, beside: Beside, task: str | None) -> Labels:
    """With no `task`, numbers are a regression if they look continuous or are too many to be classes."""
    if task == "regression":
        return _varying(read_numbers(table, y, column, beside))
    try:
        labels = read_classes(table, y, column, beside)
        check_classes(labels, insisted=task == "classification")
    except TooManyClasses:
        if task is None and (numbers := _as_numbers(table, y, column, beside)) is not None:
            return _varying(numbers)
        raise
    return labels


def read_classes(table: Table, y: Any, column: str | None, beside: Beside) -> Labels:
    name, cells, from_file = _source(table, y, column)
    return read_labels(name, cells, beside.reading, from_file=from_file)


def read_numbers(table: Table, y: Any, column: str | None, beside: Beside) -> Labels:
    if (numbers := _as_numbers(table, y, column, beside)) is not None:
        return numbers
    name, cells, _ = _source(table, y, column)
    examples = distinct(cells if is_text(cells) else as_cells(cells))[0][:3].to_pylist()
    raise InputError(
        f'A regression needs numbers, and the target "{name}" holds {listed(examples)}. Check --target and --task.'
    )


def _source(table: Table, y: Any, column: str | None) -> tuple[str, Any, bool]:
    """The target's name, its cells, and whether they come from a file."""
    if y is not None:
        return name_of(y), one_a_row(table, y, "y"), False
    if column is None:
        return UNNAMED, table.labels, True
    if table.given is None:
        return column, table[column], True
    return column, given_column(table.given, table.positions[column]), False


def _as_numbers(table: Table, y: Any, column: str | None, beside: Beside) -> Labels | None:
    name, cells, _ = _source(table, y, column)
    if column is None or table.matrix is not None:
        table = Table((name,), [cells if is_text(cells) else as_cells(cells)])
    table = blank_out(table, beside.reading.gaps)
    if (typed := beside.numbers(table, name)) is None:
        return None
    strays = stray_cells(name, typed.rule, table[name], typed.values)
    labels = Labels(name, np.where(np.isfinite(typed.values), typed.values, np.nan), np.empty(0))
    return replace(labels, findings=(strays,)) if strays else labels


def _varying(labels: Labels) -> Labels:
    values = labels.y[labels.present]
    if not len(values) or values.min() == values.max():
        found = f"one value only, {values[0]:g}" if len(values) else "no values"
        raise InputError(f'The target "{labels.name}" has {found}. Check --target; there is nothing to predict.')
    return labels
