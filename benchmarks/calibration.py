"""Do the intervals, differences, ties and the winner's score keep their promises? `python -m benchmarks.calibration`

It prints a row for each scenario, and fails if a target is missed by more than two Monte Carlo standard errors.
"""

import argparse
import pickle
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import sem

from benchmarks.scenarios import SCENARIOS, Scenario
from benchmarks.stand_ins import STAND_INS, StandIn
from benchmarks.trials import Trial, run_trial
from foldwise.arrays import Array
from foldwise.stats.intervals import difference, tied_with_best

LEAST_COVERAGE, MOST_MEAN_COVERAGE, MOST_FALSE_LEADS, LEAST_BEST_TIED = 0.92, 0.99, 0.05, 0.95
LEAST_INSIDE, MOST_INSIDE = 0.88, 0.94
MOST_OPTIMISM = {100: 0.02, 500: 0.01}  # on noise, by rows
COLUMNS = (
    "Scenario",
    "Rows",
    "Metric",
    "Coverage",
    "Worst",
    "Ensemble",
    "Width",
    "False lead",
    "Best is tied",
    "Optimism",
    "Inside",
)


@dataclass(frozen=True)
class Measured:
    """What happened in each replication of a scenario."""

    scenario: Scenario | StandIn
    covered: Array  # (replications, families + the winner + any ensemble)
    width: Array  # of the winner's interval
    false_lead: Array  # the interval of the equally good pair's difference leaves out 0
    best_tied: Array
    optimism: Array  # the winner's score less its true one
    inside: Array  # the share of fresh rows within 90% prediction intervals; NaN for classes

    @classmethod
    def of(cls, scenario: Scenario | StandIn, trials: Sequence[Trial]) -> Measured:
        return cls(
            scenario,
            *map(np.array, zip(*(_judge(each, getattr(scenario, "best", None)) for each in trials), strict=True)),
        )

    @property
    def worst_coverage(self) -> float:
        return self.covered.mean(axis=0).min()

    def misses(self) -> Iterator[str]:
        count, scenario = len(self.optimism), self.scenario
        if self.worst_coverage < LEAST_COVERAGE - _allowance(LEAST_COVERAGE, count):
            yield "coverage"
        if self.false_lead.mean() > MOST_FALSE_LEADS + _allowance(MOST_FALSE_LEADS, count):
            yield "false leads"
        if self.best_tied.mean() < LEAST_BEST_TIED - _allowance(LEAST_BEST_TIED, count):
            yield "tied set"
        if scenario.is_noise and self.optimism.mean() > MOST_OPTIMISM[scenario.rows] + 2 * sem(self.optimism):
            yield "optimism"
        if self.inside.mean() < LEAST_INSIDE or self.inside.mean() > MOST_INSIDE:
            yield "prediction intervals"

    def line(self) -> str:
        scenario = self.scenario
        ensemble = None if isinstance(scenario, StandIn) else self.covered[:, -1]
        shares = (self.covered, self.worst_coverage, ensemble, self.width, self.false_lead, self.best_tied)
        optimism = f"{100 * self.optimism.mean():+.1f} ± {100 * sem(self.optimism):.1f}"
        figures = ("" if each is None else f"{100 * np.mean(each):.1f}" for each in shares)
        inside = "" if np.isnan(self.inside).all() else f"{100 * self.inside.mean():.1f}"
        return _line([scenario.name, f"{scenario.rows:,}", scenario.metric, *figures, optimism, inside])


def _judge(trial: Trial, best: str | None) -> tuple[list[bool], float, bool, bool, float, float]:
    own, truth = trial.winners_own.interval(), trial.truths[trial.winner]
    claims = [*((each.interval(), trial.truths[name]) for name, each in trial.scored.items()), (own, truth)]
    if trial.ensemble is not None:
        claims.append((trial.ensemble.interval(), trial.truths["ensemble"]))
    in_full = {name: each for name, each in trial.scored.items() if name not in trial.dropped}
    gap = difference(*list(trial.scored.values())[:2])
    return (
        [interval.low <= value <= interval.high for interval, value in claims],
        own.high - own.low,
        not gap.low <= trial.true_gap <= gap.high,
        (best or max(trial.scored, key=trial.truths.get)) in tied_with_best(in_full),
        own.value - truth,
        np.nan if trial.inside is None else trial.inside,
    )


def _allowance(share: float, count: int) -> float:
    return 2 * np.sqrt(share * (1 - share) / count)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def replicate(scenario: Scenario | StandIn, seeds: range, cache: Path | None = None) -> list[Trial]:
    file = cache and cache / f"{scenario.name} {seeds.start}-{seeds.stop}.pickle"
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    trials = [scenario.run(seed) if isinstance(scenario, StandIn) else run_trial(scenario, seed) for seed in seeds]
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(trials))
    return trials


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the scenarios whose names hold one of these")
    parser.add_argument("--stand-ins", action="store_true", help="run the quick scenarios, which fit no family")
    parser.add_argument("--replications", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keep predictions here, to rework the statistics without refitting")
    options = parser.parse_args(arguments)
    seeds = range(options.first_seed, options.first_seed + options.replications)
    known = STAND_INS if options.stand_ins else SCENARIOS
    chosen = [each for each in known if not options.words or any(word in each.name for word in options.words)]
    if not chosen or len(seeds) < 2:
        parser.error(f"run two replications or more, of some of these: {', '.join(each.name for each in known)}")

    print(_line(COLUMNS), "|---" * len(COLUMNS) + "|", sep="\n")
    coverages, misses = [], []
    for scenario in chosen:
        measured = Measured.of(scenario, replicate(scenario, seeds, options.cache))
        print(measured.line(), flush=True)
        coverages.append(measured.covered.mean(axis=1))
        misses += [f"{target} in {scenario.name}" for target in measured.misses()]
    coverage = np.concatenate(coverages)
    if coverage.mean() > MOST_MEAN_COVERAGE + 2 * sem(coverage):
        misses.append("mean coverage")
    print(f"\nMean coverage: {100 * coverage.mean():.1f}. Missed: {', '.join(misses) or 'nothing'}.")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
