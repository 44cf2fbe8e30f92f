"""Compose a model's matrix from blocks, one for each kind of column."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Rows, chunks
from foldwise.data.encoding.block import Block
from foldwise.data.encoding.categories import Flags, Ranks, fit_flags, fit_ranks
from foldwise.data.encoding.dates import fit_calendar
from foldwise.data.encoding.numbers import Numbers, SparseNumbers, fit_numbers
from foldwise.data.encoding.outcomes import Outcomes
from foldwise.data.encoding.statistics import fit_statistics
from foldwise.data.encoding.text import fit_text
from foldwise.data.encoding.view import View
from foldwise.data.features import Features
from foldwise.stored import formerly, stored

BAND_CELLS = 500_000  # encoded at a time: few enough to stay in the cache, and enough that threads seldom swap the GIL


@stored("blocks")
@dataclass(frozen=True)
class Encoder:
    blocks: list[Block]
    sparse: bool  # whether its matrices are CSR

    def __call__(self, features: Features, rows: Rows | None = None) -> Matrix:
        """The float32 matrix for rows that it has not learned from."""
        rows = np.arange(len(features)) if rows is None else rows
        if self.sparse:
            return _side_by_side(self._parts(features[rows]), sparse=True)
        out = np.empty((len(rows), self.width), np.float32)
        many_steps = features.codes.size or features.texts or sp.issparse(features.numbers)
        for band in chunks(len(rows), max(BAND_CELLS // max(1, self.width), 1000 if many_steps else 1)):
            np.concatenate(self._parts(features[rows[band]]), axis=1, out=out[band], casting="same_kind")
        return out

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def categories(self) -> tuple[int, ...]:
        """The columns of the matrix that hold category codes, which only the native view has."""
        start = 0
        for block in self.blocks:
            if isinstance(block, Ranks):
                return tuple(range(start, start + block.width))
            start += block.width
        return ()

    def _parts(self, features: Features) -> list[Matrix]:
        return [part for block in self.blocks for part in block(features)]


def fit_encoder(features: Features, y: Array, view: View, groups: Array | None = None) -> tuple[Encoder, Matrix]:
    """What is learned from these training rows, and their own matrix.

    That matrix is cross-fitted, with `groups` kept whole, so it differs from what the encoder makes of the same
    rows. `y` holds class numbers, or floats for a continuous target.
    """
    scaled = view.form == "scaled"
    numbers = fit_numbers(features.numbers, y, view)
    categories = fit_ranks(features.codes) if view.form == "native" else fit_flags(features.codes)
    direct = Encoder([numbers, categories, fit_calendar(features, waves=scaled)], isinstance(numbers, SparseNumbers))
    outcomes = Outcomes(y, groups)
    fitted = [*fit_statistics(features, outcomes, scaled=scaled), *fit_text(features, outcomes, view)]
    if not fitted:
        return direct, direct(features)
    parts = [direct(features), *(each.training for each in fitted)]
    encoder = Encoder([*direct.blocks, *(each.block for each in fitted)], any(map(sp.issparse, parts)))
    return encoder, _side_by_side(parts, sparse=encoder.sparse)


def _side_by_side(parts: list[Matrix], *, sparse: bool) -> Matrix:
    if not sparse:
        return np.concatenate(parts, axis=1, dtype=np.float32)
    return sp.hstack([sp.csr_matrix(part, dtype=np.float32) for part in parts], format="csr")


@formerly("encoder")
def _from_numbers_and_levels(kept: Array | None, numbers: Numbers | SparseNumbers, levels: list[Array]) -> Encoder:
    return Encoder([replace(numbers, kept=kept), Flags(levels)], isinstance(numbers, SparseNumbers))
