"""How every study begins: from the user's table and options to a problem."""

from dataclasses import replace
from typing import Any

from foldwise.data.dataset import Dataset
from foldwise.data.load import load, load_test
from foldwise.data.reading.threads import reading_threads
from foldwise.engine.family import Shape
from foldwise.engine.views import shape_of
from foldwise.problem.classes import Classes
from foldwise.problem.folds import UNDEALT, Folds
from foldwise.problem.held_out import check_scorable, of_folds
from foldwise.problem.problem import Problem, splitter_first
from foldwise.problem.schemes import make_folds, search_only
from foldwise.selection.lineup import Lineup, line_up
from foldwise.stats.metrics import choose_metric
from foldwise.studies.options import Options
from foldwise.workers import thread_count


def read_problem(X: Any, y: Any, options: Options) -> Problem:
    """Its rows are not yet dealt into folds."""
    protocol = options.protocol
    with reading_threads(thread_count(options.running.jobs)):
        data = load(X, y, options.selection, options.reading, protocol.seed)
    target = Classes(data.classes, choose_metric(protocol.metric, data.y, data.classes, protocol.positive))
    return Problem(data, target, target.strata(data.y), UNDEALT, protocol.seed)


def with_folds(problem: Problem, options: Options) -> Problem:
    protocol, scheme = options.protocol, make_folds if options.test is None else search_only

    def deal(problem: Problem) -> Folds:
        X = None if isinstance(protocol.cv, str | int | None) else problem.data.raw
        return scheme(problem.dealer(), protocol.cv, protocol.repeats, X)

    problem, folds = splitter_first(problem, deal, groups_given=gives_groups(options))
    if folds.outer:
        check_scorable(of_folds(problem.data, folds), problem.target.metric)
    return replace(problem, folds=folds)


def gives_groups(options: Options) -> bool:
    return options.selection.groups is not None or bool(options.selection.group_pattern)


def shape(problem: Problem) -> Shape:
    return shape_of(problem.data, rebalance=problem.target.metric.rebalances)


def lineup_for(problem: Problem, models: Any, options: Options) -> Lineup:
    return line_up(models, shape(problem), problem.seed, options.protocol.trials)


def read_test(problem: Problem, options: Options) -> Dataset:
    source, y = options.test if isinstance(options.test, tuple) else (options.test, None)
    with reading_threads(thread_count(options.running.jobs)):
        return load_test(source, y, problem.data, options.reading)
