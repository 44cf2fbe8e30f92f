"""Run a lineup: every entry through its search, then the ensemble of those that finish."""

from dataclasses import dataclass

from foldwise.errors import NothingRan
from foldwise.failure import Failure
from foldwise.problem.problem import Problem
from foldwise.selection.contest import Contender, Finalist, alone, contend
from foldwise.selection.ensemble import FEWEST_MEMBERS, ensemble
from foldwise.selection.lineup import Entry, Lineup, make_entry
from foldwise.selection.search import Searcher
from foldwise.studies.run import LATE, Run
from foldwise.studies.setup import shape

UNASKED_BASELINE = "(baseline)"  # it runs even when it is not in the lineup, for the verdict


@dataclass(frozen=True)
class Field:
    """What became of a lineup."""

    singles: dict[str, Contender]  # cheapest first
    ensemble: Contender | None
    baseline: Contender
    failures: dict[str, Failure]
    skipped: dict[str, str]

    @property
    def contenders(self) -> dict[str, Contender]:
        return self.singles if self.ensemble is None else self.singles | {self.ensemble.name: self.ensemble}

    @property
    def finalists(self) -> dict[str, Finalist]:
        return {name: each.members[0] for name, each in self.singles.items()}


def run_lineup(run: Run, problem: Problem, lineup: Lineup, searcher: Searcher) -> Field:
    baseline = _baseline(problem, lineup)
    entries = {entry.name: entry for entry in (baseline, *lineup.entries)}
    fits = len({split.train_key for split in problem.folds.splits})
    run.options.progress.expect({name: entry.family.cost for name, entry in entries.items()}, fits + 1)
    outcomes = run.each({name: contend(problem, each, searcher) for name, each in entries.items()}, [baseline.name])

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
    return Field({name: alone(each) for name, each in finalists.items()}, mixed, alone(bar), failures, skipped)


def _baseline(problem: Problem, lineup: Lineup) -> Entry:
    for entry in lineup.entries:
        if entry.family.baseline:
            return entry
    return make_entry(UNASKED_BASELINE, "baseline", shape(problem), problem.seed)
