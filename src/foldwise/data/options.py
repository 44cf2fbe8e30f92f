"""How to read a file, and which of its rows and columns to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from foldwise.errors import InputError


@dataclass(frozen=True)
class Reading:
    """Settles what a file leaves open. Whatever is not set is worked out from the file."""

    sheet: str | None = None
    """The workbook's sheet, by name or by position from 1."""
    encoding: str | None = None
    """The text encoding, such as utf-8, cp932 or cp1252."""
    separator: str | None = None
    """The character between cells, or "tab" or "space"."""
    header: int | None = None
    """The line that holds the column names, from 1; 0 if there is none."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, which settles whether 1,234 is above a thousand."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year, which settles 01/02/2024."""
    gaps: Sequence[str] = ()
    """More marks for a missing value, such as NA or -999."""
    keep_case: bool = False
    """Treat labels and categories that differ only in letter case as different."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "gaps", _as_names(self.gaps))


@dataclass(frozen=True)
class Selection:
    """The part that each column plays. A column is given by name, by position from 1, or as first or last."""

    target: str | None = None
    """The column to predict."""
    features: Sequence[str] = ()
    """Predict from these columns only."""
    drop: Sequence[str] = ()
    """Columns to leave out."""
    keep: Sequence[str] = ()
    """Columns to use although they look like identifiers or copies of the target."""
    categories: Sequence[str] = ()
    """Columns that hold categories, whatever they look like."""
    text: Sequence[str] = ()
    """Columns to read as words."""
    groups: Any = None
    """Rows that share a value of this column stay in one fold. "none" turns automatic grouping off."""
    group_pattern: str | None = None
    """A regular expression that extracts the group from an identifier: its first capture, or its match."""
    time: Any = None
    """The column that orders the rows, so that no model trains on the future. "none" never orders them."""
    rows: int | None = None
    """Use this many rows: a stratified sample, or the earliest ones with --time."""
    task: Literal["classification", "regression"] | None = None
    """What the target is. By default, numbers that look continuous are a regression, and all else is classes."""
    weights: Any = None
    """The column that says how much each row counts, in training and in every score."""
    by: Sequence[str] = ()
    """Columns whose values each get a score of their own. A column of many numbers is cut into quartiles."""
    against: Sequence[str] = ()
    """Columns that hold the scores or predictions of an existing rule, to compare the models with."""
    keep_synthetic: bool = False
    """Use rows that look made up by an oversampler such as SMOTE."""
    keep_shared: bool = False
    """Score the test rows that share a subject or a copy with the training rows too."""

    def __post_init__(self) -> None:
        for option in ("features", "drop", "keep", "categories", "text", "by", "against"):
            object.__setattr__(self, option, _as_names(getattr(self, option)))
        if self.task not in (None, "classification", "regression"):
            raise InputError(f'There is no task "{self.task}". Pass --task classification or --task regression.')


def _as_names(given: Any) -> tuple[str, ...]:
    """From Python, one name or number may stand for a list of them."""
    if given is None:
        return ()
    return (str(given),) if isinstance(given, str | int | float) else tuple(map(str, given))
