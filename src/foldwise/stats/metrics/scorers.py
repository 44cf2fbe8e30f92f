"""A scikit-learn scorer, or a function of (y_true, y_pred), as a metric. Its variance comes from the bootstrap."""

import threading
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from foldwise.arrays import Array, Prediction, Rows
from foldwise.errors import InputError
from foldwise.stats.bounds import Estimate, error_bounds, loss_bounds
from foldwise.stats.held_out import HeldOut, Support, numbered, positions_by
from foldwise.stats.metrics.base import Measurement, Metric, MissingScoresError, Reads, tally_of_one_split
from foldwise.stats.metrics.replay import ReplayedClassifier, ReplayedRegressor, answering, both_ways

DRAWS = 200
_WARNING_FILTERS = threading.Lock()  # they are global, and splits are scored on several threads


@dataclass(frozen=True, kw_only=True)
class ScorerMetric(Metric):
    scorer: Callable[..., float] = field(compare=False)
    shown: tuple[Any, ...] = ()  # the label under which the scorer sees each class
    sign: int = 1  # -1 for a loss
    fingerprint: str = ""

    @property
    def key(self) -> Hashable:
        return self.name, self.fingerprint

    def showing(self, labels: list[Any]) -> Self:
        """With the further classes that end `labels`. A scorer that sees class numbers sees theirs too."""
        known = len(self.shown)
        further = labels[known:] if list(self.shown) == labels[:known] else range(known, len(labels))
        return replace(self, shown=(*self.shown, *further))

    def tally(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Array:
        return tally_of_one_split(self._score_if_defined(y, prediction, weights))

    def measure(self, held_out: HeldOut, prediction: Prediction) -> Measurement:
        """The draws are shared among the repeats, and every model gets the same ones."""
        scores = [(rows, self._score_of(held_out, prediction, rows)) for rows in positions_by(held_out.repeats)]
        scored = [(rows, score) for rows, score in scores if not np.isnan(score)]
        if not scored:
            return Measurement(np.nan, np.zeros(DRAWS))
        rng, moves = np.random.default_rng(0), np.zeros(DRAWS)
        for draw in range(DRAWS):
            entries, score = scored[draw % len(scored)]
            redrawn = entries[_redraw(held_out.units[entries], rng)]
            moves[draw] = self._score_of(held_out, prediction, redrawn) - score
            moves[draw] *= np.sqrt(len(entries) / held_out.distinct_rows)
        deviations = np.nan_to_num(moves) / np.sqrt(max(1, np.isfinite(moves).sum()))
        return Measurement(float(np.mean([score for _, score in scored])), deviations)

    def step(self, held_out: HeldOut, prediction: Prediction, support: Support) -> float:
        """For classes it is found by trying a right and a wrong answer on a row of the smallest."""
        entries = np.flatnonzero(held_out.repeats == held_out.repeats[0])
        if not self.classes:
            return support.step * self._shortfall(held_out, prediction, entries)
        y = held_out.y[entries]
        present, counts = np.unique(y, return_counts=True)
        smallest = present[counts.argmin()]
        row = entries[np.argmax(y == smallest)]
        tried = both_ways(prediction, row, smallest, self.classes)
        right, wrong = (self._score_of(held_out, each, entries) for each in tried)
        return float(np.nan_to_num(abs(right - wrong)))

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        """The range is unknown, so faultless answers mark its top, and the shortfall from them is taken as a loss."""
        faultless = answering(held_out.y, self.classes)
        best = max(self._score_of(held_out, faultless, rows) for rows in positions_by(held_out.repeats))
        unseen = 2 * self.step(held_out, prediction, estimate.support)
        reach = estimate.quantile * float(np.sqrt(estimate.inflation * (estimate.variance + unseen**2)))
        if np.isnan(best) or best < estimate.score:
            return estimate.score - reach, estimate.score + reach
        if not self.classes:
            return error_bounds(estimate, best)
        low, _ = loss_bounds(estimate, best, unseen)
        return low, min(best, estimate.score + reach)

    def score(self, y: Array, prediction: Prediction, weights: Array | None = None) -> float:
        """One call of the scorer."""
        if not self.classes:
            return self._call(ReplayedRegressor(prediction), y, weights)
        shown = np.array(self.shown)
        return self._call(ReplayedClassifier(prediction, shown), shown[y], weights)

    def what_it_reads(self, y: Array) -> Reads:
        if not self.classes:
            return "values"
        model = ReplayedClassifier(answering(y, self.classes), np.array(self.shown))
        self._call(model, model.shown[y], None)
        return model.reads

    def _call(self, model: BaseEstimator, truth: Array, weights: Array | None) -> float:
        options = {} if weights is None else {"sample_weight": weights}
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
            return self.sign * float(self.scorer(model, np.arange(len(truth)), truth, **options))

    def _score_if_defined(self, y: Array, prediction: Prediction, weights: Array | None) -> float:
        try:
            score = self.score(y, prediction, weights)
        except (ValueError, ZeroDivisionError) as error:
            if isinstance(error, MissingScoresError) or not self.classes:
                raise
            return np.nan  # these rows lack a class that the scorer needs
        except TypeError as error:
            if weights is None:
                raise
            raise InputError(f"The metric {self.name} takes no weights. Give it a sample_weight argument.") from error
        return score if np.isfinite(score) else np.nan

    def _score_of(self, held_out: HeldOut, prediction: Prediction, entries: Rows) -> float:
        """Answers are pooled over folds. Scores of classes go fold by fold, since the scorer may rank them."""
        parts = [entries]
        if self.reads in ("ranking", "probabilities") and held_out.kind != "leave-one-out":
            parts = [entries[at] for at in positions_by(held_out.splits[entries])]
        tallies = [self.tally(held_out.y[at], prediction[at], held_out.within(at).weights) for at in parts]
        return float(self.value(np.sum(tallies, axis=0)))

    def _shortfall(self, held_out: HeldOut, prediction: Prediction, entries: Rows) -> float:
        best = self._score_of(held_out, answering(held_out.y, self.classes), entries)
        return float(np.nan_to_num(abs(best - self._score_of(held_out, prediction, entries))))


def _redraw(units: Array, rng: np.random.Generator) -> Rows:
    """The positions in a bootstrap sample of whole units."""
    unit = numbered(units)
    count = unit.max() + 1
    times = np.bincount(rng.integers(count, size=count), minlength=count)
    return np.repeat(np.arange(len(unit)), times[unit])
