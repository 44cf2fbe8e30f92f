"""A finding, which every check and study reports in the same form."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    """Something that the user should know about their data or their result."""

    kind: str
    columns: tuple[str, ...]
    message: str  # what was found, and what foldwise did about it
    remedy: str  # what the user can do

    def summary(self) -> dict[str, Any]:
        return {**vars(self), "columns": list(self.columns)}
