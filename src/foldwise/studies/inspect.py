"""Show how a table is read and what is suspect in it, without training."""

from dataclasses import dataclass, fields
from difflib import get_close_matches
from io import StringIO
from typing import Any

from rich.console import Console

from foldwise.data.finding import Finding, in_keywords
from foldwise.data.load import load
from foldwise.data.options import Reading, Selection
from foldwise.errors import InputError
from foldwise.report.terminal import show_inspection, trimmed


@dataclass(frozen=True, repr=False)
class Inspection:
    _data: dict[str, Any]
    _findings: tuple[Finding, ...]

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Each has a `kind`, its `columns`, a `message` and a `remedy`."""
        return [finding.summary() for finding in self._findings]

    def summary(self) -> dict[str, Any]:
        """What `foldwise inspect --json` prints."""
        return {"data": self._data, "findings": self.findings}

    def __repr__(self) -> str:
        console = Console(file=StringIO(), width=80, force_jupyter=False, color_system=None)
        return trimmed(console, show_inspection, self.summary())


def inspect(X: Any, y: Any = None, *, seed: int = 0, **options: Any) -> Inspection:
    """Read and check a table as every study does, and train nothing.

    `X` and `y` are as for `compare`, and so are the options that choose columns and rows or read a file.

    >>> inspect("iris").summary()["data"]["rows"]
    150
    """
    selecting, reading = ({each.name for each in fields(group)} for group in (Selection, Reading))
    for name in options.keys() - selecting - reading:
        closest = get_close_matches(name, selecting | reading, 1, 0)[0]
        raise TypeError(f'There is no option "{name}". Did you mean "{closest}"?')
    try:
        dataset = load(X, y, Selection(**_only(options, selecting)), Reading(**_only(options, reading)), seed)
    except InputError as error:
        raise InputError(in_keywords(str(error))) from None
    return Inspection(dataset.summary(), tuple(finding.for_python() for finding in dataset.findings))


def _only(options: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
