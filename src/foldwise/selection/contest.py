"""Take one entry from its search to a trained model with answers to score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise.arrays import Prediction
from foldwise.data.sample import take_rows
from foldwise.engine.policy import Policy, call, fill, together
from foldwise.failure import Failure
from foldwise.model.refit import Cost, Refit, refit
from foldwise.model.trained import Delivered
from foldwise.model.training import Recipe
from foldwise.problem.problem import Problem
from foldwise.problem.target import Truth
from foldwise.selection.evaluation import Evaluation, evaluate, recipe_of
from foldwise.selection.lineup import Entry
from foldwise.selection.search import Searcher, choose, grid_search, training_limit
from foldwise.stats.blend import Blend

TIMED_ROWS = 2000


@dataclass(frozen=True)
class Finalist:
    """An entry whose final setting is trained on all the rows."""

    entry: Entry
    evaluation: Evaluation
    refit: Refit
    blend: Blend  # for when it is delivered alone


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


def contend(problem: Problem, entry: Entry, searcher: Searcher = grid_search) -> Policy[Finalist | Failure]:
    data = problem.data
    timed_on = take_rows(data, problem.sample(problem.rows, TIMED_ROWS))

    def refitted(recipe: Recipe) -> Policy[Refit | Failure]:
        return call(lambda workers: refit(recipe, data, problem.sample(problem.rows, recipe.limit), timed_on, workers))

    outcome = yield from search_and_train(problem, entry, searcher, refitted)
    if isinstance(outcome, Failure):
        return outcome
    evaluation, fitted = outcome
    blend = evaluation.final.blend
    if entry.family.solver.losses_by_epoch is not None:  # its last steps leave the level of its scores to chance
        blend = problem.target.levelled(blend, Truth.of(timed_on), fitted.prediction)
    return Finalist(entry, evaluation, fitted, blend)


def search_and_train[Value](
    problem: Problem, entry: Entry, searcher: Searcher, train: Callable[[Recipe], Policy[Value | Failure]]
) -> Policy[tuple[Evaluation, Value] | Failure]:
    """By the first of the entry's candidates that works, or else the last one's failure.

    The final choice is trained while it is still being evaluated, since both may be long fits on one thread.
    """
    for candidate in entry.candidates:
        search = yield from searcher(problem, candidate)
        table = yield from fill([])
        choice = choose(table, search.candidate, search.shortlists[-1], problem.target.metric)
        likely = None if choice is None else recipe_of(problem, search, choice)
        policies: list[Policy[Any]] = [evaluate(problem, search), *([train(likely)] if likely else [])]
        evaluation, *trained = yield from together(policies)
        table.forget(candidate)
        if isinstance(evaluation, Evaluation):
            value = trained[0] if evaluation.recipe == likely else (yield from train(evaluation.recipe))
            return value if isinstance(value, Failure) else (evaluation, value)
    return evaluation


def alone(finalist: Finalist) -> Contender:
    evaluation = finalist.evaluation
    parts = [pick.blend([answer]) for pick, answer in zip(evaluation.picks, evaluation.answers, strict=False)]
    settings = dict(evaluation.recipe.setting)
    return Contender(finalist.entry.name, [finalist], finalist.blend, settings, joined(parts))


def scored_rows(problem: Problem, finalist: Finalist) -> int:
    """The training rows of the models that were scored."""
    available = max((len(each.split.train) for each in problem.folds.outer), default=len(problem.rows))
    limits = finalist.evaluation.dropped_at, training_limit(finalist.entry.family)
    return min([available, *filter(None, limits)])


def joined(parts: Sequence[Prediction]) -> Prediction | None:
    return Prediction.join(parts) if parts else None
