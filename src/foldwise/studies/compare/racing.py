"""Hold a race, heat after heat. Under a budget a model is finished after each, and the last is as large as fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from foldwise.engine.policy import Policy
from foldwise.problem.problem import Problem
from foldwise.selection.contest import Finalist
from foldwise.selection.lineup import Entry
from foldwise.selection.race import Lane, Race, Runner, after_heat, heat
from foldwise.studies.compare.stage import Outcomes, contests
from foldwise.studies.run import Run

HEAT_SHARE = 0.4  # of the time left, for one heat
STRAGGLERS_SHARE = 0.2  # of the time left when it runs short, to score the families behind the leader
ROOM = 3  # a heat begins only if the leader could be finished this many times over at its size
CAUTION = 0.8  # of the rows that the leader's pace would allow
WORTH_GROWING = 1.3  # times the rows


def run_race(run: Run, problem: Problem, entries: Sequence[Entry], sizes: Sequence[int], *, mixes: bool) -> Outcomes:
    runners = {entry.name: Runner.of(entry, sizes) for entry in entries}
    racing = _Racing(run, runners, Race.start(problem, list(runners.values()), mixes=mixes))
    for number, rows in enumerate(sizes):
        if racing.affordable_rows() < ROOM * rows:
            return racing.end_early()
        racing.hold_heat(rows, len(sizes) - number)
        if run.has_budget:
            racing.finish_leader(rows)
    if racing.affordable_rows() < ROOM / 2 * len(problem.rows):
        return racing.end_early()
    return racing.outcomes | racing.finish(racing.race, racing.race.best_first)


@dataclass
class _Racing:
    run: Run
    runners: dict[str, Runner]
    race: Race
    outcomes: Outcomes = field(default_factory=dict)  # the best so far, in case the time runs out
    leaders_rows: int = 0
    seconds_per_row: float = 0.0  # that finishing the leader took

    def affordable_rows(self) -> float:
        """On how many the leader could be finished in the time that is left."""
        return CAUTION * self.run.seconds_left() / self.seconds_per_row if self.seconds_per_row else float("inf")

    def hold_heat(self, rows: int, heats_left: int) -> None:
        race, progress = self.race, self.run.options.progress

        begun = set()

        def announced(name: str) -> Policy[list[Lane]]:
            begun.add(name)
            lanes = yield from heat(race, self.runners[name], rows)
            if lanes[-1].running and lanes[-1].scores:
                progress.scored(name, lanes[-1].scores[-1], rows)
            return lanes

        progress.expect(
            {name: self.runners[name].entry.family.cost for name in race.running}, len(race.problem.folds.nests)
        )
        heats = self.run.within({name: announced(name) for name in race.running}, HEAT_SHARE)
        if not self.outcomes:  # one slow family must not keep all that come after it from their first heat
            heats |= self.run.within({name: announced(name) for name in race.running if name not in begun}, HEAT_SHARE)
        race = race.stopped([name for name in race.running if name not in heats])
        self.race = self.run.scheduler.run(after_heat(race, heats, heats_left))

    def finish(self, race: Race, names: Sequence[str], share: float = 1.0) -> Outcomes:
        """A family that the budget kept from every heat is left out."""
        begun = [
            self.runners[name].entry for name in names if race.lanes[name][-1].running or race.lanes[name][-1].last
        ]
        return self.run.within(contests(self.run, race.problem, begun, race.search), share)

    def finish_leader(self, rows: int) -> bool:
        """Whether it was finished on this many rows in time."""
        leader, start = self.race.best_first[0], monotonic()
        if self.race.lanes[leader][-1].last is None:
            return False
        finished = self.finish(self.race.stopped([leader], rows), [leader])
        if not isinstance(finished.get(leader), Finalist):
            return False
        self.outcomes |= finished
        self.leaders_rows, self.seconds_per_row = rows, (monotonic() - start) / rows
        return True

    def end_early(self) -> Outcomes:
        leader, *others = self.race.best_first
        self.run.late.add(leader)
        self.outcomes |= self.finish(self.race.stopped(others), others, STRAGGLERS_SHARE)
        most = len(self.race.problem.rows)
        while (rows := int(min(self.affordable_rows(), most))) > WORTH_GROWING * self.leaders_rows:
            if not self.finish_leader(rows):
                break
        return self.outcomes
