"""What a head's measurements say about why it fails."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise.data.finding import Finding

Measured = Mapping[str, Any]  # the fields of `Symptoms`


@dataclass(frozen=True)
class Cause:
    name: str
    shown_by: Callable[[Measured], bool]
    explanation: str  # formatted with the measurements
    remedy: str


_USE_LOGITS = "Give cross-entropy the last layer's raw values, with one output for each class."
DIVERGED = Cause("diverged", lambda seen: not seen, "The weights overflowed.", "Lower --learning-rate.")
# Gravest first. A sound sigmoid saturates too, but on rows that it has right, so saturation alone is no cause.
CAUSES = (
    DIVERGED,
    Cause(
        "tied",
        lambda seen: seen["saturated"] >= 0.5 and seen["tied"] >= 0.05,
        "The activation is saturated on {saturated:.0%} of the classes' outputs, and the top two are exactly "
        "equal on {tied:.0%} of rows. A tie goes to the first class, and a gradient of {gradient:.1g} on "
        "misclassified rows cannot undo it.",
        _USE_LOGITS,
    ),
    Cause(
        "stalled",
        lambda seen: seen["saturated"] >= 0.5 and seen["gradient"] < 1e-4,
        "The activation is saturated on {saturated:.0%} of the classes' outputs, and the gradient on "
        "misclassified rows is {gradient:.1g}, so the network no longer learns from its mistakes.",
        _USE_LOGITS,
    ),
    Cause(
        "constant",
        lambda seen: seen["one_class"] >= 0.999,
        "One class is the answer for {one_class:.0%} of rows, though the outputs are neither tied nor stalled.",
        "If the default head does the same, look at the data or --learning-rate, not at the head.",
    ),
    Cause(
        "spare",
        lambda seen: seen["spare"] >= 0.05,
        "Outputs that stand for no class hold {spare:.0%} of the probability.",
        "They are never returned as a class, but they are better removed.",
    ),
)


def diagnose(runs: Sequence[Measured]) -> tuple[Cause | None, list[Measured]]:
    """The gravest cause that any run shows, and the runs that show it. A run that diverged is empty."""
    for cause in CAUSES:
        if showing := [run for run in runs if cause.shown_by(run)]:
            return cause, showing
    return None, []


def explain(cause: Cause, seen: Measured) -> str:
    text = cause.explanation.format(**seen)
    if cause.name == "tied" and seen["spare"] >= 0.05:
        text += (
            f" The spare outputs hold {seen['spare']:.0%} of the probability, so the loss can fall by lifting "
            "every real output above them, until all reach the activation's ceiling."
        )
    return text


def findings(records: Sequence[Mapping[str, Any]]) -> list[Finding]:
    """One for each cause, told through the lowest-scoring head that shows it."""
    found = []
    for cause in CAUSES:
        if showing := [record for record in records if record["cause"] == cause.name]:
            worst, more = min(showing, key=lambda record: record["score"] or 0), len(showing) - 1
            others = f" (and {more} more marked {cause.name})" if more else ""
            message = f"{worst['name']}{others}: {worst['diagnosis']}"
            found.append(Finding(f"head-{cause.name}", (), message, cause.remedy))
    return found
