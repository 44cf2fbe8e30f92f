"""How every study begins: from the user's table and options to a problem."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.data.load import load, load_test
from foldwise.data.reading.threads import reading_threads
from foldwise.data.sample import take_rows
from foldwise.engine.family import Shape
from foldwise.engine.views import shape_of
from foldwise.problem.choosing import Wishes, choose_target
from foldwise.problem.folds import UNDEALT, Folds
from foldwise.problem.held_out import check_scorable, of_folds
from foldwise.problem.problem import Given, Problem, scheme_first
from foldwise.problem.schemes import fewer_splits, make_folds, search_only
from foldwise.selection.lineup import Lineup, line_up
from foldwise.studies.options import Options
from foldwise.workers import thread_count

LOPSIDED = 0.65  # the largest class's share of the rows


def read_problem(X: Any, y: Any, options: Options) -> Problem:
    """Its rows are not yet dealt into folds."""
    protocol = options.protocol
    with reading_threads(thread_count(options.running.jobs)):
        data = load(X, y, options.selection, options.reading, protocol.seed)
    target = choose_target(data, Wishes(protocol.metric, protocol.positive, protocol.cost, protocol.at_least))
    for name, scores in data.rivals.items():  # one that cannot be judged is refused before any work
        target.rival(name, scores, data.y)
    return Problem(data, target, target.strata(data.y), UNDEALT, protocol.seed)


def with_folds(problem: Problem, options: Options) -> Problem:
    protocol, scheme = options.protocol, make_folds if options.test is None else search_only

    def deal(problem: Problem) -> Folds:
        cv, repeats = protocol.cv, protocol.repeats
        if cv is None and repeats is None and protocol.race == "auto":
            cv = fewer_splits(problem.dealer())
        if problem.data.time is not None and not given(options).time:  # an order that was found has one repeat
            repeats = None
        return scheme(problem.dealer(), cv, repeats, None if isinstance(cv, str | int | None) else problem.data.raw)

    problem, folds = scheme_first(problem, deal, given(options))
    if folds.outer:
        check_scorable(of_folds(problem.data, folds), problem.target.metric)
    return replace(problem, folds=folds)


def given(options: Options) -> Given:
    selection = options.selection
    return Given(selection.groups is not None or bool(selection.group_pattern), selection.time is not None)


def shape(problem: Problem) -> Shape:
    data, target = problem.data, problem.target
    of_columns = shape_of(data, rebalance=target.metric.rebalances)
    lopsided = target.metric.reads != "labels" and target.prior(problem.truth()).max() > LOPSIDED
    skewed, weighted = target.suits_log_scale(data.y), data.weights is not None
    return replace(of_columns, skewed=skewed, weighted=weighted, lopsided=bool(lopsided and len(data.classes)))


def lineup_for(problem: Problem, models: Any, options: Options) -> Lineup:
    return line_up(models, shape(problem), problem.seed, options.protocol.trials)


def read_test(problem: Problem, options: Options) -> Dataset:
    source, y = options.test if isinstance(options.test, tuple) else (options.test, None)
    with reading_threads(thread_count(options.running.jobs)):
        return load_test(source, y, problem.data, options.reading)


def unshared(test: Dataset) -> Dataset:
    """The test rows that share no subject and no copy with the training rows."""
    return test if test.shared is None else take_rows(test, np.flatnonzero(~test.shared))
