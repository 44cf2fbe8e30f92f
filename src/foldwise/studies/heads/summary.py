"""The heads' scores and diagnoses as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Prediction
from foldwise.problem.held_out import of_folds
from foldwise.problem.problem import Problem
from foldwise.stats.intervals import Interval, Scored, difference
from foldwise.stored import plain_values
from foldwise.studies.heads.diagnosis import Measured, diagnose, explain, findings
from foldwise.studies.heads.options import HeadsOptions
from foldwise.studies.heads.variants import Variant
from foldwise.studies.options import Options
from foldwise.studies.run import LATE
from foldwise.studies.summary import study_summary

SYMPTOMS = ("saturated", "tied", "spare", "gradient", "one_class")


@dataclass(frozen=True)
class TriedHead:
    scored: list[Scored]  # for each seed; empty if any network diverged
    runs: list[Measured]  # for each seed and split; empty for a network that diverged


def heads_summary(
    problem: Problem, own: HeadsOptions, variants: Sequence[Variant], tried: Mapping[str, TriedHead], options: Options
) -> dict[str, Any]:
    records = [_record(each, tried[each.name], tried[variants[0].name]) for each in variants if each.name in tried]
    training = {name: getattr(own, name) for name in ("hidden", "epochs", "learning_rate", "seeds")}
    most = max(len(outer.split.train) for outer in problem.folds.outer)
    return study_summary("heads", problem, findings(records), options) | {
        "training": plain_values(training) | {"rows": min(most, int(own.train_rows))},
        "baseline": {"score": _majority(problem).score},
        "heads": records,
        "skipped": {each.name: each.untrainable or LATE for each in variants if each.name not in tried},
    }


def _record(variant: Variant, result: TriedHead, default: TriedHead) -> dict[str, Any]:
    interval = _mean_interval([each.interval() for each in result.scored]) or {}
    cause, showing = diagnose(result.runs)
    return {
        "name": variant.name,
        "outputs": variant.outputs,
        **vars(variant.head),
        "default": result is default,
        "score": interval.get("value"),
        "low": interval.get("low"),
        "high": interval.get("high"),
        "by_seed": [each.score for each in result.scored],
        "difference": _mean_interval(list(map(difference, result.scored, default.scored, strict=True))),
        **{name: None if np.isnan(value) else value for name, value in _mean_symptoms(result.runs).items()},
        "cause": cause and cause.name,
        "diagnosis": cause
        and f"{explain(cause, _mean_symptoms(showing))} Seen in {len(showing)} of {len(result.runs)} networks.",
    }


def _mean_interval(by_seed: Sequence[Interval]) -> dict[str, float] | None:
    """Every seed is scored on the same rows, so more seeds do not narrow the interval."""
    return pd.DataFrame(map(vars, by_seed)).mean().to_dict() or None


def _mean_symptoms(runs: Sequence[Measured]) -> dict[str, float]:
    return pd.DataFrame(runs, columns=SYMPTOMS, dtype=float).mean().to_dict()


def _majority(problem: Problem) -> Scored:
    splits = [outer.split for outer in problem.folds.outer]
    priors = [problem.target.prior(problem.truth(each.train)) for each in splits]
    shares = np.repeat(priors, [len(each.test) for each in splits], axis=0)
    return Scored(of_folds(problem.data, problem.folds), problem.target.metric, Prediction.from_probabilities(shares))
