"""What a page is drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from foldwise.model.explanation import Explanation
from foldwise.runs.details import Details


@dataclass(frozen=True)
class Material:
    summary: dict[str, Any]
    command: str | None = None  # that repeats the run
    details: Details | None = None  # a comparison's
    explanation: Explanation | None = None  # none if the run was stopped before it was measured
    rivals: Sequence[str] | None = None  # to draw beside the winner's curves; by default the columns of --against
