"""The parts of a summary that several studies share. Here typed results become the plain data that `--json` prints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from math import isfinite
from platform import python_version
from typing import Any

from foldwise.data.finding import Finding
from foldwise.failure import Failure
from foldwise.model.refit import Cost
from foldwise.problem.layout import layout
from foldwise.problem.problem import Problem
from foldwise.runs.folder import FORMAT
from foldwise.selection.standings import Standing
from foldwise.stats.intervals import Interval, Scored
from foldwise.stats.metrics import Metric
from foldwise.stored import plain_values
from foldwise.studies.options import Options
from foldwise.version import __version__

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "lightgbm")


def study_summary(study: str, problem: Problem, findings: Iterable[Finding], options: Options) -> dict[str, Any]:
    """`findings` follow those of the data."""
    folds, found = problem.folds, [*problem.data.findings, *findings]
    return {
        "format": FORMAT,
        "study": study,
        "data": problem.data.summary(),
        **problem.target.summary(),
        "validation": {
            "scheme": folds.description,
            "splits": len(folds.outer) or 1,
            "seed": problem.seed,
            "trials": options.protocol.trials,
            "layout": layout(folds, len(problem.rows)),
        },
        "versions": {"foldwise": __version__, "python": python_version(), **{n: version(n) for n in LIBRARIES}},
        "findings": [(each.for_python() if options.from_python else each).summary() for each in found],
    }


def bounds(interval: Interval) -> dict[str, float | None]:
    """None where the metric is undefined, as recall is in a subgroup without positives."""
    ends = {"score": interval.value, "low": interval.low, "high": interval.high}
    return {name: float(value) if isfinite(value) else None for name, value in ends.items()}


def by_metric(answers: Scored, metrics: Sequence[Metric]) -> dict[str, dict[str, float | None]]:
    """The same answers under each metric."""
    every = (answers if metric == answers.metric else replace(answers, metric=metric) for metric in metrics)
    return {each.metric.name: bounds(each.interval()) for each in every}


def scored_record(
    standing: Standing,
    metrics: Mapping[str, Any],
    rows: int,
    settings: Mapping[str, Any],
    cost: Cost,
    note: str | None = None,
) -> dict[str, Any]:
    """A line of a leaderboard. `rows` are those that the scored models trained on."""
    return {
        "model": standing.name,
        **bounds(standing.interval),
        "metrics": dict(metrics),
        "tied_with_best": standing.tied_with_best,
        "settings": plain_values(dict(settings)),
        "rows": rows,
        **vars(cost),
        "difference": standing.difference and dict(vars(standing.difference)),
        "note": note,
        "failure": None,
    }


def failed_record(name: str, failure: Failure, rows: int | None = None) -> dict[str, Any]:
    return {
        "model": name,
        **dict.fromkeys(["score", "low", "high"]),
        "metrics": {},
        "tied_with_best": False,
        "settings": {},
        "rows": rows,
        **dict.fromkeys(["fit_seconds", "predict_seconds_per_row", "difference", "note"]),
        "failure": failure.cause,
    }
