"""Train a chosen setting, and measure what it costs."""

from dataclasses import dataclass

from foldwise.arrays import Prediction, Rows
from foldwise.data.dataset import Dataset
from foldwise.engine.timing import timed
from foldwise.failure import Failure
from foldwise.model.trained import Trained
from foldwise.model.training import Recipe, train
from foldwise.workers import Workers


@dataclass(frozen=True)
class Cost:
    """In processor seconds, preprocessing included."""

    fit_seconds: float
    predict_seconds_per_row: float  # of a batch


@dataclass(frozen=True)
class Refit:
    trained: Trained
    prediction: Prediction  # for the rows on which it was timed
    cost: Cost


def refit(recipe: Recipe, data: Dataset, rows: Rows, timed_on: Dataset, workers: Workers) -> Refit | Failure:
    by_clock = recipe.family.can.own_threads
    try:
        trained, fit = timed(lambda: train(recipe, data, rows, workers), by_clock=by_clock)
        features, raw = timed_on.features, timed_on.raw if trained.encoder is None else None
        if trained.encoder is not None:  # a model prepares itself on first use, which is no part of its time for a row
            trained.predict(features[:2], None, workers)
        prediction, predict = timed(lambda: trained.predict(features, raw, workers), by_clock=by_clock)
    except Exception as error:
        return Failure.of(error)
    return Refit(trained, prediction, Cost(fit, predict / len(features)))
