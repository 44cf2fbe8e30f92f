"""Code a few rows given as dicts, as a request brings them, without building a table.

A rule reads each cell on its own. So a cell is coded the general way once, and what came of it is remembered.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.data.reading.cells import strings
from foldwise.data.reading.containers import as_cells
from foldwise.data.reading.table import Cells

MOST_ROWS = 200  # more are quicker as a table
MOST_REMEMBERED, LONGEST_REMEMBERED = 2000, 100  # cells of a column beside its levels, and characters

_NUMBERS = frozenset({int, float, np.int64, np.float64})
_SCALARS = _NUMBERS | {str, bool, np.bool_, type(None)}

type Record = dict[Any, Any]


def as_records(X: Any) -> Sequence[Record] | None:
    """The rows, if `X` is one flat dict or a short list of them."""
    records = X if type(X) is list else [X]
    if not 0 < len(records) <= MOST_ROWS:
        return None
    flat = all(type(record) is dict and _SCALARS.issuperset(map(type, record.values())) for record in records)
    return records if flat else None


class CellMemory:
    """How one column's cells were coded.

    Parameters
    ----------
    code : function of some cells
        Their codes, or None if any cannot be read.
    levels : sequence of str
        Cells that are likely to come.
    marks : container or None
        For a column of numbers, those that stand for a gap. All others stand for themselves.
    """

    def __init__(
        self, code: Callable[[Cells], Array | None], levels: Sequence[str], marks: Container[float] | None
    ) -> None:
        self._code, self._marks = code, marks
        self._known = self._learn(levels)
        self._room = len(self._known) + MOST_REMEMBERED

    def __call__(self, cells: list[Any]) -> list[float]:
        """Raises KeyError if a cell cannot be read."""
        known, marks = self._known, self._marks
        codes = [
            cell if marks is not None and type(cell) in _NUMBERS and cell not in marks else known.get(_key(cell))
            for cell in cells
        ]
        if None not in codes:
            return codes  # type: ignore[return-value]
        new = self._learn([cell for cell, code in zip(cells, codes, strict=True) if code is None])
        if len(known) < self._room:
            known.update({key: code for key, code in new.items() if len(str(key)) <= LONGEST_REMEMBERED})
        return [new[_key(cell)] if code is None else code for cell, code in zip(cells, codes, strict=True)]

    def _learn(self, cells: Sequence[Any]) -> dict[Hashable, float]:
        """Each type on its own, so that no cell is spelled differently for the sake of another."""
        by_type, learned = defaultdict(list), dict[Hashable, float]()
        for cell in cells:
            by_type[type(cell)].append(cell)
        for kind, alike in by_type.items():
            if (codes := self._code(strings(alike) if kind is str else as_cells(alike))) is not None:
                learned.update(zip(map(_key, alike), codes.tolist(), strict=True))
        return learned


def _key(cell: Any) -> Hashable:
    """To a dict, 1, 1.0 and True are one key, and NaN is not itself."""
    return cell if type(cell) is str else (repr(cell),)
