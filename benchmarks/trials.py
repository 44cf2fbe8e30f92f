"""One replication: a study of a simulated table, and each family's true score on fresh rows."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.scenarios import GRIDS, HALF, Scenario
from foldwise.engine.plan import Candidate
from foldwise.engine.sweep import Model
from foldwise.stats.intervals import Scored
from foldwise.studies import held_out
from foldwise.studies.candidates import make_candidate
from foldwise.studies.contest import Contest
from foldwise.studies.standings import chosen_inside
from foldwise.studies.study import Study
from foldwise.workers import open_workers

FRESH_ROWS = 10_000
SIDES = {"left": slice(HALF), "right": slice(HALF, None)}


@dataclass(frozen=True)
class Trial:
    scored: dict[str, Scored]  # the equally good pair first
    truths: dict[str, float]  # of each family's chosen setting, fitted to all the rows
    winner: str
    winners_own: Scored
    true_gap: float = 0.0  # within the pair


@dataclass(frozen=True)
class _OnColumns:
    model: Model
    columns: slice

    def predict(self, X, workers):
        return self.model.predict(X[:, self.columns].copy(), workers)


def _on_half(name: str, side: str, study: Study) -> Candidate:
    """A built-in family, whose own sweep and fit get half of the columns."""
    candidate = make_candidate(f"{name} {side}", (name, GRIDS[name]), study.shape, study.seed)
    whole, columns = candidate.family.solver, SIDES[side]

    def halved(split):
        return replace(split, X=split.X[:, columns].copy())

    def sweep(job):
        return whole.sweep(replace(job, splits=[halved(split) for split in job.splits]))

    def fit(estimator, split, workers):
        return _OnColumns(whole.fit(estimator, halved(split), workers), columns)

    return replace(candidate, family=replace(candidate.family, solver=replace(whole, sweep=sweep, fit=fit)))


def run_trial(scenario: Scenario, seed: int) -> Trial:
    rng = np.random.default_rng([seed, *scenario.name.encode()])
    sample, fresh = scenario.draw(rng, scenario.rows), scenario.draw(rng, FRESH_ROWS)
    options = {"metric": scenario.metric, "seed": seed, "jobs": 1, **sample.options, **scenario.options}
    if scenario.test_rows:
        test = scenario.draw(rng, scenario.test_rows)
        options["test"] = (test.X, test.y)
    study = Study.of("compare", sample.X, sample.y, options)
    contest, names = Contest(study), (scenario.families[0], *scenario.families)
    contest.run([_on_half(name, list(SIDES)[at % 2], study) for at, name in enumerate(names)])
    if contest.failures:
        raise RuntimeError(f"{scenario.name}, seed {seed}: {contest.failures}")

    metric, evaluations = study.metric, contest.evaluations
    if scenario.test_rows:
        entries, answers = held_out.of_test(study.read_test()), _predict(contest, test.X)
    else:
        entries = held_out.of_folds(study.data, study.folds)
        answers = {name: each.prediction for name, each in evaluations.items()}
    scored = {name: Scored(entries, metric, each) for name, each in answers.items()}
    tallies = {name: metric.tally(fresh.y, each) for name, each in _predict(contest, fresh.X).items()}
    truths = {name: float(metric.value(tally)) for name, tally in tallies.items()}
    if entries.kind == "single":
        winner = max(scored, key=lambda name: evaluations[name].final.score)
        return Trial(scored, truths, winner, scored[winner])
    winner = max(scored, key=lambda name: replace(scored[name]).score)  # of a copy, so that none is cached
    return Trial(scored, truths, winner, chosen_inside(scored, evaluations))


def _predict(contest: Contest, X) -> dict:
    features = contest.study.data.schema.code(X)
    with open_workers(1) as workers:
        return {name: contest.trained(name).predict(features, None, workers) for name in contest.evaluations}
