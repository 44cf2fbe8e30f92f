"""Show how a table is read and what is suspect in it, without training."""

from dataclasses import dataclass
from io import StringIO
from typing import Any, Unpack

from rich.console import Console

from foldwise.data.finding import Finding, in_keywords
from foldwise.data.load import load
from foldwise.errors import InputError
from foldwise.report.inspect import show
from foldwise.report.terminal import trimmed
from foldwise.studies.keywords import DataKeywords, spelt_out
from foldwise.studies.options import Options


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
        return trimmed(console, show, self.summary())


@spelt_out
def inspect(X: Any, y: Any = None, **options: Unpack[DataKeywords]) -> Inspection:
    """Read and check a table as every study does, and train nothing.

    `X` and `y` are as for `compare`, and so are the options that choose columns and rows or read a file.

    >>> inspect("iris").summary()["data"]["rows"]
    150
    """
    given = Options.from_keywords(options)
    try:
        dataset = load(X, y, given.selection, given.reading, given.protocol.seed)
    except InputError as error:
        raise InputError(in_keywords(str(error))) from None
    return Inspection(dataset.summary(), tuple(finding.for_python() for finding in dataset.findings))
