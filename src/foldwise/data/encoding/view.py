"""The form in which a family takes a table's columns."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class View:
    """How a family wants its columns.

    Parameters
    ----------
    form : str
        "scaled" and "unscaled" are float32 matrices with no gaps. "native" is unscaled, but keeps gaps as NaN
        and gives categories as codes. "raw" is the rows as the user gave them.
    sparse : bool
        Whether the family can take a CSR matrix.
    selects_columns : bool
        For a high cost by column: of far more columns than rows, the family gets the most telling ones.
    """

    form: Literal["scaled", "unscaled", "native", "raw"] = "scaled"
    sparse: bool = False
    selects_columns: bool = False
