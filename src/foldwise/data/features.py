"""The feature columns of a table, coded once as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Matrix, Rows, is_sparse, scipy_sparse

GAP = -1
UNSEEN = -2


@dataclass(frozen=True)
class Text:
    """One column of text, with its n-grams. Each has a fixed column of a CSR matrix, which holds 1 + log(count)."""

    cells: Array  # (rows,) strings; a gap is an empty one
    words: Matrix
    letters: Matrix

    def __getitem__(self, rows: Rows | slice) -> Text:
        return Text(self.cells[rows], self.words[rows], self.letters[rows])

    @staticmethod
    def stacked(parts: Sequence[Text]) -> Text:
        cells = np.concatenate([part.cells for part in parts])
        return Text(cells, stack([part.words for part in parts]), stack([part.letters for part in parts]))


@dataclass(frozen=True)
class Features:
    """The feature columns as arrays. Coding learns nothing that a split must keep to itself."""

    numbers: Matrix  # (rows, number and date columns), float32 or float64; gaps are NaN, infinities stay
    codes: Array  # (rows, category columns), int32: the level's rank in sorted order, GAP or UNSEEN
    dates: tuple[int, ...] = ()  # the columns of `numbers` that hold days since 1970
    texts: tuple[Text, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows | slice) -> Features:
        return Features(self.numbers[rows], self.codes[rows], self.dates, tuple(text[rows] for text in self.texts))

    @staticmethod
    def stacked(parts: Sequence[Features]) -> Features:
        """The parts' rows, one after another."""
        numbers, codes = stack([part.numbers for part in parts]), stack([part.codes for part in parts])
        texts = tuple(Text.stacked(column) for column in zip(*(part.texts for part in parts), strict=True))
        return Features(numbers, codes, parts[0].dates, texts)

    def all_codes(self) -> Array:
        """For comparing rows: `codes`, then a column for each text in which equal cells have equal numbers."""
        if not self.texts:
            return self.codes
        return np.column_stack([self.codes, *(pd.factorize(text.cells)[0] for text in self.texts)]).astype(np.int32)


def stack(parts: Sequence[Matrix]) -> Matrix:
    return scipy_sparse().vstack(parts, format="csr") if is_sparse(parts[0]) else np.vstack(parts)


def joined(parts: Sequence[Matrix], *, sparse: bool) -> Matrix:
    """The parts' columns, in float32."""
    if not sparse:
        return np.concatenate(parts, axis=1, dtype=np.float32)
    sp = scipy_sparse()
    return sp.hstack([sp.csr_matrix(part, dtype=np.float32) for part in parts], format="csr")
