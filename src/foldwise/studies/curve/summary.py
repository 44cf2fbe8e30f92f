"""From a learning curve's points to its records, its findings, and where one family overtakes another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from itertools import permutations
from typing import Any

import numpy as np

from foldwise.arrays import Prediction
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.errors import NothingRan
from foldwise.failure import Failure
from foldwise.model.refit import Cost
from foldwise.problem.held_out import of_test
from foldwise.problem.problem import Problem
from foldwise.problem.target import Target
from foldwise.selection.evaluation import Evaluation
from foldwise.selection.findings import result_findings
from foldwise.selection.standings import rank_scores
from foldwise.stats.bounds import ALPHA
from foldwise.stats.intervals import Scored, beats, difference, tied_with_best
from foldwise.stored import plain_values
from foldwise.studies.curve.design import Design
from foldwise.studies.curve.points import Point
from foldwise.studies.options import Options
from foldwise.studies.run import LATE
from foldwise.studies.summary import by_metric, failed_record, scored_record, study_summary

type Measured = Mapping[int, Mapping[str, list[Point] | Failure]]  # by size and family
type ScoredBySize = Mapping[int, Mapping[str, Scored]]


def curve_summary(
    problem: Problem, design: Design, test: Dataset, measured: Measured, options: Options
) -> dict[str, Any]:
    target, skipped = problem.target.for_test(test), _skipped(design, measured)
    points = {size: {n: each for n, each in own.items() if isinstance(each, list)} for size, own in measured.items()}
    scored = {size: {name: _scored(test, target, each) for name, each in own.items()} for size, own in points.items()}
    records: list[dict[str, Any]] = []
    for size, own in measured.items():
        records += _records(size, points[size], scored, target)
        records += [failed_record(name, each, size) for name, each in own.items() if isinstance(each, Failure)]
    if not any(points.values()):
        raise NothingRan.of({record["model"]: record["failure"] for record in records} | skipped)
    findings = [*(test.findings if design.held_out is None else ()), *_findings(points, scored, target)]
    return study_summary("curve", problem, findings, options) | {
        "test_rows": len(test.y),
        "repeats": len(design.sizes[0].subsets),
        "curve": records,
        "overtakings": list(_overtakings(scored)),
        "skipped": skipped,
    }


def _skipped(design: Design, measured: Measured) -> dict[str, str]:
    """Each family's reason at the smallest size that it missed."""
    skipped: dict[str, str] = {}
    for size in reversed(design.sizes):
        late = [entry.name for entry in size.lineup.entries if entry.name not in measured[size.rows]]
        skipped |= size.lineup.skipped | dict.fromkeys(late, f"{LATE} at {size.rows:,} rows")
    return skipped


def _scored(test: Dataset, target: Target, points: Sequence[Point]) -> Scored:
    """Each subset's model is a repeat on the same test rows."""
    once = of_test(test)
    repeats = np.repeat(np.arange(len(points)), len(test.y))
    held_out = replace(once.within(np.tile(once.rows, len(points))), splits=repeats, repeats=repeats)
    return Scored(held_out, target.metric, Prediction.join([point.prediction for point in points]))


def _records(
    size: int, points: Mapping[str, list[Point]], scored: ScoredBySize, target: Target
) -> Iterator[dict[str, Any]]:
    """Best first. Settings and their effects are the first repeat's, and times are medians."""
    for standing in rank_scores(scored[size]) if points else ():
        own = points[standing.name]
        evaluation, cost = own[0].evaluation, _median_cost([point.cost for point in own])
        theirs = [point.sklearns_cost for point in own if point.sklearns_cost is not None]
        scores = by_metric(scored[size][standing.name], target.metrics)
        record = scored_record(standing, scores, size, evaluation.recipe.setting, cost) | {
            "rebalance": evaluation.recipe.decision.rebalance,
            "effects": _effects(evaluation),
            "gain": _gain(standing.name, size, scored),
        }
        yield record | {"scikit_learn": asdict(_median_cost(theirs))} if theirs else record


def _median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(*np.median([astuple(each) for each in costs], axis=0).tolist())


def _effects(evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
    """For each parameter that varies, the best cross-validated score with each of its values."""
    best: dict[str, dict[str, dict[str, Any]]] = {}
    for at, tried in evaluation.tried.items():
        if tried.by_split is None:
            continue
        score = float(np.nanmean(tried.by_split))
        for name, value in evaluation.candidate.settings[at].items():
            entry = best.setdefault(name, {}).setdefault(repr(value), {"value": plain_values(value), "score": score})
            entry["score"] = max(entry["score"], score)
    return {name: list(values.values()) for name, values in best.items() if len(values) > 1}


def _gain(name: str, size: int, scored: ScoredBySize) -> dict[str, float] | None:
    """What the family gained over its next smaller size."""
    earlier = [each for each, own in scored.items() if each < size and name in own]
    return dict(vars(difference(scored[size][name], scored[earlier[-1]][name]))) if earlier else None


def _findings(
    points: Mapping[int, Mapping[str, list[Point]]], scored: ScoredBySize, target: Target
) -> Iterator[Finding]:
    """Each family is taken at the largest size that it reached."""
    largest = {name: each[0] for own in points.values() for name, each in own.items()}
    tied = tied_with_best([own for own in scored.values() if own][-1])
    evaluations = {name: point.evaluation for name, point in largest.items()}
    return result_findings(evaluations, {name: point.prediction for name, point in largest.items()}, tied, target)


def _overtakings(scored: ScoredBySize) -> Iterator[dict[str, Any]]:
    """Pairs in which one family was clearly behind at one size and clearly ahead at a later one."""
    for name, rival in permutations(dict.fromkeys(name for each in scored.values() for name in each), 2):
        behind = None
        for size, own in scored.items():
            if name not in own or rival not in own:
                continue
            if beats(own[rival], own[name], ALPHA / 2):
                behind = size
            elif behind and beats(own[name], own[rival], ALPHA / 2):
                yield {"model": name, "overtakes": rival, "after": behind, "by": size}
                behind = None
