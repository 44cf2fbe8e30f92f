"""What is suspect in a study's results. Every study that searches reports these."""

from collections.abc import Collection, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from foldwise.arrays import Prediction
from foldwise.data.finding import Finding
from foldwise.engine.sweep import CAPPED
from foldwise.problem.target import Target
from foldwise.selection.evaluation import Evaluation

# A parameter's least possible value is no edge, since the grid cannot go past it. For most it is 0.
FLOORS = {"n_neighbors": 1, "min_samples_split": 2, "min_samples_leaf": 1, "max_depth": 1, "degree": 1}


def result_findings(
    evaluations: Mapping[str, Evaluation], predictions: Mapping[str, Prediction], tied: Collection[str], target: Target
) -> Iterator[Finding]:
    if edges := [f"{name} at {edge}" for name, each in evaluations.items() if name in tied for edge in on_edges(each)]:
        message = f"A best setting lies on the edge of its grid: {', '.join(edges)}."
        yield Finding("grid-edge", (), message, "A wider grid may do better; `foldwise tune --zoom` looks past it.")
    for name, evaluation in evaluations.items():
        if notice := evaluation.candidate.family.can.notice:
            yield Finding("family-notice", (), f"{name} {notice}", "Leave it out of --models to avoid this.")
        yield from _notes(name, evaluation)
        yield from _failed_settings(name, evaluation)
    baselines = [name for name, each in evaluations.items() if each.candidate.family.baseline]
    yield from target.findings({name: each for name, each in predictions.items() if name not in baselines})


def on_edges(evaluation: Evaluation) -> Iterator[str]:
    """The chosen values that are the least or greatest of three or more, and beat all the others."""
    means = dict.fromkeys(evaluation.ruled_out) | {at: each.mean for at, each in evaluation.tried.items()}
    settings = [evaluation.candidate.settings[at] for at in means]
    scores = [-np.inf if mean is None else mean for mean in means.values()]
    for name, chosen in evaluation.recipe.setting.items():
        values: list[Any] = [setting.get(name) for setting in settings]
        if not all(isinstance(value, Real) for value in values) or len(set(values)) < 3:
            continue
        rest = max(score for score, value in zip(scores, values, strict=True) if value != chosen)
        outermost = chosen in (min(values), max(values)) and chosen != FLOORS.get(name.split("__")[-1], 0)
        if outermost and evaluation.final.choice.score > rest + 1e-11:
            yield f"{name}={float(chosen):g}"


def _notes(name: str, evaluation: Evaluation) -> Iterator[Finding]:
    for note in sorted(set(evaluation.notes.values())):
        settings = [setting for setting, each in evaluation.notes.items() if each == note]
        chosen = "including" if evaluation.final.choice.setting in settings else "but not"
        share = f"{len(settings)} of {len(evaluation.candidate.settings)}"
        message = f"{name} {note} at {share} settings, {chosen} the chosen one."
        kind = "iteration-cap" if note == CAPPED else "solver"
        yield Finding(kind, (), message, "Their scores may be too low. Scale the columns, or regularise more.")


def _failed_settings(name: str, evaluation: Evaluation) -> Iterator[Finding]:
    if failures := evaluation.failures:
        settings, first = evaluation.candidate.settings, min(failures)
        example = ", ".join(f"{key}={value}" for key, value in settings[first].items())
        share = f"{len(failures)} of {len(settings)}"
        message = f"{name} failed at {share} settings, such as {example}: {failures[first].rstrip('.')}."
        yield Finding("failed-settings", (), message, "The other settings were used. Take these out of the grid.")
