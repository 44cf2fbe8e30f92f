"""Read a rival: the scores or predictions of a rule that is already in use."""

import numpy as np

from foldwise.arrays import Array
from foldwise.data.columns.beside import Beside
from foldwise.data.columns.infer import as_category
from foldwise.data.columns.labels import class_numbers
from foldwise.data.features import GAP
from foldwise.data.reading.table import Table
from foldwise.data.weights import numbers_in_every_row
from foldwise.errors import InputError
from foldwise.wording import counted, listed


def read_rival(table: Table, name: str, beside: Beside, classes: Array) -> Array:
    """(rows,) float64. Predicted labels of two classes become their class numbers, 0 and 1."""
    numeric = beside.numbers(table, name)
    if not len(classes) or (numeric is not None and (len(classes) > 2 or len(np.unique(numeric.values)) > 2)):
        return numbers_in_every_row(table, name, beside, "--against")
    if len(classes) > 2:
        raise InputError(
            f'--against takes predicted labels only for two classes, and there are {len(classes)}. Remove "{name}".'
        )
    column = as_category(table[name], keep_case=beside.reading.keep_case)
    labels = column.levels.to_pylist()
    numbers = class_numbers(classes, labels)
    if unknown := [label for label, number in zip(labels, numbers, strict=True) if number is None]:
        if numeric is not None:
            return numbers_in_every_row(table, name, beside, "--against")
        raise InputError(
            f'--against needs numbers or predicted labels, and "{name}" holds {listed(unknown, 3)}. '
            f"The classes are {listed(classes.tolist())}."
        )
    if gaps := int((column.values == GAP).sum()):
        raise InputError(
            f'--against needs a value in every row, and "{name}" lacks one in {counted(gaps, "row")}. '
            "Fill them in, or remove those rows."
        )
    return np.array(numbers, np.float64)[column.values]
