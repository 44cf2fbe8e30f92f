"""Run a lineup: every entry through its search, then the ensemble of those that finish."""

from dataclasses import dataclass
from math import inf

from foldwise.errors import NothingRan
from foldwise.failure import Failure
from foldwise.problem.problem import Problem
from foldwise.selection.contest import Contender, Finalist, alone
from foldwise.selection.ensemble import FEWEST_MEMBERS, ensemble
from foldwise.selection.lineup import Entry, Lineup, make_entry
from foldwise.selection.race import heat_sizes
from foldwise.selection.search import Searcher, grid_search
from foldwise.studies.compare.racing import run_race
from foldwise.studies.compare.stage import Outcomes, contests
from foldwise.studies.run import LATE, Run
from foldwise.studies.setup import shape
from foldwise.workers import thread_count

UNASKED_BASELINE = "(baseline)"  # it runs even when it is not in the lineup, for the verdict


@dataclass(frozen=True)
class Field:
    """What became of a lineup."""

    singles: dict[str, Contender]  # cheapest first
    ensemble: Contender | None
    baseline: Contender
    failures: dict[str, Failure]
    skipped: dict[str, str]
    heats: list[int]  # the training rows of each, if there was a race

    @property
    def contenders(self) -> dict[str, Contender]:
        return self.singles if self.ensemble is None else self.singles | {self.ensemble.name: self.ensemble}

    @property
    def finalists(self) -> dict[str, Finalist]:
        return {name: each.members[0] for name, each in self.singles.items()}

    @property
    def dropped(self) -> list[str]:
        """The families that were scored on fewer rows than another."""
        rivals = {name: each for name, each in self.finalists.items() if not each.entry.family.baseline}
        rows = {name: each.evaluation.dropped_at or inf for name, each in rivals.items()}
        return [name for name, own in rows.items() if own < max(rows.values())]


def run_lineup(run: Run, problem: Problem, lineup: Lineup, searcher: Searcher | None = None) -> Field:
    """Without a `searcher` of the study's own, a large table is raced and any other is searched in full."""
    baseline = _baseline(problem, lineup)
    races = searcher is None and run.options.protocol.race == "auto" and any(e is not baseline for e in lineup.entries)
    heats = heat_sizes(problem) if races else []
    outcomes = _outcomes(run, problem, lineup, baseline, searcher or grid_search, heats)
    asked = {entry.name: outcomes.get(entry.name) for entry in lineup.entries}
    finalists = {name: each for name, each in asked.items() if isinstance(each, Finalist)}
    failures = {name: each for name, each in asked.items() if isinstance(each, Failure)}
    skipped = lineup.skipped | {name: LATE for name, each in asked.items() if each is None}
    rivals, bar = [each for each in finalists.values() if not each.entry.family.baseline], outcomes[baseline.name]
    if isinstance(bar, Failure):
        raise NothingRan.of({baseline.name: bar.cause})
    if not finalists or (not rivals and (failures or skipped)):
        raise NothingRan.of({name: each.cause for name, each in failures.items()} | skipped)

    mixed = None
    if lineup.ensemble is not None and len(rivals) >= FEWEST_MEMBERS:
        mixed = run.scheduler.run(ensemble(problem, lineup.ensemble, rivals))
    elif lineup.ensemble is not None:
        skipped[lineup.ensemble] = f"it needs {FEWEST_MEMBERS} other families, besides the baseline"
    return Field({name: alone(each) for name, each in finalists.items()}, mixed, alone(bar), failures, skipped, heats)


def _outcomes(
    run: Run, problem: Problem, lineup: Lineup, baseline: Entry, searcher: Searcher, heats: list[int]
) -> Outcomes:
    rivals = [entry for entry in lineup.entries if entry is not baseline]
    if not heats:
        return run.each(contests(run, problem, [baseline, *_starting_order(run, rivals)], searcher), [baseline.name])
    bar = run.each(contests(run, problem, [baseline], searcher), [baseline.name])
    return bar | run_race(run, problem, rivals, heats, mixes=lineup.ensemble is not None)


def _starting_order(run: Run, entries: list[Entry]) -> list[Entry]:
    """Cheapest first, so that results come early. But with a thread to spare, the dearest starts at once.

    Cheap families are mostly work for the interpreter, so two of them side by side only take turns.
    """
    if run.has_budget or thread_count(run.options.running.jobs) == 1:
        return entries
    return entries[-1:] + entries[:-1]


def _baseline(problem: Problem, lineup: Lineup) -> Entry:
    for entry in lineup.entries:
        if entry.family.baseline:
            return entry
    return make_entry(UNASKED_BASELINE, "baseline", shape(problem), problem.seed)
