"""A permutation test of the whole procedure: tuning, racing, mixing and the choice of the winner."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.arrays import Rows
from foldwise.data.dataset import Dataset
from foldwise.engine.progress import Progress
from foldwise.engine.table import ResultsTable
from foldwise.engine.views import Views
from foldwise.problem.problem import Problem
from foldwise.selection.lineup import Lineup
from foldwise.selection.search import Searcher
from foldwise.studies.compare.field import run_lineup
from foldwise.studies.compare.judging import Judgement, score_field, winner_of
from foldwise.studies.run import Run
from foldwise.studies.setup import with_folds

NAME = "permutations"


def permutation_test(
    run: Run, problem: Problem, lineup: Lineup, judgement: Judgement, searcher: Searcher | None = None
) -> dict[str, Any]:
    """Its part of the summary, if it was asked for. A budget may leave time for fewer."""
    count, progress = run.options.protocol.permutations, run.options.progress
    if not count:
        return {}

    def score(number: int) -> float:
        key = NAME, number, lineup.contents, searcher
        return run.scheduler.remembered(
            key, lambda: _score(run, problem, lineup, judgement, searcher, number), np.isfinite
        )

    progress.expect({NAME: 1.0}, count + 1)
    scores: list[float] = []
    while len(scores) < count and run.seconds_left() > 0:
        scores.append(score(len(scores)))
        progress.advance(NAME, 1)
    as_good = sum(round(each, 12) >= round(judgement.expected.score, 12) for each in scores)
    finite = [each for each in scores if np.isfinite(each)]
    return {NAME: {"count": len(scores), "p": (1 + as_good) / (1 + len(scores)), "scores": finite}}


def _score(
    run: Run, problem: Problem, lineup: Lineup, judgement: Judgement, searcher: Searcher | None, number: int
) -> float:
    order = shuffled(problem.data, np.random.default_rng([problem.seed, 3, number]))
    data = replace(problem.data, y=problem.data.y[order])
    options = replace(run.options, running=replace(run.options.running, budget=None), progress=Progress())
    problem = with_folds(replace(problem, data=data, strata=problem.strata[order]), options)
    scheduler = replace(
        run.scheduler, views=Views(data), store=None, progress=Progress(), table=ResultsTable(), latest=[]
    )
    own = Run(scheduler, options, None)
    field = run_lineup(own, problem, lineup, searcher)
    return winner_of(problem, field, score_field(own, problem, field, judgement.test))[1].score


def shuffled(data: Dataset, rng: np.random.Generator) -> Rows:
    """For each row, the row whose target it takes. What binds rows must survive, or chance looks like skill."""
    count = len(data.y)
    if data.time is not None:  # the series is turned as a ring, which keeps its runs
        order = np.argsort(data.time, kind="stable")
        return np.roll(order, rng.integers(count))[np.argsort(order)]
    if data.groups is None:
        return rng.permutation(count)
    _, group, sizes = np.unique(data.groups, return_inverse=True, return_counts=True)
    donors = rng.permutation(len(sizes))[group]  # each group takes another's targets, in turn
    members, starts = np.argsort(group, kind="stable"), sizes.cumsum() - sizes
    places = np.argsort(np.lexsort([rng.random(count), group])) - starts[group]
    return members[starts[donors] + places % sizes[donors]]
