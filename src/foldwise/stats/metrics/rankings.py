"""Metrics of how a model orders the rows. Two folds' scores are never compared, since their scales may differ."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.arrays import Array, Prediction, Rows
from foldwise.stats.bounds import Estimate, share_bounds
from foldwise.stats.held_out import UNCOUNTED, HeldOut, numbered, positions_by, weights_or_ones
from foldwise.stats.metrics.base import MissingScoresError, Reads, SmoothMetric, tally_of_one_split


def ranking_scores(prediction: Prediction) -> Array:
    if (scores := prediction.ranking) is None:
        raise MissingScoresError("the metric needs probabilities or decision values, and the model gives neither")
    return scores


@dataclass(frozen=True)
class Ranking:
    """One class against the rest, in one fold. Rows with equal scores share a level, and the highest is level 0."""

    positive: Array  # (rows,)
    weights: Array  # (rows,)
    level: Array  # (rows,)
    hits: Array  # (levels,) the weight of the positive rows
    misses: Array  # (levels,) and of the others

    @classmethod
    def of(cls, positive: Array, scores: Array, weights: Array) -> Self:
        level = numbered(-scores)
        hits, misses = np.bincount(level, weights * positive), np.bincount(level, weights * ~positive)
        return cls(positive, weights, level, hits, misses)

    @property
    def recalls(self) -> Array:
        return self.hits.cumsum() / self.hits.sum()

    def depths(self, prevalence: float) -> Array:
        """The share of all rows that lie at or above each level, if `prevalence` of them were positive."""
        return prevalence * self.recalls + (1 - prevalence) * self.misses.cumsum() / self.misses.sum()


@dataclass(frozen=True)
class RankingMetric(SmoothMetric):
    """With more than two classes, the mean of each class against the rest."""

    reads: Reads = "ranking"
    by_class: bool = True

    @abstractmethod
    def of_fold(self, ranking: Ranking) -> tuple[float, Array]:
        """The score, and each row's influence."""

    @abstractmethod
    def of_folds(self, rankings: list[Ranking], prevalence: float) -> tuple[float, Array]:
        """The score, and the influences of one fold's rows after another's."""

    def tally(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Array:
        scores = ranking_scores(prediction)
        if weights is not None:
            y, scores, weights = y[weights > 0], scores[weights > 0], weights[weights > 0]
        weights = weights_or_ones(weights, len(y))
        each = [self.of_fold(Ranking.of(y == c, scores[:, c], weights))[0] for c in self._ranked_classes(y)]
        return tally_of_one_split(float(np.mean(each)) if each else np.nan)

    def influences(self, repeat: HeldOut, prediction: Prediction) -> tuple[float, Array]:
        """Each class is scored over the folds that hold it, so that a class too small for every fold counts in full."""
        scores, weights = ranking_scores(prediction), weights_or_ones(repeat.weights, len(repeat.y))
        folds = positions_by(repeat.splits)
        each, influences = [], np.zeros(len(repeat.y))
        for c in self._ranked_classes(repeat.y):
            positive = repeat.y == c
            if mixed := _mixed(folds, positive):
                rankings = [Ranking.of(positive[rows], scores[rows, c], weights[rows]) for rows in mixed]
                score, moves = self.of_folds(rankings, weights[positive].sum() / weights.sum())
                each.append(score)
                influences[np.concatenate(mixed)] += moves
        return (float(np.mean(each)), influences / len(each)) if each else (np.nan, influences)

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        return share_bounds(estimate, least=0.0)

    def _ranked_classes(self, y: Array) -> list[int]:
        present = np.flatnonzero(np.bincount(y))
        if len(present) < 2:
            return []
        return [self.positive] if self.classes == 2 else [int(c) for c in present]


class RocAuc(RankingMetric):
    def of_fold(self, ranking: Ranking) -> tuple[float, Array]:
        """Each row's placement is the share of the other class that it is ranked rightly against."""
        hits, misses = ranking.hits, ranking.misses
        of_positives = 1 - (misses.cumsum() - misses / 2) / misses.sum()
        of_negatives = (hits.cumsum() - hits / 2) / hits.sum()
        auc = hits @ of_positives / hits.sum()
        slopes = np.where(
            ranking.positive,
            (of_positives[ranking.level] - auc) / hits.sum(),
            (of_negatives[ranking.level] - auc) / misses.sum(),
        )
        return auc, slopes * ranking.weights

    def of_folds(self, rankings: list[Ranking], prevalence: float) -> tuple[float, Array]:
        """The mean over folds.

        The rarer side's placements vary about that mean. About its own fold's AUC, a lone row would not vary at all.
        """
        measured = [self.of_fold(ranking) for ranking in rankings]
        mean = float(np.mean([auc for auc, _ in measured]))
        moves = []
        for ranking, (auc, influences) in zip(rankings, measured, strict=True):
            rarer = ranking.weights * (ranking.positive if prevalence <= 0.5 else ~ranking.positive)
            moves.append(influences + (auc - mean) * rarer / rarer.sum())
        return mean, np.concatenate(moves) / len(rankings)


class AveragePrecision(RankingMetric):
    def of_fold(self, ranking: Ranking) -> tuple[float, Array]:
        """A row moves the precision at its own level and at every lower one."""
        level, hits = ranking.level, ranking.hits
        called = (hits + ranking.misses).cumsum()
        precision = hits.cumsum() / called
        score = hits @ precision / hits.sum()
        gain, loss = _sums_from(hits / called)[level], _sums_from(hits * precision / called)[level]
        return score, (ranking.positive * (precision[level] - score + gain) - loss) / hits.sum() * ranking.weights

    def of_folds(self, rankings: list[Ranking], prevalence: float) -> tuple[float, Array]:
        """A positive row counts towards its own precision, which flatters a fold with few of them.

        So the folds' curves are averaged, and not their scores.
        """
        score, influences = self.of_fold(_merged(rankings, prevalence))
        if len(rankings) > 1:
            score = _precision_on_mean_curve(rankings, prevalence)
        return score, influences

    def bounds(self, estimate: Estimate, held_out: HeldOut, prediction: Prediction) -> tuple[float, float]:
        """It is a mean over positive rows, so only their number tells how many might be missed altogether."""
        low, high = super().bounds(estimate, held_out, prediction)
        if self.classes == 2:
            positives = held_out.support(np.where(held_out.y == self.positive, 0, UNCOUNTED))
            low, _ = super().bounds(replace(estimate, support=positives), held_out, prediction)
        return low, high


def _mixed(folds: list[Rows], positive: Array) -> list[Rows]:
    return [rows for rows in folds if positive[rows].any() and not positive[rows].all()]


def _sums_from(values: Array) -> Array:
    return np.cumsum(values[::-1])[::-1]


def _merged(rankings: list[Ranking], prevalence: float) -> Ranking:
    """The folds as one ranking, by depth, with the prevalence of all the rows."""
    positive = np.concatenate([each.positive for each in rankings])
    weights = np.concatenate([each.weights for each in rankings])
    depths = np.concatenate([each.depths(prevalence)[each.level] for each in rankings])
    scales = np.where(positive, prevalence / weights[positive].sum(), (1 - prevalence) / weights[~positive].sum())
    return Ranking.of(positive, -depths.round(12), weights * scales)


def _precision_on_mean_curve(rankings: list[Ranking], prevalence: float) -> float:
    """The mean, over positive rows, of the precision that all the folds together have at that row's depth."""
    depths, hits = [], []
    for ranking in rankings:
        # A positive row stands for a stretch of recall, and is read in its middle. A tie is passed only at its end.
        stretch = np.where(ranking.misses > 0, 0, prevalence * ranking.hits / ranking.hits.sum())
        levels = np.flatnonzero(ranking.hits)
        depths.append((ranking.depths(prevalence) - stretch / 2)[levels])
        hits.append(ranking.hits[levels])
    depth, weight = np.concatenate(depths), np.concatenate(hits)

    found = np.zeros(len(depth))
    for ranking in rankings:
        found += np.interp(depth, np.append(0, ranking.depths(prevalence)), np.append(0, ranking.hits.cumsum()))
    precision = prevalence * found / weight.sum() / depth
    return min(1.0, float(np.average(precision, weights=weight)))
