"""The parts of a summary that several studies share. Here typed results become the plain data that `--json` prints."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from platform import python_version
from typing import Any

from foldwise.data.finding import Finding
from foldwise.failure import Failure
from foldwise.model.refit import Cost
from foldwise.problem.held_out import layout
from foldwise.problem.problem import Problem
from foldwise.runs.folder import FORMAT
from foldwise.selection.standings import Standing
from foldwise.stats.intervals import Interval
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
            "layout": layout(folds, len(problem.rows)),
        },
        "versions": {"foldwise": __version__, "python": python_version(), **{n: version(n) for n in LIBRARIES}},
        "findings": [each.summary() for each in found],
    }


def bounds(interval: Interval) -> dict[str, float]:
    return {"score": interval.value, "low": interval.low, "high": interval.high}


def scored_record(
    standing: Standing, rows: int, settings: Mapping[str, Any], cost: Cost, note: str | None = None
) -> dict[str, Any]:
    """A line of a leaderboard. `rows` are those that the scored models trained on."""
    return {
        "model": standing.name,
        **bounds(standing.interval),
        "tied_with_best": standing.tied_with_best,
        "settings": plain_values(dict(settings)),
        "rows": rows,
        **vars(cost),
        "difference": dict(vars(standing.difference)),
        "note": note,
        "failure": None,
    }


def failed_record(name: str, failure: Failure, rows: int | None = None) -> dict[str, Any]:
    return {
        "model": name,
        **dict.fromkeys(["score", "low", "high"]),
        "tied_with_best": False,
        "settings": {},
        "rows": rows,
        **dict.fromkeys(["fit_seconds", "predict_seconds_per_row", "difference", "note"]),
        "failure": failure.cause,
    }
