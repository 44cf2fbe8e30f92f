"""Who is told how a study is getting on."""

from __future__ import annotations  # so that signatures can be read without what TYPE_CHECKING imports

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:  # the command line needs this module before it can show its help
    from foldwise.stats.intervals import Interval


@dataclass(frozen=True, eq=False)
class TaskTime:
    """A task or a call that has ended."""

    name: str | None  # of its policy
    seconds: float  # of processor time, on this machine
    after: tuple[TaskTime, ...] = field(repr=False)  # those that had to end before it could begin


class Progress:
    """Work is counted in sweeps of a candidate's grid over one split. This listener ignores it."""

    wants_scores: ClassVar[bool] = False

    def begin(self, metric: str) -> None:
        """A study begins, whose scores are of the metric with this name."""

    def expect(self, costs: dict[str, float], sweeps: float) -> None:
        """A stage begins: each piece of work's rough cost for a sweep, and how many sweeps each will make."""

    def advance(self, name: str, sweeps: float) -> None: ...

    def finish(self, name: str) -> None: ...

    def scored(self, name: str, score: Interval | float, rows: int) -> None:
        """A family's standing so far, from this many training rows. A bare score is one that it was tuned on."""

    def end(self) -> None:
        """The study has its result."""

    def timed(self, task: TaskTime) -> None: ...
