"""The form in which a family takes a table's columns."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class View:
    """How a family wants its columns.

    Parameters
    ----------
    form : str
        "scaled" and "unscaled" are float32 matrices with no gaps. Their columns are the numbers and dates, flags
        for their gaps, flags for each category's common levels, the dates' weekday, month and hour, the counts
        and cross-fitted target statistics of many-valued categories, and text.

        "native" is "unscaled" without either kind of flag. A number's gaps are NaN if its training rows had any
        (otherwise the median, and zero in a sparse matrix). Each category is one column, listed in
        `Encoder.categories`, which numbers every level of the training rows from 0, commonest first. A gap is a
        level like any other, and a level that training lacked is NaN.

        "raw" is the rows as the user gave them, and "none" is a matrix of no columns, for a model that reads none.
    sparse : bool
        Whether the family can take a CSR matrix.
    selects_columns : bool
        For a high cost by column: of far more columns than rows, the family gets the most telling ones.
    words : bool
        For linear models: text comes as a column for each n-gram, which makes the matrix CSR. Otherwise it is
        reduced to some twenty dense columns.
    """

    form: Literal["scaled", "unscaled", "native", "raw", "none"] = "scaled"
    sparse: bool = False
    selects_columns: bool = False
    words: bool = False
