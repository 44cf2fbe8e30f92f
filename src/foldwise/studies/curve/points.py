"""One point of a learning curve: tune on some rows, refit, time the model, and label the test rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.arrays import Prediction, Rows
from foldwise.data.dataset import Dataset
from foldwise.data.sample import take_rows
from foldwise.engine.family import Solver
from foldwise.engine.plain import configured
from foldwise.engine.policy import Policy, call
from foldwise.failure import Failure
from foldwise.model.refit import Cost, refit
from foldwise.model.training import Recipe
from foldwise.problem.folds import digest
from foldwise.problem.problem import Problem
from foldwise.selection.contest import search_and_train
from foldwise.selection.evaluation import Evaluation
from foldwise.selection.lineup import Entry
from foldwise.selection.search import grid_search
from foldwise.studies.curve.design import Size
from foldwise.workers import Workers

SKLEARN_ROWS = 2000  # scikit-learn predicts slowly, so it is timed on no more than this


@dataclass(frozen=True)
class Point:
    evaluation: Evaluation
    prediction: Prediction  # for the test rows
    cost: Cost
    sklearns_cost: Cost | None


def measure_points(
    problem: Problem, entry: Entry, size: Size, test: Dataset, *, time_sklearn: bool
) -> Policy[list[Point] | Failure]:
    """A point for each of the size's subsets."""
    points = []
    for subset in size.subsets:
        measure = partial(_measured, problem, rows=subset.rows, test=test)
        outcome = yield from search_and_train(replace(problem, folds=subset.folds), entry, grid_search, measure)
        if isinstance(outcome, Failure):
            return outcome
        evaluation, ours = outcome
        sklearns_cost = None
        if time_sklearn and (recipe := _in_sklearn(evaluation.recipe)):
            some = take_rows(test, np.arange(min(SKLEARN_ROWS, len(test.y))))
            theirs = yield from _measured(problem, recipe, subset.rows, some)
            if isinstance(theirs, Failure):
                return theirs
            sklearns_cost = theirs[1]
        answers = problem.target.for_test(test).carry_over(evaluation.final.blend([ours[0]]))
        points.append(Point(evaluation, answers, ours[1], sklearns_cost))
    return points


def _measured(problem: Problem, recipe: Recipe, rows: Rows, test: Dataset) -> Policy[tuple[Prediction, Cost] | Failure]:
    """A stored run keeps the answers and the cost, but not the model."""

    def measure(workers: Workers) -> tuple[Prediction, Cost] | Failure:
        fitted = refit(recipe, problem.data, rows, test, workers)
        return fitted if isinstance(fitted, Failure) else (fitted.prediction, fitted.cost)

    key = recipe.family.identity, recipe.setting, recipe.decision, digest(rows), digest(test.source_rows)
    return call(measure, key)


def _in_sklearn(recipe: Recipe) -> Recipe | None:
    family = recipe.family
    estimator = family.solver.sklearn_equivalent(configured(family.estimator, recipe.setting))
    if estimator is None:
        return None
    theirs = replace(family, name=f"{family.name} in scikit-learn", estimator=estimator, solver=Solver())
    return Recipe(replace(theirs, can=replace(family.can, own_threads=True)), {}, recipe.decision)
