"""A comparison as plain data: its summary, and the details that its report is drawn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.data.finding import Finding
from foldwise.problem.problem import Problem
from foldwise.runs.details import Details, GridScores
from foldwise.selection.contest import Finalist, scored_rows
from foldwise.selection.evaluation import Evaluation
from foldwise.selection.standings import Standing
from foldwise.stored import plain_values
from foldwise.studies.compare.breakdown import against, by_subgroup, rivals_of
from foldwise.studies.compare.field import Field
from foldwise.studies.compare.judging import Judgement
from foldwise.studies.options import Options
from foldwise.studies.summary import bounds, by_metric, failed_record, scored_record, study_summary


def comparison_summary(
    study: str, problem: Problem, field: Field, judgement: Judgement, more: Sequence[Finding], options: Options
) -> dict[str, Any]:
    leaderboard = [_record(problem, field, judgement, standing) for standing in judgement.standings]
    leaderboard += [failed_record(name, failure) for name, failure in field.failures.items()]
    listed = field.baseline.name if field.baseline.name in field.singles else None
    rows, expected, target = judgement.test or problem.data, judgement.expected, judgement.target
    further = {
        "subgroups": by_subgroup(rows, expected, target.metrics),
        "against": [against(expected, *each) for each in rivals_of(rows, expected, target).items()],
    }
    shared = study_summary(study, problem, [*judgement.findings, *more], options)
    return shared | {
        "validation": shared["validation"] | {"heats": field.heats},
        "leaderboard": leaderboard,
        "winner": _winner(judgement),
        "baseline": {**bounds(judgement.bar.interval), "beaten": judgement.bar.beaten, "model": listed},
        "skipped": field.skipped,
        **{name: part for name, part in further.items() if part},
    }


def _record(problem: Problem, field: Field, judgement: Judgement, standing: Standing) -> dict[str, Any]:
    contender, metrics = field.contenders[standing.name], judgement.target.metrics
    note = _note(problem, field, contender.members[0]) if standing.name in field.singles else None
    rows = max(scored_rows(problem, member) for member in contender.members)
    scores = by_metric(judgement.scored[standing.name], metrics)
    return scored_record(standing, scores, rows, contender.settings, contender.cost, note)


def _note(problem: Problem, field: Field, finalist: Finalist) -> str | None:
    """Why a family did not have all the rows, if it did not."""
    evaluation, cap = finalist.evaluation, finalist.entry.family.can.max_rows
    if evaluation.dropped_at is not None:
        if finalist.entry.name not in field.dropped and len(evaluation.scored_picks) == 1:
            return f"the budget allowed {scored_rows(problem, finalist):,} rows"
        everywhere = all(pick.dropped_at for pick in evaluation.scored_picks)
        return f"dropped at {evaluation.dropped_at:,} rows{'' if everywhere else ' in some splits'}"
    if cap is None or all(len(split.train) <= cap for split in problem.folds.splits):
        return None
    if (limit := evaluation.recipe.limit) is None or limit >= len(problem.rows):
        return f"tuned on {cap:,} rows"
    return f"tuned on {cap:,} rows, trained on {limit:,}"


def _winner(judgement: Judgement) -> dict[str, Any]:
    winner, expected, target = judgement.winner, judgement.expected, judgement.target
    record = {
        "model": winner.name,
        **bounds(expected.interval()),
        "metrics": by_metric(expected, target.metrics),
        "settings": plain_values(winner.settings),
        **target.expectation(expected, winner.blend),
    }
    if judgement.with_shared is not None:
        record["with_shared_rows"] = bounds(judgement.with_shared.interval())
    if (lead := judgement.lead) is not None:
        return record | {"lead": {"over": lead.over, **vars(lead.difference), "real": lead.real}}
    recipe = winner.members[0].evaluation.recipe
    if recipe.decision.rebalance and recipe.family.can.probabilities and not winner.blend.decides:
        return record | {"rebalance": recipe.decision.rebalance}
    return record


def comparison_details(problem: Problem, field: Field, judgement: Judgement) -> Details:
    rows, scored = judgement.test or problem.data, judgement.scored
    predictions = {each.name: scored[each.name].prediction for each in judgement.standings}
    grids = {name: _grid_scores(each.evaluation) for name, each in field.finalists.items()}
    rivals = {name: each.prediction for name, each in rivals_of(rows, judgement.expected, judgement.target).items()}
    held_out = judgement.expected.held_out
    return Details(held_out, predictions, grids, plain_values(rows.classes), rows.source_rows, rivals)


def _grid_scores(evaluation: Evaluation) -> GridScores:
    settings = plain_values([evaluation.candidate.settings[at] for at in evaluation.tried])
    means = np.array([each.mean for each in evaluation.tried.values()], float)
    return GridScores(settings, means, list(evaluation.tried).index(evaluation.final.choice.setting))
