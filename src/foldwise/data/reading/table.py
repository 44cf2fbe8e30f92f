"""A table as it was read, before its columns have types or parts to play."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from mmap import mmap
from typing import Any

import numpy as np

from foldwise.arrays import Array, Matrix, Rows, dense
from foldwise.data.finding import Finding
from foldwise.errors import InputError
from foldwise.wording import listed

type Cells = Any  # one column: a NumPy array of numbers or datetimes, or an Arrow array of text
type Content = bytes | mmap  # a file's bytes


@dataclass(frozen=True)
class Table:
    """Either `columns` of any sort, or one `matrix` of numbers."""

    names: tuple[str, ...]
    columns: Sequence[Cells] = ()
    matrix: Matrix = None
    named: bool = True  # False when the names were made up from positions
    given: Any = None  # the caller's own container
    target: str | None = None  # the target's name, where the format states it
    labels: Array | None = None  # labels that came beside the columns
    image: tuple[int, int] | None = None
    categories: frozenset[str] = frozenset()  # columns that the source declares to be categories
    set_aside: Mapping[str, str] = field(default_factory=dict)  # those it declares to be no features, and why
    omits_zeros: bool = False  # a column that is absent holds zeros
    empty_rows: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    findings: tuple[Finding, ...] = ()
    reading: Mapping[str, str | int] = field(default_factory=dict)  # how it was read, for people

    def __len__(self) -> int:
        return len(self.columns[0]) if self.matrix is None else self.matrix.shape[0]

    def __getitem__(self, name: str) -> Cells:
        position = self.positions[name]
        return self.columns[position] if self.matrix is None else dense(self.matrix[:, [position]]).ravel()

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {loosely(name): name for name in reversed(self.names)}

    def match(self, name: str) -> str | None:
        """This table's spelling of `name`, whatever its spaces and letter case."""
        return name if name in self.positions else self._spellings.get(loosely(name))

    def find(self, wanted: object, option: str) -> str:
        """The column that the user gave to `option`."""
        text = str(wanted).strip()
        if text and (name := self.match(text)):
            return name
        position = {"first": 1, "last": len(self.names)}.get(text, int(text) if text.isdecimal() else 0)
        if 1 <= position <= len(self.names):
            return self.names[position - 1]
        close = get_close_matches(text, self.names, 1)
        hint = f'Did you mean "{close[0]}"?' if close else f"The columns are {listed(self.names, 20)}."
        if len(self.names) == 1 and "separator" in self.reading:
            hint += " If the file has more than one, set --separator."
        elif not self.named and "header" in self.reading:
            hint += " No line was taken for a header; if that is wrong, set --header or --separator."
        raise InputError(f'There is no column "{text}" for {option}. {hint}')

    def take(self, rows: Rows) -> Table:
        if len(rows) == len(self):
            return self
        if self.matrix is not None:
            return replace(self, matrix=self.matrix[rows])
        return replace(self, columns=[cells.take(rows) for cells in self.columns])

    def noting(self, reading: Mapping[str, str | int]) -> Table:
        return replace(self, reading={**reading, **self.reading})

    def counting(self, skipped: Mapping[str, int]) -> Table:
        """Add to the counts of what was passed over."""
        totals = {what: int(self.reading.get(what, 0)) + count for what, count in skipped.items() if count}
        return replace(self, reading={**self.reading, **totals})


def positional_names(count: int) -> tuple[str, ...]:
    return tuple(f"column_{position}" for position in range(1, count + 1))


def distinct_names(header: Iterable[object]) -> tuple[str, ...]:
    """Tidy names. A blank one is made from its position, and a repeated one gets a suffix: a, a_2."""
    stems = [" ".join(str(cell).split()) or f"column_{at}" for at, cell in enumerate(header, 1)]
    spelled, names = set(stems), dict[str, None]()
    copies = dict.fromkeys(stems, 1)
    for stem in stems:
        name = stem
        while name in names or (name != stem and name in spelled):
            copies[stem] += 1
            name = f"{stem}_{copies[stem]}"
        names[name] = None
    return tuple(names)


def loosely(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
