"""One call's arguments, and whether a call is of a kind that foldwise understands."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter, Signature, signature
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d, get_tags
from sklearn.utils.multiclass import type_of_target

from foldwise.arrays import Array
from foldwise.dropins.known import FITTED, family_name, kind_of
from foldwise.dropins.route import Declined
from foldwise.sklearn_private import _MultimetricScorer, _PassthroughScorer, _Scorer

Cell: TypeAlias = dict[str, Any]  # one setting's scores and times on one split, laid out as scikit-learn's are
Cells: TypeAlias = dict[tuple[int, int], Cell | Declined]  # by the positions of the setting and the split

RESPONSES = {"predict", "predict_proba", "decision_function"}


@dataclass(frozen=True)
class Call:
    estimator: Any
    X: Any
    y: Any
    scorer: Any
    train_scores: bool
    error_score: float | str
    n_jobs: int | None
    pre_dispatch: int | str
    verbose: int
    device: str

    @classmethod
    def of(cls, given: Any, X: Any, y: Any, scorer: Any, *, train_scores: bool) -> Self:
        """`given` is a search, or a function's arguments."""
        running = (given.error_score, given.n_jobs, given.pre_dispatch, given.verbose, given.device)
        return cls(given.estimator, X, y, scorer, train_scores, *running)

    @cached_property
    def labels(self) -> tuple[Array, Array]:
        """The classes, and each row's class number."""
        return np.unique(column_or_1d(self.y), return_inverse=True)


def with_device(function: Callable[..., Any]) -> Signature:
    """The signature of scikit-learn's `function`, and the one parameter that a drop-in adds."""
    device = Parameter("device", Parameter.KEYWORD_ONLY, default="auto")
    return Signature([*signature(function).parameters.values(), device])


def cell(scores: Sequence[Any], fit_time: float, score_time: float) -> Cell:
    """`scores` holds those of the test rows, then of the training rows if they are wanted."""
    named = dict(zip(("test_scores", "train_scores"), scores, strict=False))
    return named | {"fit_error": None, "fit_time": fit_time, "score_time": score_time}


def scorers_in(scorer: Any) -> list[Any]:
    return list(scorer._scorers.values()) if isinstance(scorer, _MultimetricScorer) else [scorer]


def check_estimator(estimator: Any, varied: Collection[str]) -> None:
    """Decline an estimator that has no work to share, whatever values the `varied` parameters take."""
    if type(estimator) is not Pipeline:
        _check_last(estimator, alone=True)
        return
    try:
        estimator._validate_steps()
        name, last = estimator.steps[-1]
    except (TypeError, ValueError) as error:
        raise Declined("the pipeline is not valid") from error
    if get_tags(estimator).input_tags.pairwise or estimator.transform_input or has_callbacks(estimator):
        raise Declined("the pipeline takes pairwise input, transforms its metadata or has callbacks")
    if name not in varied:
        _check_last(last, alone=len(estimator.steps) == 1)


def _check_last(estimator: Any, *, alone: bool) -> None:
    kind = kind_of(estimator)
    if not (family_name(estimator) or (kind in FITTED and (FITTED[kind] or not alone))):
        raise Declined(f"{type(estimator).__name__} has no fast sweep")


def has_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, "_skl_callbacks", None))


def check_inputs(y: Any, scorer: Any, fit_params: Mapping[str, Any] | None) -> None:
    """Decline all but one label for each row, scored from predictions alone."""
    if fit_params:
        raise Declined(f"fit parameters were given: {', '.join(fit_params)}")
    if switched := [name for name in ("enable_metadata_routing", "array_api_dispatch") if get_config()[name]]:
        raise Declined(f"{switched[0]} is on")
    if not all(map(_reads_predictions, scorers_in(scorer))):
        raise Declined("a scorer needs the fitted estimator")
    try:
        usable = np.asarray(y).ndim == 1 and type_of_target(y) in ("binary", "multiclass")
    except (TypeError, ValueError):
        usable = False
    if not usable:
        raise Declined("y is not one class label for each row")


def _reads_predictions(scorer: Any) -> bool:
    if type(scorer) is _Scorer:
        return RESPONSES.issuperset(np.atleast_1d(scorer._response_method))
    return type(scorer) is _PassthroughScorer
