"""Hand a judged field over: its models as estimators, its result, and its files."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from foldwise.data.finding import Finding
from foldwise.engine.scheduler import Scheduler
from foldwise.engine.views import Views
from foldwise.model.estimators import estimator_for
from foldwise.model.explaining import Evidence, explain
from foldwise.model.explanation import Explanation
from foldwise.model.summarising import summarised
from foldwise.model.table_model import TableModel
from foldwise.model.trained import Delivered, Trained
from foldwise.problem.problem import Problem
from foldwise.runs.estimators import dump_models
from foldwise.runs.folder import DETAILS, SUMMARY, read_summary
from foldwise.runs.models import Ensemble
from foldwise.runs.reader import StoredRun
from foldwise.selection.contest import Contender
from foldwise.stored import dumps
from foldwise.studies.compare.field import Field
from foldwise.studies.compare.judging import Judgement
from foldwise.studies.compare.result import Comparison, HeldModels
from foldwise.studies.compare.summary import comparison_details, comparison_summary
from foldwise.studies.options import Options
from foldwise.studies.run import Run

EXPLAINING_SHARE = 0.98  # of a budget
KEPT = Finding(
    "stored-result",
    (),
    "The budget allowed less than the stored run had done, so this is the stored result.",
    "A larger budget goes on from the work that is stored.",
)


def deliver[Kind: Comparison](
    kind: type[Kind], run: Run, problem: Problem, field: Field, judgement: Judgement, more: Mapping[str, Any]
) -> Kind:
    """`more` is the part of the summary that is the study's own."""
    models = _estimators(problem, field, run.options)
    ensembles = {} if field.ensemble is None else {field.ensemble.name: _ensemble(field.ensemble)}
    details, files, findings = comparison_details(problem, field, judgement), {}, []
    if run.folder is not None:
        dumped = dump_models(models, ensembles)
        files, findings = dumped.files | {DETAILS: dumps(details)}, list(_unsaved(judgement.winner, dumped.unsaved))
    summary = comparison_summary(kind.study, problem, field, judgement, findings, run.options) | dict(more)
    if run.folder is not None and _stored_is_fuller(run, summary):
        stored = StoredRun.open(run.folder.path)
        stored.summary["findings"].append(KEPT.summary())
        return kind.open(stored, ())
    run.save(summary, files)

    for name, ensemble in ensembles.items():
        models[name] = TableModel.ensemble_of({each: models[each] for each in ensemble.members}, ensemble.blend)
    explainer = partial(_explain, _evidence(problem, field, judgement), run.options)
    return kind(summary, run.path, run.options.command, details, HeldModels(models), explainer)


def _estimators(problem: Problem, field: Field, options: Options) -> dict[str, TableModel]:
    members = [single.model.members[0] for single in field.singles.values()]
    pairs = zip(field.singles.items(), summarised(members, problem.data, problem.target.metric.positive), strict=True)
    return {name: _estimator(problem, single, trained, options) for (name, single), trained in pairs}


def _estimator(problem: Problem, single: Contender, trained: Trained, options: Options) -> TableModel:
    [finalist], data = single.members, problem.data
    recipe, jobs = finalist.evaluation.recipe, options.running.jobs
    estimator = estimator_for(data.classes).of(finalist.entry.model, recipe, problem.seed, jobs)
    return estimator.keep_decision(single.blend).adopt(data.schema, data.classes, Delivered([trained], single.blend))


def _stored_is_fuller(run: Run, summary: Mapping[str, Any]) -> bool:
    """Whether the budget left the stored winner's members with fewer rows, all told, than they have there."""
    if run.folder is None or not run.late or not (run.folder.path / SUMMARY).exists():
        return False
    stored = read_summary(run.folder.path)
    members = stored["winner"]["settings"] if "lead" in stored["winner"] else [stored["winner"]["model"]]
    then, now = (
        sum(r["rows"] or 0 for r in each["leaderboard"] if r["model"] in members) for each in (stored, summary)
    )
    return then > now


def _ensemble(contender: Contender) -> Ensemble:
    return Ensemble([member.entry.name for member in contender.members], contender.blend)


def _unsaved(winner: Contender, unsaved: Mapping[str, str]) -> Iterator[Finding]:
    for name in (member.entry.name for member in winner.members):
        if name in unsaved:
            message = (
                f'The winner is not in the run folder, since "{name}" cannot be saved without code: {unsaved[name]}'
            )
            yield Finding("unsaved-winner", (), message, "Use best_estimator_ now, or replace any lambda in it.")


def _evidence(problem: Problem, field: Field, judgement: Judgement) -> Evidence:
    winner = judgement.winner
    members = [member.entry.name for member in winner.members]
    chosen = {name: each.evaluation.recipe for name, each in field.finalists.items()}
    answers, seconds = judgement.scored[winner.name], winner.cost.predict_seconds_per_row
    return Evidence(problem, judgement.test, answers, winner.model, members, seconds, chosen)


def _explain(evidence: Evidence, options: Options) -> Explanation:
    """A stored run is explained within its budget. A report that is asked for later is not bound by it."""
    problem, running = evidence.problem, options.running
    device = running.device if running.scheduler is None else "auto"  # a login node has no GPU
    deadline = None if running.out is None else options.deadline(EXPLAINING_SHARE)
    return explain(evidence, Scheduler(Views(problem.data), problem.target, running.jobs, device), deadline)
