"""A search tries settings on every nest of splits. Here are its result, and the plainest one: the whole grid."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array
from foldwise.engine.family import Family
from foldwise.engine.plan import Candidate, Request
from foldwise.engine.policy import Policy, fill
from foldwise.engine.table import Done, ResultsTable
from foldwise.problem.folds import Split
from foldwise.problem.problem import Problem
from foldwise.stats.metrics import Metric

TRAINING_FACTOR = 4  # a capped family's chosen setting trains on this many times the rows that it is tuned on
MOST_KEPT = 30_000_000  # predicted numbers; a larger search keeps none, and fits its chosen settings again


@dataclass(frozen=True)
class Shortlist:
    """The settings that one nest of splits chooses among. They owe nothing to any row outside those splits."""

    splits: list[Split]  # cut to the rows on which the settings were tried
    rounds: dict[int, int]  # setting -> the round of the search that added it
    limit: int | None  # the most rows that the chosen setting will train on
    dropped: bool = False  # whether a race set that limit


@dataclass(frozen=True)
class Search:
    candidate: Candidate
    shortlists: list[Shortlist]  # one for each of the folds' nests


type Searcher = Callable[[Problem, Candidate], Policy[Search]]


@dataclass(frozen=True)
class Choice:
    setting: int
    decision: int
    score: float  # on the splits that chose it, so it is optimistic


def grid_search(problem: Problem, candidate: Candidate) -> Policy[Search]:
    search = whole_grid(problem, candidate)
    yield from fill(requests_of(problem, search))
    return search


def whole_grid(problem: Problem, candidate: Candidate) -> Search:
    """Every setting on every nest, within the family's cap on rows."""
    settings = range(len(candidate.settings))
    return Search(candidate, [in_full(problem, candidate.family, nest, settings) for nest in problem.folds.nests])


def in_full(problem: Problem, family: Family, nest: Sequence[Split], settings: Sequence[int]) -> Shortlist:
    cap = family.can.max_rows
    splits = [each if cap is None or len(each.train) <= cap else problem.cut(each, cap, cap) for each in nest]
    return Shortlist(splits, dict.fromkeys(settings, 0), training_limit(family))


def training_limit(family: Family) -> int | None:
    return None if family.can.max_rows is None else TRAINING_FACTOR * family.can.max_rows


def requests_of(problem: Problem, search: Search) -> list[Request]:
    """Where there is room they keep all predictions, so that the chosen settings need no further fit."""
    candidate, width = search.candidate, len(problem.target.prior(problem.truth()))
    wanted = [(split, list(each.rounds)) for each in search.shortlists for split in each.splits]
    numbers = width * sum(len(split.test) * len(settings) for split, settings in wanted)
    keep = numbers <= MOST_KEPT or len(candidate.settings) == 1
    return [Request(candidate, split, settings, keep) for split, settings in wanted]


def summed_tallies(table: ResultsTable, candidate: Candidate, splits: Sequence[Split], setting: int) -> Array | None:
    """(decisions, tally), or None unless the setting is done on all the splits."""
    cells = [table.cell(candidate, split, setting) for split in splits]
    tallies = [cell.tallies for cell in cells if isinstance(cell, Done)]
    return np.sum(tallies, axis=0) if len(tallies) == len(cells) else None


def choose(
    table: ResultsTable, candidate: Candidate, shortlist: Shortlist, metric: Metric, barred: Collection[int] = ()
) -> Choice | None:
    """The best setting and decision, and the earliest of equals. None if no setting could be scored."""
    summed = {at: summed_tallies(table, candidate, shortlist.splits, at) for at in sorted(shortlist.rounds)}
    usable = {at: tallies for at, tallies in summed.items() if tallies is not None and at not in barred}
    if not usable:
        return None
    scores = comparable(metric.value(np.array(list(usable.values()))))
    position, decision = np.unravel_index(scores.argmax(), scores.shape)
    return Choice(list(usable)[position], int(decision), float(scores[position, decision]))


def comparable(scores: Array) -> Array:
    """Rounding must not settle a tie, and a score that is undefined on these rows comes last."""
    return np.nan_to_num(scores.round(12), nan=-1e300)
