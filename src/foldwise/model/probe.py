"""A fitted model, and the rows on which to see what it does when their columns are changed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Prediction, Rows
from foldwise.data.dataset import Dataset
from foldwise.model.splicing import Batch
from foldwise.model.trained import Delivered
from foldwise.stats.decisions import widen
from foldwise.stats.held_out import weights_or_ones
from foldwise.workers import Workers


@dataclass(frozen=True)
class Probe:
    model: Delivered
    data: Dataset
    rows: Rows

    @property
    def weights(self) -> Array:
        return weights_or_ones(self.data.weights, len(self.data.y))[self.rows]

    def answers(self, own: Rows, lent: Rows, sets: Sequence[Sequence[int]], which: Array, workers: Workers) -> Array:
        """(rows, classes) probabilities or (rows, 1) numbers, for `own` with the columns `sets[which]` of `lent`.

        All the rows go in few calls, since some models pay far more for a call than for a row.
        """
        data, owner = self.data, np.full(len(self.data.schema.names), -1)
        for number, columns in enumerate(sets):
            owner[list(columns)] = number
        table = Batch(data.schema, data.features, data.raw if self.model.reads_raw else None)

        def predict(part: slice) -> Prediction:
            workers.check()
            batch = table.spliced(own[part], lent[part], lambda new, columns: owner[columns] == which[part][new])
            return self.model.predict(batch.features, batch.raw, workers)

        answer = Prediction.join([predict(part) for part in table.parts(len(own))])
        if answer.probabilities is None:
            return answer.labels[:, np.newaxis]
        shares = widen(answer, np.arange(answer.probabilities.shape[1]), len(data.classes)).probabilities
        assert shares is not None  # test rows may hold classes that training lacked
        return shares


def evenly(rows: Rows, weights: Array, count: int) -> Rows:
    """`count` of the rows, at even steps of their summed weight. A heavy row may come more than once."""
    reached = weights.cumsum()
    return rows[np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])]


def shown_output(moves: Array, positive: int) -> int:
    """The column of some changes in answers that speaks for them: the positive class of two, or what moves most."""
    return positive if moves.shape[1] == 2 else int(np.square(moves).sum(axis=0).argmax())
