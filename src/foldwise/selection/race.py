"""Racing: try the families on growing samples, and go on only with those that may yet matter.

Each nest of splits holds its own race on one of its splits, so no choice owes anything to the rows that score it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np

from foldwise.arrays import Prediction
from foldwise.engine.plan import Candidate, Request
from foldwise.engine.policy import Policy, call, fill
from foldwise.engine.table import ResultsTable
from foldwise.problem.folds import Split
from foldwise.problem.held_out import of_rows
from foldwise.problem.problem import Problem
from foldwise.selection.evaluation import RESCORED_ROWS, decided
from foldwise.selection.lineup import Entry
from foldwise.selection.search import Search, Shortlist, choose, in_full, requests_of, training_limit
from foldwise.selection.settings import position_in
from foldwise.stats.bounds import ALPHA
from foldwise.stats.intervals import Scored, reach

GROWTH = 4  # of the training rows, from one heat to the next
FEWEST_ROWS, ROWS_PER_STRATUM = 300, 10  # in the first heat
HALVING_ROWS = 1000  # from this many, a family goes on with the better half of its settings
USEFUL_SHARE = 0.15  # of the ensemble's weight, which keeps a family in the race even if it is behind


@dataclass(frozen=True)
class Runner:
    """An entry in a race. A grid for many rows may handicap it on few, so a heat adds the grid for its own size."""

    entry: Entry  # its candidates hold the settings of all those grids
    in_full: tuple[int, ...]
    on_samples: dict[int, tuple[int, ...]]  # by a heat's rows, where its grid differs

    @classmethod
    def of(cls, entry: Entry, sizes: Sequence[int]) -> Self:
        settings = list(entry.candidates[0].settings)
        in_full = tuple(range(len(settings)))
        grids = {rows: tuple(position_in(settings, each) for each in entry.settings_for(rows)) for rows in sizes}
        candidates = [replace(each, settings=tuple(settings)) for each in entry.candidates]
        return cls(replace(entry, candidates=candidates), in_full, {n: at for n, at in grids.items() if at != in_full})


@dataclass(frozen=True)
class Lane:
    """One family in one nest's race."""

    settings: tuple[int, ...]  # those of its full grid that go on
    running: bool = True
    last: Shortlist | None = None  # its latest heat
    answers: Prediction | None = None  # of its best setting there
    scores: tuple[float, ...] = ()  # in each heat


@dataclass(frozen=True)
class Race:
    problem: Problem
    lanes: Mapping[str, Sequence[Lane]]  # by family, then nest
    grids: Mapping[str, tuple[int, ...]]  # by family, the settings of its full grid
    mixes: bool  # whether the study has an ensemble

    @classmethod
    def start(cls, problem: Problem, runners: Sequence[Runner], *, mixes: bool) -> Self:
        nests = len(problem.folds.nests)
        lanes = {each.entry.name: [Lane(each.in_full)] * nests for each in runners}
        return cls(problem, lanes, {each.entry.name: each.in_full for each in runners}, mixes)

    @property
    def best_first(self) -> list[str]:
        """Those that have come furthest, by their latest scores. This only orders the work."""

        def standing(name: str) -> tuple[int, float]:
            scores = self.lanes[name][-1].scores
            return -len(scores), -scores[-1] if scores else 0

        return sorted(self.lanes, key=standing)

    @property
    def running(self) -> list[str]:
        return [name for name in self.best_first if any(lane.running for lane in self.lanes[name])]

    def stopped(self, names: Collection[str], rows: int | None = None) -> Self:
        """These families go no further: their best settings train on `rows`, or on those of their last heats."""

        def stop(lane: Lane) -> Lane:
            last = lane.last if lane.last is None or rows is None else replace(lane.last, limit=rows)
            return replace(lane, running=False, last=last)

        return replace(self, lanes={**self.lanes, **{name: [*map(stop, self.lanes[name])] for name in names}})

    def search(self, problem: Problem, candidate: Candidate) -> Policy[Search]:
        """What the race has left of the grid search."""
        pairs = zip(self.lanes[candidate.name], problem.folds.nests, strict=True)
        search = Search(candidate, [_shortlist(problem, candidate, lane, nest) for lane, nest in pairs])
        table = yield from fill(requests_of(problem, search))
        final = search.shortlists[-1]
        ruled_out = [at for at in self.grids[candidate.name] if at not in final.rounds]
        for split in final.splits:
            table.drop(Request(candidate, split, ruled_out))
        return search


def heat_sizes(problem: Problem) -> list[int]:
    """The training rows of each heat. It takes two to see who is gaining, so a small table has none."""
    rows = max(len(_course(nest).train) for nest in problem.folds.nests[:-1] or [problem.folds.final])
    fewest, sizes = max(FEWEST_ROWS, ROWS_PER_STRATUM * len(np.unique(problem.strata))), list[int]()
    while (rows := rows // GROWTH) >= fewest:
        sizes.insert(0, rows)
    return sizes if len(sizes) > 1 else []


def heat(race: Race, runner: Runner, rows: int) -> Policy[list[Lane]]:
    """The family's lanes once those that are running have trained on this many rows."""
    problem, lanes, own_grid = race.problem, list(race.lanes[runner.entry.name]), runner.on_samples.get(rows, ())
    for candidate in runner.entry.candidates:
        nests = enumerate(zip(lanes, problem.folds.nests, strict=True))
        tried = {
            at: _on_sample(problem, candidate, sorted({*own_grid, *lane.settings}), nest, rows)
            for at, (lane, nest) in nests
            if lane.running
        }
        table = yield from fill(requests_of(problem, Search(candidate, list(tried.values()))))
        choices = {at: choose(table, candidate, each, problem.target.metric) for at, each in tried.items()}
        best = [(tried[at], choice) for at, choice in choices.items() if choice is not None]
        yield from fill(Request(candidate, each.splits[0], [choice.setting], keep=True) for each, choice in best)
        for at, choice in choices.items():
            if choice is not None and table.prediction(candidate, tried[at].splits[0], choice.setting) is not None:
                answers = decided(problem, table, candidate, tried[at].splits[0], choice)
                settings = (
                    lanes[at].settings if own_grid else _going_on(problem, table, candidate, tried[at], choice.setting)
                )
                lanes[at] = Lane(settings, True, tried[at], answers, (*lanes[at].scores, choice.score))
        if best:
            break
    return lanes


def after_heat(race: Race, heats: Mapping[str, Sequence[Lane]], heats_left: int) -> Policy[Race]:
    """Stop the lanes that are out of it. `heats_left` counts the full size too."""
    lanes = {**race.lanes, **heats}

    def judged(nest: int) -> set[str]:
        return _out_of_it(race, nest, {name: own[nest] for name, own in lanes.items()}, heats_left)

    out = yield from call(lambda workers: workers.map(judged, range(len(race.problem.folds.nests))))
    return replace(
        race,
        lanes={
            name: [replace(lane, running=False) if name in out[at] else lane for at, lane in enumerate(own)]
            for name, own in lanes.items()
        },
    )


def _out_of_it(race: Race, nest: int, lanes: Mapping[str, Lane], heats_left: int) -> set[str]:
    """Those that a paired test puts further behind the leader than they are catching up, and that add little."""
    problem, heats = race.problem, max(len(lane.scores) for lane in lanes.values())
    if heats < 2:
        return set()
    rows = problem.sample(_course(problem.folds.nests[nest]).test, RESCORED_ROWS)
    answers = {name: lane.answers for name, lane in lanes.items() if lane.answers is not None}
    held_out = of_rows(problem.data, rows)
    running = {name: lane.scores for name, lane in lanes.items() if lane.running and len(lane.scores) == heats}
    scored = {name: Scored(held_out, problem.target.metric, answers[name]) for name in running}
    leader = max(running, key=lambda name: running[name][-1], default="")

    def is_behind(name: str) -> bool:
        earlier_gap, gap = np.subtract(running[leader][-2:], running[name][-2:])
        gaining = max(0, earlier_gap - gap) * heats_left
        return bool(gap > gaining + reach(scored[leader], scored[name], ALPHA))

    behind = {name for name in running if name != leader and is_behind(name)}
    if not behind or not race.mixes:
        return behind
    target, truth = problem.target, problem.truth(rows)
    kept, blend = target.mix(truth, [*answers.values()], [target.calibrate(truth, each) for each in answers.values()])
    shares = zip(kept, blend.weights / blend.weights.sum(), strict=True)
    return behind - {list(answers)[at] for at, share in shares if share >= USEFUL_SHARE}


def _course(nest: Sequence[Split]) -> Split:
    """The split on which a nest holds its race."""
    most = max(len(split.train) for split in nest)
    return next(split for split in nest if len(split.train) >= 0.98 * most)  # the first, which other nests share


def _on_sample(
    problem: Problem, candidate: Candidate, settings: Sequence[int], nest: Sequence[Split], rows: int
) -> Shortlist:
    limit = min(rows, training_limit(candidate.family) or rows)
    split = problem.cut(_course(nest), limit, RESCORED_ROWS)
    return Shortlist([split], dict.fromkeys(settings, 0), limit, dropped=True)


def _going_on(
    problem: Problem, table: ResultsTable, candidate: Candidate, tried: Shortlist, best: int
) -> tuple[int, ...]:
    """Settings that share their work go on together. Past a family's cap on tuning, only the best one does."""
    rows, cap = len(tried.splits[0].train), candidate.family.can.max_rows
    if rows < HALVING_ROWS:
        return tuple(tried.rounds)
    if cap is not None and GROWTH * rows > cap:
        return (best,)
    paths = [own for path in candidate.paths if (own := [at for at in path if at in tried.rounds])]
    choices = [
        choose(table, candidate, replace(tried, rounds=dict.fromkeys(each, 0)), problem.target.metric) for each in paths
    ]
    order = np.argsort([np.inf if choice is None else -choice.score for choice in choices], kind="stable")
    return tuple(sorted(at for path in order[: ceil(len(paths) / 2)] for at in paths[path]))


def _shortlist(problem: Problem, candidate: Candidate, lane: Lane, nest: Sequence[Split]) -> Shortlist:
    limit = training_limit(candidate.family)
    settled = lane.last is not None and len(lane.settings) == 1 and lane.settings[0] in lane.last.rounds
    if lane.last is None or (lane.running and not settled):
        return in_full(problem, candidate.family, nest, lane.settings)
    if lane.running or (limit is not None and (lane.last.limit or 0) >= limit):
        return replace(lane.last, limit=limit, dropped=False)
    return lane.last
