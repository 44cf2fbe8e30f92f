"""The heads that a study crosses."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, get_args

from foldwise.errors import InputError
from foldwise.solvers.networks.design import Activation, Head, Loss
from foldwise.studies.heads.options import HeadsOptions
from foldwise.wording import counted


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
    entries, known = _entries(given), get_args(kind.__value__)
    if unknown := [entry for entry in entries if entry not in known]:
        raise InputError(f'{option} has no "{unknown[0]}". Choose among {", ".join(known)}.')
    return entries or known


def _entries(given: Any) -> list[str]:
    """One value, a list of them, or text with commas."""
    listed = [given] if isinstance(given, str) or not hasattr(given, "__iter__") else given
    return [part.strip().lower() for entry in listed for part in str(entry).split(",")]
