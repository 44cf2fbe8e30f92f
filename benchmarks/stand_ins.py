"""Scenarios that test a metric's statistics alone. Least squares stands in for the families, so they run quickly.

As in `scenarios`, the two halves of the columns are equally telling, and a model of each makes an equally good pair.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from benchmarks.scenarios import FRESH_ROWS, Sample, classes, grouped, numbers
from benchmarks.trials import SIDES, Trial
from foldwise.arrays import Array, Prediction
from foldwise.stats.held_out import HeldOut
from foldwise.stats.intervals import Scored
from foldwise.stats.metrics import Metric, choose_metric, choose_value_metric, cost_metric

FOLDS = 5
Draw = Callable[[np.random.Generator, int], Sample]


def f2(y_true, y_pred):
    """`fbeta_score` with beta=2, without the checks that would take most of the simulation's time."""
    return 5 * np.sum(y_true & y_pred) / (4 * y_true.sum() + y_pred.sum())


def mean_error(y_true, y_pred):
    return np.abs(y_true - y_pred).mean()


@dataclass(frozen=True)
class StandIn:
    name: str
    rows: int
    scoring: str | Callable[..., float] | Metric
    draw: Draw = classes
    single: bool = False  # one test part of `rows` rows, after training on as many others
    fresh_rows: int = FRESH_ROWS
    is_noise = False  # nothing is chosen, so there is no winner's luck to measure

    @property
    def metric(self) -> str:
        return self.scoring if isinstance(self.scoring, str) else getattr(self.scoring, "name", "a function")

    def run(self, seed: int) -> Trial:
        rng = np.random.default_rng([seed, *self.name.encode()])
        sample, fresh = self.draw(rng, self.rows), self.draw(rng, self.fresh_rows)
        training = self.draw(rng, self.rows) if self.single else sample
        metric, held_out = self._metric(sample.y), self._held_out(sample, rng)
        scored, truths = {}, {}
        for side, columns in SIDES.items():
            answer = partial(_least_squares, training.X[:, columns], training.y, metric.classes)
            parts = []
            for fold in np.unique(held_out.splits):
                test = held_out.rows[held_out.splits == fold]
                train = np.arange(self.rows) if self.single else held_out.rows[held_out.splits != fold]
                parts.append(answer(train, sample.X[test, columns]))
            scored[side] = Scored(held_out, metric, Prediction.join(parts))
            refitted = answer(np.arange(self.rows), fresh.X[:, columns])
            truths[side] = float(metric.value(metric.tally(fresh.y, refitted, fresh.options.get("weights"))))
        if self.single:  # a difference on one test part is between two fitted models, which are not equally good
            return Trial(scored, truths, "left", scored["left"], true_gap=truths["left"] - truths["right"])
        return Trial(scored, truths, "left", scored["left"])

    def _metric(self, y: Array) -> Metric:
        if isinstance(self.scoring, Metric):
            return self.scoring
        if y.dtype.kind == "f":
            return choose_value_metric(self.scoring, y)
        return choose_metric(self.scoring, y, np.arange(y.max() + 1))

    def _held_out(self, sample: Sample, rng: np.random.Generator) -> HeldOut:
        """Units are dealt to the folds in the order of their targets, which stratifies them."""
        units = sample.options.get("groups", np.arange(self.rows))
        targets = sample.y[np.unique(units, return_index=True)[1]]
        place = np.argsort(np.lexsort([rng.random(len(targets)), targets]))
        folds = np.zeros(self.rows, int) if self.single else place[units] % FOLDS
        rows, weights = np.argsort(folds, kind="stable"), sample.options.get("weights")
        kind = "single" if self.single else "folds"
        entries = HeldOut(np.arange(self.rows), sample.y, folds, np.zeros_like(folds), units, kind, weights)
        return entries.within(rows)


def _least_squares(X: Array, y: Array, classes: int, train: Array, new: Array) -> Prediction:
    """A line for numbers. For classes, distances to their means, with the threshold moved halfway to balance."""
    X, y = X[train], y[train]
    if not classes:
        slopes = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
        return Prediction(y.mean() + (new - X.mean(axis=0)) @ slopes)
    sizes = np.bincount(y, minlength=classes)
    means = np.eye(classes)[y].T @ X / sizes.clip(1)[:, np.newaxis]
    closeness, priors = new @ means.T - np.sum(means**2, axis=1) / 2, np.log(sizes + 1e-9)
    return Prediction((closeness + priors / 2).argmax(axis=1), softmax(closeness + priors, axis=1))


_RARE = partial(classes, shares=(0.99, 0.01), gap=1.0)
_TINY = partial(classes, shares=(0.6, 0.392, 0.004, 0.004), gap=3.0)
_THREE = partial(classes, shares=(0.5, 0.3, 0.2))
_FIVEFOLD, _FIFTYFOLD = cost_metric([[0, 1], [5, 0]]), cost_metric([[0, 1], [50, 0]])
_MANY = 50_000  # fresh rows, where the truth rests on rare ones
STAND_INS = (
    StandIn("rare positives", 1200, "average_precision", _RARE, fresh_rows=_MANY),
    StandIn("rare positives, clear", 1200, "average_precision", partial(_RARE, gap=3.5), fresh_rows=_MANY),
    StandIn("rare positives, one part", 1200, "average_precision", _RARE, single=True, fresh_rows=_MANY),
    StandIn("rare positives, AUC", 500, "roc_auc", partial(_RARE, gap=2.0)),
    StandIn("rare positives, F1", 500, "f1", partial(_RARE, gap=3.0)),
    StandIn("tiny classes, recall", 500, "balanced_accuracy", _TINY),
    StandIn("tiny classes, F1", 500, "f1_macro", _TINY),
    StandIn("tiny classes, AUC", 500, "roc_auc", _TINY),
    StandIn("tiny classes, precision", 500, "average_precision", _TINY),
    StandIn("tiny classes, MCC", 500, "matthews_corrcoef", _TINY),
    StandIn("recall", 200, "recall"),
    StandIn("specificity", 360, "specificity", partial(classes, layout=grouped)),
    StandIn("precision", 300, "precision", partial(classes, shares=(0.9, 0.1))),
    StandIn("npv", 200, "npv", single=True),
    StandIn("kappa", 200, "cohen_kappa", _THREE),
    StandIn("Brier", 200, "neg_brier_score", partial(classes, gap=3.0)),
    StandIn("costs", 300, _FIVEFOLD),
    StandIn("a rare, costly miss", 500, _FIFTYFOLD, partial(classes, shares=(0.96, 0.04), gap=3.5), single=True),
    StandIn("weights", 300, "accuracy", partial(classes, weighted=True)),
    StandIn("weights, AUC", 300, "roc_auc", partial(classes, weighted=True)),
    StandIn("function of labels", 200, f2),
    StandIn("function of numbers", 360, mean_error, partial(numbers, noise="grouped")),
    StandIn("numbers", 100, "r2", numbers),
    StandIn("numbers, noise", 100, "r2", partial(numbers, slope=0.0)),
    StandIn("heavy tails, R²", 200, "r2", partial(numbers, noise="heavy"), fresh_rows=_MANY),
    StandIn("heavy tails, RMSE", 200, "neg_root_mean_squared_error", partial(numbers, noise="heavy"), fresh_rows=_MANY),
    StandIn("heavy tails, MAE", 200, "neg_mean_absolute_error", partial(numbers, noise="heavy")),
    StandIn("skewed, one part", 200, "neg_root_mean_squared_error", partial(numbers, noise="skewed"), True, _MANY),
    StandIn("unequal noise", 200, "neg_root_mean_squared_error", partial(numbers, noise="unequal"), fresh_rows=_MANY),
    StandIn("numbers in groups", 360, "r2", partial(numbers, noise="grouped")),
)
