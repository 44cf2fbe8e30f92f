"""A call's scores: by shared work where that is exact, and by scikit-learn elsewhere."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from sklearn.base import clone

from foldwise.dropins.call import Call
from foldwise.dropins.checks import task_of
from foldwise.dropins.request import Cell, Labels, Request
from foldwise.dropins.route import SCIKIT_LEARN, Declined, Leg, Route
from foldwise.dropins.scoring import Scoring
from foldwise.dropins.sharing import Splits, share
from foldwise.engine.sweep import Setting
from foldwise.sklearn_private import _fit_and_score

type Scores = dict[str, Any]  # one setting's scores and times on one split, laid out as scikit-learn's are


def evaluate(call: Call, settings: Sequence[Setting], splits: Splits) -> tuple[list[Scores], Route]:
    """Every cell's scores, with the splits of the first setting first, and the paths that they took."""
    reader, labels = Scoring.strictly(call.scorer), Labels.of(call.y, task_of(call.estimator))
    request = Request(call.estimator, call.X, labels, reader, call.runner, call.train_scores)
    cells, paths = share(request, settings, splits)
    legs = (
        Leg(SCIKIT_LEARN, str(cell)) if isinstance(cell, Declined) else Leg(paths[position])
        for (position, _), cell in cells.items()
    )
    route = Route.of(legs).announce(call.verbose)

    order = list(product(range(len(settings)), range(len(splits))))
    scores = {key: _laid_out(cell) for key, cell in cells.items() if isinstance(cell, Cell)}
    if left := [key for key in order if key not in scores]:
        fits = (_plain_fit(call, settings, splits, *key) for key in left)
        scores.update(zip(left, call.runner.run(fits), strict=True))
    return [scores[key] for key in order], route


def _laid_out(cell: Cell) -> Scores:
    named = dict(zip(("test_scores", "train_scores"), cell.readings, strict=False))
    return named | {"fit_error": None, "fit_time": cell.fit_time, "score_time": cell.score_time}


def _plain_fit(call: Call, settings: Sequence[Setting], splits: Splits, position: int, number: int) -> partial[Scores]:
    return partial(
        _fit_and_score,
        clone(call.estimator),
        call.X,
        call.y,
        train=splits[number][0],
        test=splits[number][1],
        parameters=settings[position],
        split_progress=(number, len(splits)),
        candidate_progress=(position, len(settings)),
        scorer=call.scorer,
        verbose=call.verbose,
        error_score=call.error_score,
        fit_params=None,
        score_params=None,
        return_train_score=call.train_scores,
        return_times=True,
    )
