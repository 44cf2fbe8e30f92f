"""What a report tells of the winner beyond its stored predictions. It is worked out after every choice is made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.engine.labels import in_familys_terms, with_familys_target
from foldwise.engine.plain import configured
from foldwise.engine.policy import call
from foldwise.engine.scheduler import Scheduler
from foldwise.engine.views import encode
from foldwise.errors import Cancelled
from foldwise.failure import Failure
from foldwise.model.importance import Importance, Probe, importance
from foldwise.model.mistakes import Mistakes, worst_mistakes
from foldwise.model.trained import Delivered
from foldwise.model.training import Recipe, train
from foldwise.problem.folds import Split, capped
from foldwise.problem.problem import Problem
from foldwise.stats.intervals import Scored
from foldwise.workers import Workers

Value = TypeVar("Value")

HELD_OUT_ROWS, TRAINING_ROWS, MOST_SPLITS = 1000, 10_000, 5


@dataclass(frozen=True)
class Epochs:
    """A network's chosen setting on one split: its mean loss in each epoch."""

    training: list[float]
    held_out: list[float]
    rows: int


@dataclass(frozen=True)
class Explanation:
    mistakes: Mistakes
    importance: Importance | Failure
    epochs: dict[str, Epochs | Failure] = field(default_factory=dict)


@dataclass(frozen=True)
class Evidence:
    """All that an explanation is made from. It refers to the study's arrays, and copies none."""

    problem: Problem
    test: Dataset | None
    answers: Scored  # the winner's
    winner: Delivered
    members: Sequence[Recipe]  # the winner's
    chosen: Mapping[str, Recipe]  # every family's


def explain(evidence: Evidence, scheduler: Scheduler, deadline: float | None) -> Explanation:
    def attempt(work: Callable[[Workers], Value]) -> Value | Failure:
        """The study has its result by now, and no failure here may cost it that."""
        try:
            return scheduler.run(call(work), deadline)
        except Cancelled:
            return Failure("the budget ran out")
        except Exception as error:
            return Failure.of(error)

    problem = evidence.problem
    found = attempt(partial(_importance, evidence))
    networks = {name: each for name, each in evidence.chosen.items() if each.family.solver.losses_by_epoch}
    epochs = {name: attempt(partial(_epochs, problem, recipe)) for name, recipe in networks.items()}
    scored = problem.data if evidence.test is None else replace(evidence.test, image=problem.data.image)
    return Explanation(worst_mistakes(scored, evidence.answers, problem.target, found), found, epochs)


def _splits(problem: Problem) -> list[Split]:
    """Those of one repeat that train on the most rows, until half of `HELD_OUT_ROWS` are held out."""
    folds = problem.folds
    scored = [each.split for each in folds.outer if each.repeat == 0 and folds.kind != "leave-one-out"]
    splits = sorted(scored or folds.final, key=lambda split: -len(split.train))[:MOST_SPLITS]
    enough = 1 + np.searchsorted(np.cumsum([len(split.test) for split in splits]), HELD_OUT_ROWS / 2)
    return [problem.cut(split, TRAINING_ROWS, HELD_OUT_ROWS) for split in splits[:enough]]


def _importance(evidence: Evidence, workers: Workers) -> Importance:
    problem, test = evidence.problem, evidence.test
    if test is not None:
        target = problem.target.for_test(test)
        rows = capped(np.arange(len(test.y)), target.strata(test.y), HELD_OUT_ROWS)
        data = replace(test, image=problem.data.image)
        return importance(data, [Probe(evidence.winner, rows)], target, problem.seed, workers)

    def refitted(split: Split) -> Probe:
        members = workers.map(
            lambda recipe: train(recipe, problem.data, problem.sample(split.train, recipe.limit), workers),
            evidence.members,
        )
        return Probe(Delivered(members, evidence.winner.blend), split.test)

    return importance(problem.data, workers.map(refitted, _splits(problem)), problem.target, problem.seed, workers)


def _epochs(problem: Problem, recipe: Recipe, workers: Workers) -> Epochs:
    family, split = recipe.family, _splits(problem)[0]
    assert family.solver.losses_by_epoch is not None
    estimator, [setting] = in_familys_terms(family, [recipe.setting], problem.data)
    _, encoded = encode(problem.data, family.view, split.train, split.test)
    if scale := with_familys_target(encoded, family, recipe.setting, problem.data)[1]:
        encoded = replace(encoded, y=scale(encoded.y))
    return Epochs(*family.solver.losses_by_epoch(configured(estimator, setting), encoded, workers), len(split.train))
