"""Metrics, each as a tally that adds up across folds and as each row's influence on the score.

Influences are the infinitesimal jackknife: the variance of a score is the sum of their squares. That is the
delta method for counts and DeLong's method for AUC, and it pairs two models row by row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.errors import InputError


@dataclass(frozen=True)
class Metric:
    """Higher is better. Predictions hold a score column for every class."""

    name: str
    label: str
    reads: Literal["labels", "ranking", "probabilities"]
    # From labels: (..., classes) counts of hits, predictions and rows to a score. From a ranking: whether each
    # row is positive and its score, to a score and influences. From probabilities: each row's own class's, likewise.
    formula: Callable[..., Any]
    least: float = 0.0
    classes: int = 2
    positive: int = 1

    @property
    def by_class(self) -> bool:
        """Whether a row counts for more when its class is small."""
        return self.reads != "probabilities" and self.name != "accuracy"

    @property
    def rebalances(self) -> bool:
        """Whether a model should favour small classes more than their odds suggest."""
        return self.reads == "labels" and self.by_class

    @property
    def tally_size(self) -> int:
        return 3 * self.classes if self.reads == "labels" else 2

    def tally(self, y: Array, prediction: Prediction) -> Array:
        if self.reads == "labels":
            parts = (y[prediction.labels == y], prediction.labels, y)
            return np.concatenate([np.bincount(part, minlength=self.classes) for part in parts]).astype(float)
        score, _ = self._by_rows(y, prediction)
        weight = len(y) if self.reads == "probabilities" else float(np.isfinite(score))
        return np.array([score * weight if weight else 0, weight], float)

    def value(self, tallies: Array) -> Array:
        """The score for each (..., tally), or NaN where it is undefined."""
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.reads != "labels":
                return tallies[..., 0] / tallies[..., 1]
            score = self.formula(*np.split(tallies, 3, axis=-1), self.positive)
            return np.where(np.isnan(tallies[..., 0]), np.nan, score)

    def influences(self, y: Array, prediction: Prediction, folds: Array) -> tuple[float, Array]:
        """The score of one repeat's rows, and their influences. Counts are pooled; rankings go fold by fold."""
        if self.reads == "labels":
            return self._by_counts(y, prediction)
        if self.reads == "probabilities":
            return self._by_rows(y, prediction)
        scores, influences = [], np.zeros(len(y))
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            score, influences[rows] = self._by_rows(y[rows], prediction[rows])
            scores += [score] * np.isfinite(score).item()
        return (float(np.mean(scores)), influences / len(scores)) if scores else (np.nan, influences)

    def _by_counts(self, y: Array, prediction: Prediction) -> tuple[float, Array]:
        tally = self.tally(y, prediction)
        nudges = 1e-4 * np.diag(tally > 0)
        hit, called, held = np.split((self.value(tally + nudges) - self.value(tally - nudges)) / 2e-4, 3)
        return float(self.value(tally)), hit[y] * (prediction.labels == y) + called[prediction.labels] + held[y]

    def _by_rows(self, y: Array, prediction: Prediction) -> tuple[float, Array]:
        if self.reads == "probabilities":
            assert prediction.probabilities is not None
            return self.formula(prediction.probabilities[np.arange(len(y)), y])
        present = np.flatnonzero(np.bincount(y))
        if len(present) < 2:
            return np.nan, np.zeros(len(y))
        scores = ranking_scores(prediction)
        each = [self.formula(y == c, scores[:, c]) for c in ([self.positive] if self.classes == 2 else present)]
        total, influences = (reduce(np.add, part) for part in zip(*each, strict=True))
        return total / len(each), influences / len(each)


def ranking_scores(prediction: Prediction) -> Array:
    """Of two classes, decision values rank best, since probabilities round to 0 and 1."""
    shares, decisions = prediction.probabilities, prediction.decisions
    scores = decisions if decisions is not None and (shares is None or decisions.shape[1] == 2) else shares
    if scores is None:
        raise ValueError("the metric needs probabilities or decision values, and the model gives neither")
    return scores


def log_chances(probabilities: Array) -> Array:
    """Floored as scikit-learn floors them, so that a certain and wrong answer costs 36."""
    return np.log(probabilities.astype(float).clip(np.finfo(float).eps, 1))


def _ratio(top: Array, bottom: Array) -> Array:
    return np.where(bottom > 0, top / bottom, 0.0)


def _accuracy(hit: Array, called: Array, held: Array, positive: int) -> Array:
    return hit.sum(-1) / held.sum(-1)


def _balanced_accuracy(hit: Array, called: Array, held: Array, positive: int) -> Array:
    return _ratio(hit, held).sum(-1) / (held > 0).sum(-1)


def _f1(hit: Array, called: Array, held: Array, positive: int) -> Array:
    return _ratio(2 * hit, called + held)[..., positive]


def _macro_f1(hit: Array, called: Array, held: Array, positive: int) -> Array:
    return _ratio(2 * hit, called + held).sum(-1) / (called + held > 0).sum(-1)


def _mcc(hit: Array, called: Array, held: Array, positive: int) -> Array:
    calls, rows = called.sum(-1), held.sum(-1)
    spread = (calls**2 - (called**2).sum(-1)) * (rows**2 - (held**2).sum(-1))
    return _ratio(hit.sum(-1) * rows - (called * held).sum(-1), np.sqrt(spread))


def _log_likelihood(own: Array) -> tuple[float, Array]:
    logs = log_chances(own)
    return logs.mean(), (logs - logs.mean()) / len(logs)


def _levels(positive: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Each row's place among the distinct scores, highest first, and the positives and negatives at each."""
    _, level = np.unique(-scores, return_inverse=True)
    return level, np.bincount(level, positive), np.bincount(level, ~positive)


def _auc(positive: Array, scores: Array) -> tuple[float, Array]:
    """Each row's placement is the share of the other class that it is ranked rightly against."""
    level, hits, misses = _levels(positive, scores)
    of_positives = 1 - (misses.cumsum() - misses / 2) / misses.sum()
    of_negatives = (hits.cumsum() - hits / 2) / hits.sum()
    auc = hits @ of_positives / hits.sum()
    return auc, np.where(positive, (of_positives[level] - auc) / hits.sum(), (of_negatives[level] - auc) / misses.sum())


def _average_precision(positive: Array, scores: Array) -> tuple[float, Array]:
    """A row moves the precision at its own score and at every lower one."""
    level, hits, misses = _levels(positive, scores)
    called = (hits + misses).cumsum()
    precision = hits.cumsum() / called
    score = hits @ precision / hits.sum()
    gain, loss = (np.cumsum(part[::-1])[::-1][level] for part in (hits / called, hits * precision / called))
    return score, (positive * (precision[level] - score + gain) - loss) / hits.sum()


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy", "labels", _accuracy),
        Metric("balanced_accuracy", "balanced accuracy", "labels", _balanced_accuracy),
        Metric("f1", "F1", "labels", _f1),
        Metric("f1_macro", "macro F1", "labels", _macro_f1),
        Metric("matthews_corrcoef", "MCC", "labels", _mcc, least=-1.0),
        Metric("roc_auc", "ROC AUC", "ranking", _auc),
        Metric("average_precision", "average precision", "ranking", _average_precision),
        Metric("neg_log_loss", "negative log loss", "probabilities", _log_likelihood, least=-np.inf),
    )
}
_OTHER_NAMES = {"log_loss": "neg_log_loss", "mcc": "matthews_corrcoef", "auc": "roc_auc", "roc_auc_ovr": "roc_auc"}


def choose_metric(name: str | None, y: Array, classes: Array, positive: object = None) -> Metric:
    """By default accuracy, or balanced accuracy when one class holds over 80% of the rows."""
    counts = np.bincount(y, minlength=len(classes))
    key = (name or ("balanced_accuracy" if counts.max() > 0.8 * len(y) else "accuracy")).lower().replace("-", "_")
    if (metric := METRICS.get(_OTHER_NAMES.get(key, key))) is None:
        raise InputError(f'There is no metric "{name}". Set --metric to one of {", ".join(METRICS)}.')
    if len(classes) > 2 and (metric.name == "f1" or positive is not None):
        what = "F1" if positive is None else "--positive"
        raise InputError(f"{what} needs two classes, and there are {len(classes)}. Use --metric f1_macro alone.")
    return replace(metric, classes=len(classes), positive=_positive(classes, counts, positive))


def _positive(classes: Array, counts: Array, given: object) -> int:
    """The class that is asked for; else 1, true or yes; else the rarer."""
    names = [str(label) for label in classes]
    folded = [name.casefold() for name in names]
    if given is None:
        if set(folded) in ({"0", "1"}, {"0.0", "1.0"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}):
            return int(folded[1] in ("1", "1.0", "true", "yes"))
        return int(counts[1] <= counts[0])
    if given in (labels := classes.tolist()):
        return labels.index(given)
    loose = str(given).strip().casefold()
    for wanted, among in ((str(given), names), (loose, folded), (f"{loose}.0", folded)):
        if wanted in among:
            return among.index(wanted)
    raise InputError(f'"{given}" is not a class. Set --positive to "{names[0]}" or "{names[1]}".')
