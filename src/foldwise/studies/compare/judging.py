"""Score a field on held-out rows, and name its winner."""

from dataclasses import dataclass
from math import isnan

from foldwise.arrays import Prediction
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.engine.policy import call
from foldwise.errors import InputError
from foldwise.problem.held_out import check_scorable, of_folds, of_test
from foldwise.problem.problem import Problem
from foldwise.problem.target import Target
from foldwise.selection.contest import Contender
from foldwise.selection.findings import result_findings
from foldwise.selection.standings import Bar, Lead, Standing, bar_of, best_first, chosen_inside, lead_of, rank_scores
from foldwise.stats.intervals import Scored
from foldwise.studies.compare.field import Field
from foldwise.studies.run import Run
from foldwise.studies.setup import read_test, unshared
from foldwise.workers import Workers


@dataclass(frozen=True)
class Judgement:
    test: Dataset | None  # the separate rows that were scored, if any were
    target: Target  # as it is on the scored rows
    scored: dict[str, Scored]
    standings: list[Standing]  # best first
    winner: Contender
    expected: Scored  # the answers of the whole procedure, the choice of the winner included
    with_shared: Scored | None  # the winner on all the test rows, if some of them are not new
    lead: Lead | None
    bar: Bar
    findings: list[Finding]


def judge(run: Run, problem: Problem, field: Field) -> Judgement:
    """Every model is trained by now, so test rows can change nothing but the scores."""
    whole = None if run.options.test is None else read_test(problem, run.options)
    test = whole and unshared(whole)
    everyone = score_field(run, problem, field, test)
    scored = {name: everyone[name] for name in field.contenders}
    standings = rank_scores(scored, field.dropped)
    winner, expected = winner_of(problem, field, scored)
    if isnan(expected.score):
        label = problem.target.metric.label
        raise InputError(f"{label} is undefined on the held-out rows, given their classes. Use another --metric.")
    with_shared = None if test is whole else score_field(run, problem, field, whole)[winner.name]

    singles = {name: scored[name] for name in field.singles if name not in field.dropped}
    lead = None if field.ensemble is None else lead_of(scored[field.ensemble.name], singles)
    rivals = [each for name, each in scored.items() if name != field.baseline.name]
    target = problem.target if test is None else problem.target.for_test(test)
    bar = bar_of(everyone[field.baseline.name], rivals, target)

    evaluations = {name: each.evaluation for name, each in field.finalists.items()}
    predictions = {each.name: scored[each.name].prediction for each in standings}
    tied = [each.name for each in standings if each.tied_with_best]
    findings = [*(() if test is None else test.findings), *target.unmet(expected)]
    findings += result_findings(evaluations, predictions, tied, target)
    return Judgement(test, target, scored, standings, winner, expected, with_shared, lead, bar, findings)


def score_field(run: Run, problem: Problem, field: Field, test: Dataset | None) -> dict[str, Scored]:
    """Every contender and the baseline, on the outer splits or on separate test rows."""
    contenders = field.contenders | {field.baseline.name: field.baseline}
    if test is not None:
        return _on_test(run, problem, contenders, test)
    held_out, metric = of_folds(problem.data, problem.folds), problem.target.metric
    return {name: Scored(held_out, metric, each.prediction) for name, each in contenders.items() if each.prediction}


def _on_test(run: Run, problem: Problem, contenders: dict[str, Contender], test: Dataset) -> dict[str, Scored]:
    held_out, target = of_test(test), problem.target.for_test(test)
    check_scorable(held_out, target.metric)
    members = {member.entry.name: member.refit.trained for each in contenders.values() for member in each.members}
    raw = test.raw if any(each.model.reads_raw for each in contenders.values()) else None

    def predict(workers: Workers) -> list[Prediction]:
        return workers.map(lambda trained: trained.predict(test.features, raw, workers), members.values())

    own = dict(zip(members, run.scheduler.run(call(predict)), strict=True))
    blended = {
        name: each.blend([own[member.entry.name] for member in each.members]) for name, each in contenders.items()
    }
    return {name: Scored(held_out, target.metric, target.carry_over(each)) for name, each in blended.items()}


def winner_of(problem: Problem, field: Field, scored: dict[str, Scored]) -> tuple[Contender, Scored]:
    """The winner, and held-out answers that no lucky choice of it has flattered."""
    if field.ensemble is not None:  # it wins by a fixed rule
        return field.ensemble, scored[field.ensemble.name]
    evaluations = {name: each.evaluation for name, each in field.finalists.items()}
    in_full = [name for name in evaluations if name not in field.dropped]
    if problem.folds.kind == "single":  # no second level could absorb a lucky pick, so the tuning scores choose
        name = max(in_full, key=lambda name: evaluations[name].final.score)
        return field.singles[name], scored[name]
    top = best_first({name: scored[name] for name in in_full})[0]
    inner_scores = [[pick.score for pick in each.picks] for each in evaluations.values()]
    return field.singles[top], chosen_inside([scored[name] for name in evaluations], inner_scores)
