"""Measure a winner's `Explanation`, after every choice is made, and in a small part of the study's time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.engine.labels import in_familys_terms, with_familys_target
from foldwise.engine.plain import configured
from foldwise.engine.policy import call
from foldwise.engine.scheduler import Scheduler
from foldwise.engine.views import encode
from foldwise.errors import Cancelled
from foldwise.failure import Failure
from foldwise.model.coefficients import coefficients
from foldwise.model.column_sets import MOST_COLUMNS, column_sets
from foldwise.model.effects import Effect, effects
from foldwise.model.explanation import Epochs, Explanation
from foldwise.model.importance import Design, Importance, importance
from foldwise.model.mistakes import worst_mistakes
from foldwise.model.probe import Probe
from foldwise.model.trained import Delivered
from foldwise.model.training import Recipe, train
from foldwise.problem.folds import Split
from foldwise.problem.problem import Problem
from foldwise.stats.intervals import Scored
from foldwise.workers import Workers

REFIT_ROWS, REFIT_CELLS = 2000, 200_000  # on a larger table, another fit would be too much of the user's wait
HELD_OUT_ROWS, MOST_SPLITS = (200, 500), 3  # enough, and the most
EPOCH_ROWS, EPOCH_CELLS = 10_000, 1_000_000
ANSWERS_A_ROW, ANSWERS = 8, (6000, 32_000)  # for all the columns together, which keeps in step with the study's cost
ANSWERS_A_SET = (32, 1024)
SCORED_ANSWERS = 128  # for each set; a score from fewer would be mostly noise
SECONDS, LONGEST = 1.0, 5.0  # of predicting, that are aimed at and that are refused
EFFECT_ROWS = (8, 64)


@dataclass(frozen=True)
class Evidence:
    """All that an explanation is made from. It refers to the study's arrays, and copies none."""

    problem: Problem
    test: Dataset | None
    answers: Scored  # the winner's
    winner: Delivered
    members: list[str]  # the winner's
    seconds_a_row: float  # that the winner takes to predict
    chosen: Mapping[str, Recipe]  # every family's


def explain(evidence: Evidence, scheduler: Scheduler, deadline: float | None) -> Explanation:
    def attempt[Value](work: Callable[[Workers], Value]) -> Value | Failure:
        """The study has its result by now, and no failure here may cost it that."""
        try:
            return scheduler.run(call(work), deadline)
        except Cancelled:
            return Failure("the budget ran out")
        except Exception as error:
            return Failure.of(error)

    problem = evidence.problem
    found = attempt(partial(_importance, evidence))
    moves = [] if isinstance(found, Failure) else attempt(partial(_effects, evidence, found))
    weights = attempt(lambda _: coefficients(evidence.winner, evidence.members, problem.data, _positive(problem)))
    networks = {name: each for name, each in evidence.chosen.items() if each.family.solver.losses_by_epoch}
    epochs = {name: attempt(partial(_epochs, problem, recipe)) for name, recipe in networks.items()}
    return Explanation(
        worst_mistakes(_scored_data(evidence), evidence.answers, problem.target, found),
        found,
        epochs,
        [] if isinstance(moves, Failure) else moves,
        None if isinstance(weights, Failure) else weights,
    )


def _scored_data(evidence: Evidence) -> Dataset:
    data = evidence.problem.data
    return data if evidence.test is None else replace(evidence.test, image=data.image)


def _positive(problem: Problem) -> int:
    return problem.target.metric.positive


def _rows_within(data: Dataset, rows: int, cells: int) -> int:
    """At most `rows`, and fewer of a wide table."""
    size = data.features.numbers.size + data.features.codes.size  # a sparse size counts stored cells
    return int(np.clip(cells * len(data.y) // max(1, size), rows // 8, rows))


def _splits(problem: Problem) -> list[Split]:
    """Those of one repeat that train on the most rows, until enough rows are held out."""
    folds = problem.folds
    scored = [each.split for each in folds.outer if each.repeat == 0 and folds.kind != "leave-one-out"]
    splits = sorted(scored or folds.final, key=lambda split: -len(split.train))[:MOST_SPLITS]
    return splits[: 1 + np.searchsorted(np.cumsum([len(split.test) for split in splits]), HELD_OUT_ROWS[0])]


def _answers(evidence: Evidence, sets: int) -> int:
    """How many to ask for each set. Measured time only ever halves it, so that a busy machine seldom changes it."""
    in_all = np.clip(ANSWERS_A_ROW * len(evidence.problem.rows), *ANSWERS)
    answers = int(np.clip(in_all // sets, SCORED_ANSWERS, ANSWERS_A_SET[1]))
    while answers * sets * evidence.seconds_a_row > SECONDS and answers > ANSWERS_A_SET[0]:
        answers = max(answers // 2, ANSWERS_A_SET[0])
    return answers


def _importance(evidence: Evidence, workers: Workers) -> Importance | Failure:
    """On rows that the model has not seen where that is cheap, and otherwise without reading any label."""
    problem, data = evidence.problem, _scored_data(evidence)
    is_small = evidence.test is None and len(data.y) <= _rows_within(data, REFIT_ROWS, REFIT_CELLS)
    splits, choosers = _splits(problem) if is_small else [], problem.rows
    if is_small and len(data.schema.names) > MOST_COLUMNS:  # the rows that choose columns must not judge them too
        splits, choosers = splits[:1], splits[0].train
    columns = column_sets(problem.data, choosers)
    answers = _answers(evidence, len(columns.sets))
    if (seconds := answers * len(columns.sets) * evidence.seconds_a_row) > LONGEST:
        return Failure(f"the winner predicts so slowly that it would take {seconds:.0f} s")

    def refitted(split: Split) -> Probe:
        recipes = [evidence.chosen[name] for name in evidence.members]
        members = workers.map(lambda each: train(each, data, problem.sample(split.train, each.limit), workers), recipes)
        return Probe(Delivered(members, evidence.winner.blend), data, split.test)

    held_out = (is_small or evidence.test is not None) and answers >= SCORED_ANSWERS
    whole = Probe(evidence.winner, data, np.arange(len(data.y)))
    probes = workers.map(refitted, splits) if is_small and held_out else [whole]
    design = Design(columns, answers, held_out, problem.target.strata(data.y), _positive(problem), problem.seed)
    return importance(probes, design, workers)


def _effects(evidence: Evidence, found: Importance, workers: Workers) -> list[Effect]:
    problem, sets = evidence.problem, len(found.ranked())
    answers = _answers(evidence, sets)
    if found.patches or answers * sets * evidence.seconds_a_row > SECONDS:
        return []
    count = int(np.clip(answers * sets // 128, *EFFECT_ROWS))
    return effects(Probe(evidence.winner, problem.data, problem.rows), found, count, _positive(problem), workers)


def _epochs(problem: Problem, recipe: Recipe, workers: Workers) -> Epochs:
    family, split = recipe.family, _splits(problem)[0]
    split = problem.cut(split, _rows_within(problem.data, EPOCH_ROWS, EPOCH_CELLS), HELD_OUT_ROWS[1])
    assert family.solver.losses_by_epoch is not None
    estimator, [setting] = in_familys_terms(family, [recipe.setting], problem.data)
    _, encoded = encode(problem.data, family.view, split.train, split.test)
    _, scale = with_familys_target(encoded, family, recipe.setting, problem.data)
    if scale is not None:  # the held-out rows' targets are needed on that scale too
        encoded = replace(encoded, y=scale(encoded.y))
    return Epochs(*family.solver.losses_by_epoch(configured(estimator, setting), encoded, workers), len(split.train))
