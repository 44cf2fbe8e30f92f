"""What the winner relies on: which columns, how its answer moves with them, and a linear model's coefficients."""

from collections.abc import Iterator, Sequence

from foldwise.failure import Failure
from foldwise.model.explanation import Explanation
from foldwise.report.blocks import Section
from foldwise.report.pages.explained import importance
from foldwise.report.text import Summary

STOPPED = Failure("the run was stopped first. Repeat its command to go on")


def sections(found: Explanation | None, summary: Summary, labels: Sequence[str]) -> Iterator[Section]:
    yield Section("Its reasons", "", [importance(found.importance if found else STOPPED, summary)])
