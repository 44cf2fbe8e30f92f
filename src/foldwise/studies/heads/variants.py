"""The heads that a study crosses, and what their measurements say about them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, get_args

from foldwise.data.finding import Finding
from foldwise.errors import InputError
from foldwise.solvers.networks.design import Activation, Head, Loss
from foldwise.studies.heads.options import HeadsOptions
from foldwise.wording import counted

Measured = Mapping[str, Any]  # the fields of `Symptoms`


@dataclass(frozen=True)
class Variant:
    outputs: int
    head: Head

    @property
    def name(self) -> str:
        activation = "no activation" if self.head.activation == "none" else self.head.activation
        return f"{counted(self.outputs, 'output')}, {activation}, {self.head.loss}"

    @property
    def untrainable(self) -> str | None:
        if self.outputs == 1 and (self.head.activation == "softmax" or self.head.loss == "cross-entropy"):
            return "a softmax over one output, which cross-entropy also takes, is always 1 and has no gradient"
        return None


def cross(own: HeadsOptions, classes: int) -> list[Variant]:
    """The variants, led by the default head, which the others are measured against."""
    if not classes:
        raise InputError("heads compares output layers for classes, and this target holds numbers. Use compare.")
    usual = [1, 2, 4] if classes == 2 else [classes, classes + 2]
    outputs = counts(own.outputs, "--outputs") or usual
    if few := [count for count in outputs if count < classes and classes > 2]:
        raise InputError(f"--outputs {few[0]} cannot tell {classes} classes apart. Give at least {classes}.")
    activations = _choices(own.activations, Activation, "--activations")
    losses = _choices(own.losses, Loss, "--losses")
    crossed = (Variant(count, Head(*head)) for count, *head in product(outputs, activations, losses))
    return list(dict.fromkeys([Variant(classes, Head()), *crossed]))


def counts(given: Any, option: str) -> list[int]:
    entries = _entries(given)
    if not all(entry.isdecimal() and int(entry) > 0 for entry in entries):
        raise InputError(f"{option} takes whole numbers above 0, not {','.join(entries)}.")
    return [int(entry) for entry in entries]


def _choices(given: Any, kind: Any, option: str) -> Sequence[Any]:
    entries = _entries(given)
    if unknown := [entry for entry in entries if entry not in get_args(kind)]:
        raise InputError(f'{option} has no "{unknown[0]}". Choose among {", ".join(get_args(kind))}.')
    return entries or get_args(kind)


def _entries(given: Any) -> list[str]:
    """One value, a list of them, or text with commas."""
    listed = [given] if isinstance(given, str) or not hasattr(given, "__iter__") else given
    return [part.strip().lower() for entry in listed for part in str(entry).split(",")]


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
