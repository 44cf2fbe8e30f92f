"""One replication: a study of a simulated table, and each family's true score on fresh rows."""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from benchmarks.scenarios import GRIDS, HALF, Scenario
from foldwise.engine.sweep import Model
from foldwise.families import built_in
from foldwise.stats.intervals import Scored
from foldwise.studies.compare.field import run_lineup
from foldwise.studies.compare.judging import judge
from foldwise.studies.options import Options
from foldwise.studies.run import open_run
from foldwise.studies.setup import lineup_for, read_problem, with_folds
from foldwise.workers import open_workers

SIDES = {"left": slice(HALF), "right": slice(HALF, None)}


@dataclass(frozen=True)
class Trial:
    scored: dict[str, Scored]  # the equally good pair first
    truths: dict[str, float]  # of each family's chosen setting, fitted to all the rows
    winner: str
    winners_own: Scored
    true_gap: float = 0.0  # within the pair
    ensemble: Scored | None = None  # of them all; its truth is under "ensemble"
    dropped: tuple[str, ...] = ()  # by a race
    inside: float | None = None  # the share of fresh rows within the ensemble's 90% prediction intervals


@dataclass(frozen=True)
class _OnColumns:
    model: Model
    columns: slice

    def predict(self, X, workers):
        return self.model.predict(X[:, self.columns].copy(), workers)


def _on_half(name: str, side: str, task: str):
    """A built-in family, whose own sweep and fit get half of the columns, with its grid."""
    family, columns = built_in(task)[name], SIDES[side]
    whole = family.solver

    def halved(split):
        return replace(split, X=split.X[:, columns].copy())

    def sweep(job):
        return whole.sweep(replace(job, splits=[halved(split) for split in job.splits]))

    def fit(estimator, split, workers):
        return _OnColumns(whole.fit(estimator, halved(split), workers), columns)

    return replace(family, solver=replace(whole, sweep=sweep, fit=fit)), GRIDS[name]


def run_trial(scenario: Scenario, seed: int) -> Trial:
    rng = np.random.default_rng([seed, *scenario.name.encode()])
    sample, fresh = scenario.draw(rng, scenario.rows), scenario.draw(rng, scenario.fresh_rows)
    options = {"metric": scenario.metric, "seed": seed, "jobs": 1, **sample.options, **scenario.options}
    if scenario.test_rows:
        test = scenario.draw(rng, scenario.test_rows)
        options["test"] = (test.X, test.y)
    options = Options.from_keywords(options)
    problem = with_folds(read_problem(sample.X, sample.y, options), options)
    halves = zip((scenario.families[0], *scenario.families), cycle(SIDES))
    models = {f"{name} {side}": _on_half(name, side, problem.target.task) for name, side in halves}
    with open_run("compare", problem, {}, options) as run:
        field = run_lineup(run, problem, lineup_for(problem, models | {"ensemble": "ensemble"}, options))
        if field.failures:
            raise RuntimeError(f"{scenario.name}, seed {seed}: {field.failures}")
        singles, mixed = judge(run, problem, replace(field, ensemble=None)), judge(run, problem, field)

    metric, features = problem.target.metric, problem.data.schema.code(fresh.X)
    with open_workers(1) as workers:
        own = {name: each.refit.trained.predict(features, None, workers) for name, each in field.finalists.items()}
    answers = {
        name: each.blend([own[member.entry.name] for member in each.members]) for name, each in field.contenders.items()
    }
    truths = {
        name: float(metric.value(metric.tally(fresh.y, each, fresh.options.get("weights"))))
        for name, each in answers.items()
    }
    scored = {name: replace(singles.scored[name]) for name in models}  # copies, so that no statistic is cached
    bounds = answers["ensemble"].bounds
    inside = None if bounds is None else float(np.mean((bounds[:, 0] <= fresh.y) & (fresh.y <= bounds[:, 1])))
    own, ensemble = replace(singles.expected), replace(mixed.expected)
    return Trial(scored, truths, singles.winner.name, own, 0.0, ensemble, tuple(field.dropped), inside)
