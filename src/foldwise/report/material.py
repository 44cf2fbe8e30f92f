"""What a page is drawn from."""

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
