"""Rows made from two others: some columns of one, and the rest of another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Matrix, Rows, chunks, is_sparse
from foldwise.data.columns.schema import Schema
from foldwise.data.features import Features

# From the numbers of new rows and positions in the schema's names, which broadcast: whether each cell is lent.
type Lends = Callable[[Array, Array], Array]

MOST_CELLS = 2_000_000  # that are spliced at a time


@dataclass(frozen=True)
class Batch:
    """Rows in both forms that a model may read."""

    schema: Schema
    features: Features
    raw: Any = None  # None unless a model takes the rows as they were given

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: slice) -> Batch:
        raw = self.raw.iloc if isinstance(self.raw, pd.DataFrame) else self.raw
        return Batch(self.schema, self.features[rows], None if raw is None else raw[rows])

    def positions(self, names: list[str]) -> Array:
        """Among the schema's names."""
        if len(names) == len(self.schema.names):
            return np.arange(len(names))
        position = {name: at for at, name in enumerate(self.schema.names)}
        return np.array([position[name] for name in names], np.intp)

    def parts(self, rows: int) -> list[slice]:
        """So many spliced rows, cut to fit in memory."""
        width = (self.features.numbers.size + self.features.codes.size) // len(self)  # if sparse, those stored
        return chunks(rows, MOST_CELLS // max(1, width, 200 * len(self.features.texts)))

    def spliced(self, own: Rows, lent: Rows, lends: Lends) -> Batch:
        """A new row for each of the rows `own`, with some cells from the matching one of `lent`."""
        schema, features, new = self.schema, self.features, np.arange(len(own))

        def matrix(cells: Matrix, positions: Array) -> Matrix:
            if not is_sparse(cells):
                return np.where(lends(new[:, np.newaxis], positions), cells[lent], cells[own])
            kept, taken = cells[own], cells[lent]
            for part, is_lent in ((kept, False), (taken, True)):
                part.data[lends(new.repeat(np.diff(part.indptr)), positions[part.indices]) != is_lent] = 0
            return kept + taken

        def sources(position: int) -> Rows:
            return np.where(lends(new, np.array(position)), lent, own)

        numbers = matrix(features.numbers, self.positions(schema.measured))
        codes = matrix(features.codes, self.positions(schema.categories))
        texts = tuple(text[sources(at)] for text, at in zip(features.texts, self.positions(schema.texts), strict=True))
        if self.raw is None:
            raw = None
        elif isinstance(self.raw, np.ndarray) or is_sparse(self.raw):
            raw = matrix(self.raw, np.arange(len(schema.names)))
        else:
            raw = _gathered(self.raw, sources)
        return Batch(schema, Features(numbers, codes, features.dates, texts), raw)


def _gathered(frame: Any, sources: Callable[[int], Rows]) -> Any:
    """A frame of pandas or polars in which each column has its own choice of rows."""
    if not isinstance(frame, pd.DataFrame):
        return type(frame)([column.gather(sources(at)) for at, column in enumerate(frame)])
    columns = [column.take(sources(at)).reset_index(drop=True) for at, (_, column) in enumerate(frame.items())]
    return pd.concat(columns, axis=1).set_axis(frame.columns, axis=1)
