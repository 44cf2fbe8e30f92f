"""What follows any search: each nest's choice, its calibration, and its answers on rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Prediction, Rows
from foldwise.engine.plan import Candidate, Request
from foldwise.engine.policy import Policy, fill
from foldwise.engine.table import Done, ResultsTable, Unfilled
from foldwise.failure import Failure
from foldwise.model.training import Recipe
from foldwise.problem.folds import Outer, Split
from foldwise.problem.problem import Problem
from foldwise.selection.search import Choice, Search, Shortlist, choose, comparable, summed_tallies
from foldwise.stats.blend import Blend

RESCORED_ROWS = 10_000  # of each inner split: plenty to tell families apart, where labelling a row is costly
BLEND_ROWS = 10_000  # of a nest's held-out rows: plenty for a calibration and an ensemble's weights


@dataclass(frozen=True)
class Pick:
    """What one nest of splits chose."""

    choice: Choice
    score: float  # the choice's without any cap on tuning, which would handicap it against other families
    held_out: Prediction  # its predictions for the nest's `blend_rows`
    blend: Blend  # learned from those
    dropped_at: int | None  # the training rows beyond which a race did not take it


@dataclass(frozen=True)
class Tried:
    """A setting on the final splits, under the chosen decision. One that failed has no scores."""

    round: int
    mean: float | None  # over all the splits together, which is what chose among the settings
    by_split: Array | None


@dataclass(frozen=True)
class Evaluation:
    candidate: Candidate
    picks: list[Pick]  # one for each of the folds' nests, so the last is the final one
    answers: list[Prediction]  # of each outer split's pick for its test rows, before any blend
    recipe: Recipe  # the final pick's
    tried: dict[int, Tried]  # by setting
    failures: dict[int, str]  # by setting, on any split
    notes: dict[int, str]
    ruled_out: set[int]  # the settings that a race kept from the final splits

    @property
    def final(self) -> Pick:
        return self.picks[-1]

    @property
    def scored_picks(self) -> list[Pick]:
        """Those whose models are scored: the outer splits', or with separate test rows the final one."""
        return self.picks[:-1] or self.picks

    @property
    def dropped_at(self) -> int | None:
        return min((pick.dropped_at for pick in self.scored_picks if pick.dropped_at), default=None)


def evaluate(problem: Problem, search: Search) -> Policy[Evaluation | Failure]:
    candidate, metric = search.candidate, problem.target.metric
    table = yield from fill([])
    nests = [_at_full_size(problem, nest, each) for nest, each in zip(_nests(problem), search.shortlists, strict=True)]
    outer = [_outer(problem, each, own) for each, own in zip(problem.folds.outer, search.shortlists, strict=False)]
    needed = [[*nest, *outer[at : at + 1]] for at, nest in enumerate(nests)]

    # A setting can pass its search and fail on more rows. Then the next best takes its place.
    barred: set[int] = set()
    while True:
        found = [choose(table, candidate, shortlist, metric, barred) for shortlist in search.shortlists]
        choices = [choice for choice in found if choice is not None]
        if len(choices) < len(found):
            return Failure(next(iter(_failures(table, candidate).values())))
        pairs = [(split, choice.setting) for splits, choice in zip(needed, choices, strict=True) for split in splits]
        yield from fill(Request(candidate, split, [setting], keep=True) for split, setting in pairs)
        failed = {setting for split, setting in pairs if table.prediction(candidate, split, setting) is None}
        if not failed:
            break
        barred |= failed

    reader, final = _Reader(problem, table, candidate), choices[-1]
    return Evaluation(
        candidate,
        [reader.pick(*each) for each in zip(choices, search.shortlists, nests, blend_rows(problem), strict=True)],
        [decided(problem, table, candidate, split, choice) for split, choice in zip(outer, choices, strict=False)],
        recipe_of(problem, search, final),
        reader.tried(search.shortlists[-1], final.decision),
        _failures(table, candidate),
        {at: cell.note for at, cell in table.cells(candidate) if isinstance(cell, Done) and cell.note},
        {at for at, cell in table.cells(candidate) if cell is Unfilled.DROPPED},
    )


def recipe_of(problem: Problem, search: Search, final: Choice) -> Recipe:
    candidate, decision = search.candidate, problem.target.decisions[final.decision]
    return Recipe(candidate.family, candidate.settings[final.setting], decision, search.shortlists[-1].limit)


def blend_rows(problem: Problem) -> list[list[Rows]]:
    """For each nest, some held-out rows of each of its splits. They are the same for every candidate."""
    return [[problem.sample(split.test, BLEND_ROWS // len(nest)) for split in nest] for nest in _nests(problem)]


def _nests(problem: Problem) -> list[Sequence[Split]]:
    """The folds' nests. Of repeated final splits, the last few hold out rows enough."""
    *inner, final = problem.folds.nests
    if problem.folds.kind == "single":
        return [*inner, final]
    held_out = np.cumsum([len(split.test) for split in reversed(final)])
    return [*inner, final[-1 - int(np.searchsorted(held_out, min(BLEND_ROWS, len(problem.rows)))) :]]


def _at_full_size(problem: Problem, nest: Sequence[Split], shortlist: Shortlist) -> list[Split]:
    return [problem.cut(split, shortlist.limit, shortlist.limit and RESCORED_ROWS) for split in nest]


def _outer(problem: Problem, outer: Outer, shortlist: Shortlist) -> Split:
    """A sample is drawn from an inner split's training rows where they suffice, so that one fit serves both."""
    inner = max(outer.inner, key=lambda split: len(split.train))
    if shortlist.limit is not None and shortlist.limit <= len(inner.train):
        return Split(problem.sample(inner.train, shortlist.limit), outer.split.test)
    return problem.cut(outer.split, shortlist.limit)


def decided(problem: Problem, table: ResultsTable, candidate: Candidate, split: Split, choice: Choice) -> Prediction:
    """The choice's answers for a split whose predictions were kept."""
    prediction, target = table.prediction(candidate, split, choice.setting), problem.target
    assert prediction is not None
    return target.decisions[choice.decision](prediction, target.prior(problem.truth(split.train)))


def _failures(table: ResultsTable, candidate: Candidate) -> dict[int, str]:
    return dict(sorted((at, cell.cause) for at, cell in table.cells(candidate) if isinstance(cell, Failure)))


@dataclass(frozen=True)
class _Reader:
    """Reads one candidate's finished cells."""

    problem: Problem
    table: ResultsTable
    candidate: Candidate

    def pick(self, choice: Choice, shortlist: Shortlist, splits: Sequence[Split], rows: Sequence[Rows]) -> Pick:
        target, tallies = self.problem.target, summed_tallies(self.table, self.candidate, splits, choice.setting)
        assert tallies is not None
        score = float(comparable(target.metric.value(tallies))[choice.decision])
        held_out = Prediction.join(
            [
                decided(self.problem, self.table, self.candidate, split, choice)[_within(split.test, own)]
                for split, own in zip(splits, rows, strict=True)
            ]
        )
        blend = target.calibrate(self.problem.truth(np.concatenate(rows)), held_out)
        return Pick(choice, score, held_out, blend, shortlist.limit if shortlist.dropped else None)

    def tried(self, shortlist: Shortlist, decision: int) -> dict[int, Tried]:
        metric, tried = self.problem.target.metric, {}
        for setting, added in shortlist.rounds.items():
            cells = [self.table.cell(self.candidate, split, setting) for split in shortlist.splits]
            tallies = np.array([cell.tallies[decision] for cell in cells if isinstance(cell, Done)])
            if len(tallies) == len(cells) and np.isfinite(mean := metric.value(tallies.sum(axis=0))):
                tried[setting] = Tried(added, float(mean), metric.value(tallies))
            else:
                tried[setting] = Tried(added, None, None)
        return tried


def _within(rows: Rows, wanted: Rows) -> Rows:
    """Where each wanted row lies among `rows`."""
    order = np.argsort(rows, kind="stable")
    return order[np.searchsorted(rows, wanted, sorter=order)]
