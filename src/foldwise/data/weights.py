"""How much each row counts."""

import numpy as np

from foldwise.arrays import Array
from foldwise.data.columns.beside import Beside
from foldwise.data.finding import Finding
from foldwise.data.reading.cells import as_strings
from foldwise.data.reading.table import Table
from foldwise.errors import InputError
from foldwise.wording import counted

_LARGEST_MEAN_COUNT = 1000  # beyond it whole numbers are amounts, such as the people whom a survey's row stands for


def read_weights(table: Table, name: str, beside: Beside) -> Array:
    """As they were given, zeros included."""
    weights = numbers_in_every_row(table, name, beside, "--weights")
    if negative := int((weights < 0).sum()):
        raise InputError(
            f'--weights cannot be negative, and "{name}" is in {counted(negative, "row")}, down to '
            f"{weights.min():g}. Correct them; a weight of 0 leaves a row out."
        )
    if not weights.any():
        raise InputError(f'Every weight in "{name}" is 0, so no row is left. Check --weights.')
    return weights


def numbers_in_every_row(table: Table, name: str, beside: Beside, option: str) -> Array:
    if (column := beside.numbers(table, name)) is None:
        example = as_strings(table[name][:1])[0].as_py()
        raise InputError(f'{option} needs numbers, and "{name}" holds values such as "{example}". Check the column.')
    if len(gaps := np.flatnonzero(~np.isfinite(column.values))):
        cell = as_strings(table[name].take(gaps[:1]))[0].as_py()
        first = f'holds "{cell}"' if cell else "is blank"
        raise InputError(
            f'{option} needs a number in every row, and "{name}" lacks one in {counted(len(gaps), "row")}; the first '
            f"{first}. Fill them in, or remove those rows."
        )
    return column.values


def scaled(weights: Array) -> Array:
    """Counts stay as they are. Other weights get a mean of 1, so that their unit does not act as a penalty's."""
    shares = weights / weights.max()  # whose sum cannot overflow
    if not (weights % 1).any() and shares.mean() * weights.max() <= _LARGEST_MEAN_COUNT:
        return weights
    return np.maximum(shares / shares.mean(), np.finfo(np.float64).tiny)


def weightless(name: str, count: int) -> list[Finding]:
    message = f"Left out {counted(count, 'row')} of weight 0."
    return [Finding("zero-weight", (name,), message, "Give a row a weight above 0 to use it.")] if count else []
