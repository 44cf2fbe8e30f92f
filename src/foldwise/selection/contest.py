"""Take one entry from its search to a trained model with answers to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Prediction
from foldwise.data.sample import take_rows
from foldwise.engine.policy import Policy, call, fill
from foldwise.failure import Failure
from foldwise.model.refit import Cost, Refit, refit
from foldwise.model.trained import Delivered
from foldwise.problem.problem import Problem
from foldwise.selection.evaluation import Evaluation, evaluate
from foldwise.selection.lineup import Entry
from foldwise.selection.search import Searcher, grid_search, training_limit
from foldwise.stats.blend import Blend

TIMED_ROWS = 2000


@dataclass(frozen=True)
class Finalist:
    """An entry whose final setting is trained on all the rows."""

    entry: Entry
    evaluation: Evaluation
    refit: Refit


@dataclass(frozen=True)
class Contender:
    """One line of the leaderboard: a finalist alone, or an ensemble of several."""

    name: str
    members: list[Finalist]
    blend: Blend
    settings: dict[str, Any]
    prediction: Prediction | None  # for the outer splits' test rows in turn, if there are any

    @property
    def model(self) -> Delivered:
        return Delivered([member.refit.trained for member in self.members], self.blend)

    @property
    def cost(self) -> Cost:
        costs = [member.refit.cost for member in self.members]
        return Cost(sum(each.fit_seconds for each in costs), sum(each.predict_seconds_per_row for each in costs))


def search_entry(problem: Problem, entry: Entry, searcher: Searcher = grid_search) -> Policy[Evaluation | Failure]:
    """The first of the entry's candidates that works, or else the last one's failure."""
    for candidate in entry.candidates:
        evaluation = yield from evaluate(problem, (yield from searcher(problem, candidate)))
        (yield from fill([])).forget(candidate)
        if isinstance(evaluation, Evaluation):
            break
    return evaluation


def contend(problem: Problem, entry: Entry, searcher: Searcher = grid_search) -> Policy[Finalist | Failure]:
    evaluation = yield from search_entry(problem, entry, searcher)
    if isinstance(evaluation, Failure):
        return evaluation
    data, recipe, count = problem.data, evaluation.recipe, len(problem.rows)
    rows = problem.sample(problem.rows, recipe.limit)
    timed_on = take_rows(data, np.linspace(0, count - 1, min(count, TIMED_ROWS)).astype(np.intp))
    fitted = yield from call(lambda workers: refit(recipe, data, rows, timed_on, workers))
    return fitted if isinstance(fitted, Failure) else Finalist(entry, evaluation, fitted)


def alone(finalist: Finalist) -> Contender:
    evaluation = finalist.evaluation
    parts = [pick.blend([answer]) for pick, answer in zip(evaluation.picks, evaluation.answers, strict=False)]
    settings = dict(evaluation.recipe.setting)
    return Contender(finalist.entry.name, [finalist], evaluation.final.blend, settings, joined(parts))


def scored_rows(problem: Problem, finalist: Finalist) -> int:
    """The training rows of the models that were scored."""
    available = max((len(each.split.train) for each in problem.folds.outer), default=len(problem.rows))
    limits = finalist.evaluation.dropped_at, training_limit(finalist.entry.family)
    return min([available, *filter(None, limits)])


def joined(parts: Sequence[Prediction]) -> Prediction | None:
    return Prediction.join(parts) if parts else None
