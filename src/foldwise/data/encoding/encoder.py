"""Compose a model's matrix from blocks, one for each kind of column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Matrix, Rows, chunks, is_sparse
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.block import Block, Lesson, Origin
from foldwise.data.encoding.categories import Ranks, fit_flags, fit_ranks
from foldwise.data.encoding.dates import fit_calendar
from foldwise.data.encoding.numbers import SparseNumbers, fit_numbers
from foldwise.data.encoding.outcomes import Outcomes
from foldwise.data.encoding.statistics import fit_statistics
from foldwise.data.encoding.text import fit_text
from foldwise.data.encoding.view import View
from foldwise.data.features import Features, joined

BAND_CELLS = 500_000  # encoded at a time: few enough to stay in the cache, and enough that threads seldom swap the GIL


@dataclass(frozen=True)
class Encoder:
    blocks: list[Block]
    sparse: bool  # whether its matrices are CSR

    def __call__(self, features: Features, rows: Rows | None = None) -> Matrix:
        """The float32 matrix for rows that it has not learned from."""
        if not self.blocks:
            return np.empty((len(features if rows is None else rows), 0), np.float32)
        if rows is None and len(features) * self.width <= BAND_CELLS:
            return joined(_parts(self.blocks, features), sparse=self.sparse)
        return _matrix(self, features, np.arange(len(features)) if rows is None else rows, [])

    @cached_property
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

    def origins(self, schema: Schema) -> list[Origin]:
        """For each column of the matrix, its name and the columns of `schema` that it comes from."""
        return [origin for block in self.blocks for origin in block.origins(schema)]


@dataclass(frozen=True)
class Learner:
    """One split of a table, from whose training rows an encoder is learned."""

    features: Features  # the whole table's
    train: Rows
    test: Rows
    outcomes: Outcomes  # of the training rows

    @cached_property
    def _training(self) -> Features:
        return self.features[self.train]

    def lessons(self, *, words: bool) -> list[Lesson]:
        """What all views of the split share, if they agree in `words`."""
        features, outcomes = self._training, self.outcomes
        lessons = [*fit_statistics(features, outcomes), *fit_text(features, outcomes, words=words)]
        return [lesson.extended(self.features[self.test]) for lesson in lessons] if len(self.test) else lessons

    def blocks(self, view: View) -> list[Block]:
        """The view's own. They are small beside its matrix, and on a wide table take longer to make."""
        features = self._training
        numbers = fit_numbers(features.numbers, self.outcomes, view)
        categories = (fit_ranks if view.form == "native" else fit_flags)(features.codes, self.outcomes.weights)
        return [numbers, categories, fit_calendar(features, waves=view.form == "scaled")]

    def encode(self, view: View, blocks: Sequence[Block], lessons: Sequence[Lesson]) -> tuple[Encoder, Matrix]:
        """The encoder, and the matrix of the training rows followed by the test rows."""
        lessons = [lesson.scaled() for lesson in lessons] if view.form == "scaled" else lessons
        ready = [lesson.columns for lesson in lessons]
        sparse = isinstance(blocks[0], SparseNumbers) or any(map(is_sparse, ready))
        encoder = Encoder([*blocks, *(lesson.block for lesson in lessons)], sparse)
        return encoder, _matrix(encoder, self.features, np.concatenate([self.train, self.test]), ready)


def fit_encoder(
    features: Features, y: Array, view: View, groups: Array | None = None, weights: Array | None = None
) -> tuple[Encoder, Matrix]:
    """What is learned from these training rows, and their own matrix.

    That matrix is cross-fitted, with `groups` kept whole, so it differs from what the encoder makes of the same
    rows. `y` holds class numbers, or floats for a continuous target. A row of weight 2 counts as two such rows
    in one group.
    """
    learner = Learner(features, np.arange(len(y)), np.arange(0), Outcomes(y, groups, weights))
    return learner.encode(view, learner.blocks(view), learner.lessons(words=view.words))


def _matrix(encoder: Encoder, features: Features, rows: Rows, ready: list[Matrix]) -> Matrix:
    """`ready` holds the columns of the encoder's last blocks for these rows, a matrix for each."""
    blocks = encoder.blocks[: len(encoder.blocks) - len(ready)]
    if encoder.sparse:
        return joined([*_parts(blocks, features[rows]), *ready], sparse=True)
    out = np.empty((len(rows), encoder.width), np.float32)
    many_steps = features.codes.size or features.texts or is_sparse(features.numbers)
    for band in chunks(len(rows), max(BAND_CELLS // max(1, encoder.width), 1000 if many_steps else 1)):
        parts = [*_parts(blocks, features[rows[band]]), *(columns[band] for columns in ready)]
        np.concatenate(parts, axis=1, out=out[band], casting="same_kind")
    return out


def _parts(blocks: Sequence[Block], features: Features) -> list[Matrix]:
    return [part for block in blocks for part in block(features)]
