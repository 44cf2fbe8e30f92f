"""What the result of every study can do. Here alone do studies hand over to rendering."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Self


class Result:
    """A study's summary, and in `folder` where its run is stored, if it is."""

    def __init__(self, summary: dict[str, Any], folder: Path | None = None) -> None:
        self._summary, self.folder = summary, folder

    @classmethod
    def open(cls, summary: dict[str, Any], folder: Path, trusted: Sequence[Any]) -> Self:
        """The result of a stored run. A study that stores more than its summary reads the rest here."""
        return cls(summary, folder)

    def summary(self) -> dict[str, Any]:
        """The result as plain data: what `--json` prints."""
        return deepcopy(self._summary)

    @property
    def findings(self) -> list[dict[str, Any]]:
        return self.summary()["findings"]

    def __repr__(self) -> str:
        from foldwise.report.terminal import as_text

        return as_text(self._summary)
