"""`cross_validate`, `cross_val_score`, `validation_curve` and `learning_curve`."""

from collections.abc import Callable, Sequence
from functools import wraps
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import model_selection as original
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state, indexable

from foldwise.arrays import Array
from foldwise.devices import choose_gpu
from foldwise.dropins.call import COMMON, Call, with_device
from foldwise.dropins.cells import Scores, evaluate
from foldwise.dropins.checks import check_estimator, check_inputs, check_parameters
from foldwise.dropins.route import Declined, Route
from foldwise.dropins.sharing import Splits
from foldwise.sklearn_private import (
    _MultimetricScorer,
    _translate_train_sizes,
    _warn_or_raise_about_fit_failures,
    validate_params,
)

type Given = SimpleNamespace  # a function's arguments by name, with its `scorer` and its `splits`

_NEED_MODELS = ("return_estimator", "exploit_incremental_learning")
_UNDERSTOOD = (
    *COMMON,
    *_NEED_MODELS,
    *("X", "y", "groups", "params", "return_train_score", "return_indices", "return_times"),
    *("param_name", "param_range", "train_sizes", "shuffle", "random_state"),
)


def _in_place_of(function: Any) -> Callable[[Callable[[Given], Any]], Callable[..., Any]]:
    """Give a recipe the signature, checks and manual of scikit-learn's `function`, which takes what is declined."""
    parameters = with_device(function)

    def decorate(recipe: Callable[[Given], Any]) -> Callable[..., Any]:
        @wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
        def drop_in(*args: Any, **kwargs: Any) -> Any:
            bound = parameters.bind(*args, **kwargs)
            bound.apply_defaults()
            given = SimpleNamespace(**bound.arguments)
            choose_gpu(kwargs.pop("device", "auto"))  # an absent one is an error, whichever path the call takes
            try:
                check_parameters(function, bound.arguments, _UNDERSTOOD)
                _understand(given)
            except Declined as why:
                Route.handed_over(why).announce(given.verbose)
            else:
                return recipe(given)
            return function(*args, **kwargs)

        drop_in.__signature__ = parameters  # type: ignore[attr-defined]
        return validate_params(function._skl_parameter_constraints, prefer_skip_nested_validation=False)(drop_in)

    return decorate


def _understand(given: Given) -> None:
    """Add the scorer and the splits. A call is declined first, while its splitter is still unused."""
    check_estimator(given.estimator, [getattr(given, "param_name", "")])
    for name in _NEED_MODELS:
        if getattr(given, name, False):
            raise Declined(f"{name} needs the fitted estimators")
    given.scorer = check_scoring(given.estimator, given.scoring, raise_exc=given.error_score == "raise")
    check_inputs(given.estimator, given.y, given.scorer, given.params)
    given.X, given.y, groups = indexable(given.X, given.y, given.groups)
    cv = original.check_cv(given.cv, given.y, classifier=is_classifier(given.estimator))
    given.splits = list(cv.split(given.X, given.y, groups=groups))


def _cells(given: Given, splits: Splits, *, train_scores: bool, settings: Sequence[Any] = ({},)) -> list[Scores]:
    return evaluate(Call.of(given, given.X, given.y, given.scorer, train_scores=train_scores), settings, splits)[0]


def _column(cells: Sequence[Scores], key: str) -> Array:
    return np.array([each[key] for each in cells])


def _validated(given: Given, *, train_scores: bool) -> dict[str, Any]:
    if not isinstance(given.scorer, _MultimetricScorer):
        given.scorer = check_scoring(given.estimator, {"score": given.scorer}, raise_exc=given.error_score == "raise")
    cells = _cells(given, given.splits, train_scores=train_scores)
    _warn_or_raise_about_fit_failures(cells, given.error_score)
    results: dict[str, Any] = {key: _column(cells, key) for key in ("fit_time", "score_time")}
    if getattr(given, "return_indices", False):
        results["indices"] = dict(zip(("train", "test"), zip(*given.splits, strict=True), strict=True))
    parts = ("test", "train") if train_scores else ("test",)
    for name in cells[0]["test_scores"]:
        for part in parts:
            results[f"{part}_{name}"] = _column([each[f"{part}_scores"] for each in cells], name)
    return results


@_in_place_of(original.cross_validate)
def cross_validate(given: Given) -> dict[str, Any]:
    return _validated(given, train_scores=given.return_train_score)


@_in_place_of(original.cross_val_score)
def cross_val_score(given: Given) -> Array:
    return _validated(given, train_scores=False)["test_score"]


@_in_place_of(original.validation_curve)
def validation_curve(given: Given) -> tuple[Array, ...]:
    settings = [{given.param_name: value} for value in given.param_range]
    cells = _cells(given, given.splits, train_scores=True, settings=settings)
    return tuple(_column(cells, key).reshape(len(settings), -1) for key in ("train_scores", "test_scores"))


@_in_place_of(original.learning_curve)
def learning_curve(given: Given) -> tuple[Array, ...]:
    sizes, splits = _translate_train_sizes(given.train_sizes, len(given.splits[0][0])), given.splits
    if given.verbose > 0:
        print(f"[learning_curve] Training set sizes: {sizes}")
    if given.shuffle:
        rng = check_random_state(given.random_state)
        splits = [(rng.permutation(train), test) for train, test in splits]
    cells = _cells(given, [(train[:size], test) for train, test in splits for size in sizes], train_scores=True)
    _warn_or_raise_about_fit_failures(cells, given.error_score)
    keys = ["train_scores", "test_scores"]
    if given.return_times:
        keys += ["fit_time", "score_time"]
    return sizes, *(_column(cells, key).reshape(-1, len(sizes)).T for key in keys)
