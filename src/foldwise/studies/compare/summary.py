"""A comparison as plain data: its summary, and the details that its report is drawn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.data.finding import Finding
from foldwise.problem.problem import Problem
from foldwise.runs.details import Details, GridScores
from foldwise.selection.contest import Contender, Finalist
from foldwise.selection.evaluation import Evaluation
from foldwise.selection.standings import Standing
from foldwise.stored import plain_values
from foldwise.studies.compare.field import Field
from foldwise.studies.compare.judging import Judgement
from foldwise.studies.options import Options
from foldwise.studies.summary import bounds, failed_record, scored_record, study_summary


def comparison_summary(
    study: str, problem: Problem, field: Field, judgement: Judgement, more: Sequence[Finding], options: Options
) -> dict[str, Any]:
    leaderboard = [_record(problem, field, standing) for standing in judgement.standings]
    leaderboard += [failed_record(name, failure) for name, failure in field.failures.items()]
    return study_summary(study, problem, [*judgement.findings, *more], options) | {
        "leaderboard": leaderboard,
        "winner": _winner(judgement),
        "baseline": {
            **bounds(judgement.bar.interval),
            "beaten": judgement.bar.beaten,
            "model": _listed_baseline(field),
        },
        "skipped": field.skipped,
    }


def _listed_baseline(field: Field) -> str | None:
    return field.baseline.name if field.baseline.name in field.singles else None


def _record(problem: Problem, field: Field, standing: Standing) -> dict[str, Any]:
    contender = field.contenders[standing.name]
    note = _cap_note(problem, contender.members[0]) if standing.name in field.singles else None
    return scored_record(standing, _scored_rows(problem, contender), contender.settings, contender.cost, note)


def _scored_rows(problem: Problem, contender: Contender) -> int:
    available = max((len(each.split.train) for each in problem.folds.outer), default=len(problem.rows))
    return max(min(available, member.evaluation.recipe.limit or available) for member in contender.members)


def _cap_note(problem: Problem, finalist: Finalist) -> str | None:
    cap, limit = finalist.entry.family.can.max_rows, finalist.evaluation.recipe.limit
    if cap is None or all(len(split.train) <= cap for split in problem.folds.splits):
        return None
    if limit is None or limit >= len(problem.rows):
        return f"tuned on {cap:,} rows"
    return f"tuned on {cap:,} rows, trained on {limit:,}"


def _winner(judgement: Judgement) -> dict[str, Any]:
    winner, lead = judgement.winner, judgement.lead
    record = {"model": winner.name, **bounds(judgement.expected.interval()), "settings": plain_values(winner.settings)}
    if lead is not None:
        return record | {"lead": {"over": lead.over, **vars(lead.difference), "real": lead.real}}
    recipe = winner.members[0].evaluation.recipe
    if recipe.decision.rebalance and recipe.family.can.probabilities:
        return record | {"rebalance": recipe.decision.rebalance}
    return record


def comparison_details(problem: Problem, field: Field, judgement: Judgement) -> Details:
    rows, scored = judgement.test or problem.data, judgement.scored
    predictions = {each.name: scored[each.name].prediction for each in judgement.standings}
    grids = {name: _grid_scores(each.evaluation) for name, each in field.finalists.items()}
    return Details(
        scored[judgement.winner.name].held_out, predictions, grids, plain_values(rows.classes), rows.source_rows
    )


def _grid_scores(evaluation: Evaluation) -> GridScores:
    settings = plain_values([evaluation.candidate.settings[at] for at in evaluation.tried])
    means = np.array([each.mean for each in evaluation.tried.values()], float)
    return GridScores(settings, means, list(evaluation.tried).index(evaluation.final.choice.setting))
