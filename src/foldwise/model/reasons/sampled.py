"""Shapley values of any model, from walks: a reference row becomes the real one, a column at a time.

Each step's change in score is credited to its column, so a walk's steps add up exactly (Strumbelj and Kononenko,
2010). Every row takes the same walks, so its reasons do not depend on the rows that came with it.
"""

import numpy as np

from foldwise.arrays import Array, Prediction, chunks, dense, softmax
from foldwise.data.columns.schema import Schema
from foldwise.model.background import QUANTILES, Background
from foldwise.model.reasons.parts import Parts
from foldwise.model.reasons.references import dealt, with_references
from foldwise.model.splicing import Batch
from foldwise.model.trained import Trained
from foldwise.stats.calibration import raw_logits
from foldwise.workers import Workers

MOST_STEPS, FEWEST_WALKS = 1024, 4  # for one row: a wide table gets fewer walks
STEPS_AT_A_TIME = 200_000


class Sampled:
    def __init__(self, trained: Trained, background: Background, schema: Schema) -> None:
        self.trained, self.background, width = trained, background, len(schema.names)
        pairs = int(np.clip(MOST_STEPS // width, FEWEST_WALKS, QUANTILES)) // 2
        self.places = dealt(2 * pairs, width)
        forward = np.random.default_rng(1).permuted(np.tile(np.arange(width), (pairs, 1)), axis=1)
        self.turns = np.vstack([forward, width - 1 - forward])  # (walks, columns); reversing cancels much of the noise

    def __call__(self, batch: Batch, workers: Workers) -> Parts:
        rows, walks = len(batch), len(self.turns)
        pool = with_references(batch, self.background, self.places)
        ends = self._predict(pool, workers)
        scores = self._scores(ends)

        def prediction(scores: Array) -> Prediction:
            if self.trained.scale is not None:
                return Prediction(scores[:, 0])
            if ends.decisions is None:
                return self.trained.decision(Prediction.from_probabilities(scores), self.trained.shares)
            return self.trained.decision(Prediction.from_decisions(scores, softmax(scores)), self.trained.shares)

        def contributions(weights: Array) -> Array:
            parts = chunks(rows, STEPS_AT_A_TIME // self.turns.size)
            return np.vstack([self._walk(pool, part, scores[-walks:], weights[part], workers) for part in parts])

        return Parts(scores[-walks:].mean(axis=0), scores[:rows], prediction, contributions)

    def _walk(self, pool: Batch, rows: slice, starts: Array, weights: Array, workers: Workers) -> Array:
        """`starts` are the references' scores. A column in which a row equals the reference needs no step."""
        walks, width = self.turns.shape
        row, walk, column = np.nonzero(_differences(pool[rows], pool[-walks:]))
        order = np.lexsort((self.turns[walk, column], walk, row))
        row, walk, column = row[order], walk[order], column[order]

        def score(steps: slice) -> Array:
            its_walk, turn = walk[steps], self.turns[walk[steps], column[steps]]
            own, lent = rows.start + row[steps], len(pool) - walks + its_walk
            spliced = pool.spliced(own, lent, lambda new, columns: self.turns[its_walk[new], columns] > turn[new])
            return self._scores(self._predict(spliced, workers))

        after = np.vstack([starts[:0], *map(score, pool.parts(len(row)))])
        is_first = np.diff(row * walks + walk, prepend=-1) > 0
        before = np.where(is_first[:, np.newaxis], starts[walk], np.roll(after, 1, axis=0))
        changes = ((after - before) * weights[row]).sum(axis=1)
        return np.bincount(row * width + column, changes, len(weights) * width).reshape(-1, width) / walks

    def _predict(self, batch: Batch, workers: Workers) -> Prediction:
        return self.trained.predict(batch.features, batch.raw, workers)

    def _scores(self, prediction: Prediction) -> Array:
        """What the blend reads of a prediction."""
        classes = len(self.trained.shares)
        if self.trained.scale is not None:
            return prediction.labels[:, np.newaxis]
        if prediction.decisions is not None:
            return raw_logits(prediction, classes)
        if prediction.probabilities is not None:
            return prediction.probabilities.astype(float)
        return np.eye(classes)[prediction.labels]


def _differences(rows: Batch, references: Batch) -> Array:
    """(rows, references, columns)"""
    schema, own, lent = rows.schema, rows.features, references.features
    differs = np.empty((len(rows), len(references), len(schema.names)), bool)
    ours, theirs = dense(own.numbers)[:, np.newaxis], dense(lent.numbers)
    differs[:, :, rows.positions(schema.measured)] = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    differs[:, :, rows.positions(schema.categories)] = own.codes[:, np.newaxis] != lent.codes
    differs[:, :, rows.positions(schema.texts)] = True
    return differs
