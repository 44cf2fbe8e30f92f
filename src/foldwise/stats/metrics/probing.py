"""Make a metric of a user's scorer or function, by trying it on made-up answers."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np
from sklearn.metrics import make_scorer

from foldwise.arrays import Array, Prediction
from foldwise.errors import InputError
from foldwise.stats.metrics.replay import answering
from foldwise.stats.metrics.scorers import ScorerMetric

TRIAL_ROWS = 500


def scorer_metric(
    given: Callable[..., float], y: Array, shown: tuple[Any, ...] = (), positive: int = 1
) -> ScorerMetric:
    """`shown` is the label of each class, and is empty for numbers. A loss is negated, so that higher is better."""
    name = _name_of(given)
    y = _sample(y) if shown else y[:: max(1, len(y) // TRIAL_ROWS)]
    try:
        scorer = given if _takes_an_estimator(given) else make_scorer(given)
        metric = ScorerMetric(name, name, "values", len(shown), positive, bool(shown), scorer=scorer, shown=shown)
        scores = [metric.score(y, each) for each in _worsening_answers(y, len(shown))]
        reads = metric.what_it_reads(y)
        # An imported function is pickled by its name, so only its scores show that it was edited.
        fingerprint = hashlib.sha256(cloudpickle.dumps((scorer, shown)) + np.array(scores).tobytes()).hexdigest()
    except Exception as error:
        raise InputError(
            f"The metric {name} failed on a sample of the target: {error}. "
            "Give a scikit-learn scorer, or a function of (y_true, y_pred) that returns one number."
        ) from error
    metric = replace(metric, reads=reads, fingerprint=fingerprint)
    faultless, *flawed = scores
    if faultless < np.mean(flawed):
        return replace(metric, name=f"neg_{name}", label=f"negative {name}", sign=-1)
    return metric


def _takes_an_estimator(function: Callable[..., float]) -> bool:
    """A scorer needs (estimator, X, y)."""
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(function).parameters.values()
    return sum(each.kind in positional and each.default is each.empty for each in parameters) >= 3


def _name_of(function: Callable[..., float]) -> str:
    if repr(function).startswith("make_scorer("):
        inner = repr(function).removeprefix("make_scorer(").split(",")[0].removesuffix(")")
        name = f"neg_{inner}" if "greater_is_better=False" in repr(function) else inner
    else:
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return name if name.isidentifier() else "custom"


def _sample(y: Array) -> Array:
    """Classes in about their shares, with enough of each that random answers miss some."""
    sizes = np.bincount(y)
    return np.repeat(np.arange(len(sizes)), np.maximum(20, sizes * TRIAL_ROWS // len(y)))


def _worsening_answers(y: Array, classes: int) -> list[Prediction]:
    """Faultless answers first, then ever more rows with the answer of a random target."""
    rng = np.random.default_rng(0)
    answers = [answering(y, classes)]
    for share in (0.3, 0.6, 1.0):
        guesses = rng.choice(np.unique(y), len(y))
        answers.append(answering(np.where(rng.random(len(y)) < share, guesses, y), classes))
    return answers
