"""What is suspect in a study's results."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from foldwise.arrays import Prediction
from foldwise.data.finding import Finding
from foldwise.engine.sweep import CAPPED
from foldwise.studies.nested import Evaluation

# A parameter's least possible value is no edge, since the grid cannot go past it. For most it is 0.
FLOORS = {"n_neighbors": 1, "min_samples_split": 2, "min_samples_leaf": 1, "max_depth": 1, "degree": 1}


def result_findings(
    evaluations: Mapping[str, Evaluation], predictions: Mapping[str, Prediction], tied: set[str]
) -> Iterator[Finding]:
    if edges := [f"{name} at {edge}" for name, each in evaluations.items() if name in tied for edge in on_edges(each)]:
        message = f"A best setting lies on the edge of its grid: {', '.join(edges)}."
        yield Finding("grid-edge", (), message, "A wider grid may do better; `foldwise tune --zoom` looks past it.")
    for name, evaluation in evaluations.items():
        yield from _troubles(name, evaluation)
    constant = [name for name, each in predictions.items() if name != "baseline" and np.ptp(each.labels) == 0]
    if constant:
        remedy = "If small classes matter, use --metric balanced_accuracy."
        yield Finding("one-class", (), f"Only one class is ever predicted by {', '.join(constant)}.", remedy)


def on_edges(evaluation: Evaluation) -> Iterator[str]:
    """The chosen values that are the least or greatest of three or more, and beat all the others."""
    settings = [evaluation.candidate.settings[at] for at in evaluation.rounds]
    scores = np.nan_to_num(evaluation.means[list(evaluation.rounds)], nan=-np.inf)
    for name, chosen in evaluation.setting.items():
        values: list[Any] = [setting.get(name) for setting in settings]
        if not all(isinstance(value, Real) for value in values) or len(set(values)) < 3:
            continue
        rest = max(score for score, value in zip(scores, values, strict=True) if value != chosen)
        outermost = chosen in (min(values), max(values)) and chosen != FLOORS.get(name.split("__")[-1], 0)
        if outermost and evaluation.means[evaluation.final.setting] > rest + 1e-12:
            yield f"{name}={float(chosen):g}"


def _troubles(name: str, evaluation: Evaluation) -> Iterator[Finding]:
    results, total = evaluation.results, len(evaluation.candidate.settings)
    for note in sorted(set(results.notes.values())):
        settings = [setting for setting, each in results.notes.items() if each == note]
        chosen = "including" if evaluation.final.setting in settings else "but not"
        message = f"{name} {note} at {len(settings)} of {total} settings, {chosen} the chosen one."
        kind = "iteration-cap" if note == CAPPED else "solver"
        yield Finding(kind, (), message, "Their scores may be too low. Scale the columns, or regularise more.")
    if results.failures:
        first = min(results.failures)
        example = ", ".join(f"{key}={value}" for key, value in evaluation.candidate.settings[first].items())
        share, cause = f"{len(results.failures)} of {total}", results.failures[first]
        message = f"{name} failed at {share} settings, such as {example}: {cause.rstrip('.')}."
        yield Finding("failed-settings", (), message, "The other settings were used. Take these out of the grid.")
