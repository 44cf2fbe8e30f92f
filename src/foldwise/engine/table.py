"""The results table: one cell for each candidate, split and setting."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

from foldwise.arrays import Array, Prediction
from foldwise.engine.plan import Candidate, Request
from foldwise.failure import Failure
from foldwise.problem.folds import Split


@dataclass(frozen=True)
class Done:
    tallies: Array  # (decisions, tally)
    prediction: Prediction | None = None  # where it was asked for
    note: str | None = None
    measures: dict[str, float] | None = None


class Unfilled(Enum):
    PENDING = "pending"
    DROPPED = "dropped"  # a policy has ruled it out, so it is not run unless one asks for it after all


type Cell = Done | Failure | Unfilled
type Filled = tuple[str, int, Done | Failure]  # a split's key, a setting, and their cell


class ResultsTable:
    """One policy at a time writes a candidate's cells, so policies that run side by side need no lock."""

    def __init__(self) -> None:
        self._cells: dict[Hashable, dict[tuple[str, int], Cell]] = defaultdict(dict)

    def cell(self, candidate: Candidate, split: Split, setting: int) -> Cell:
        return self._cells[candidate.key].get((split.key, setting), Unfilled.PENDING)

    def prediction(self, candidate: Candidate, split: Split, setting: int) -> Prediction | None:
        cell = self.cell(candidate, split, setting)
        return cell.prediction if isinstance(cell, Done) else None

    def cells(self, candidate: Candidate) -> Iterator[tuple[int, Cell]]:
        """All that are not pending, each with its setting."""
        return ((setting, cell) for (_, setting), cell in self._cells[candidate.key].items())

    def fill(self, candidate: Candidate, filled: Iterable[Filled]) -> None:
        cells = self._cells[candidate.key]
        for split, setting, cell in filled:
            old = cells.get((split, setting))
            # A fit that two splits share may be made again for one of them. The other keeps what it had.
            if not isinstance(old, Done) or (old.prediction is None and not _lacks_prediction(cell)):
                cells[split, setting] = cell

    def drop(self, request: Request) -> None:
        cells = self._cells[request.candidate.key]
        for setting in request.settings:
            cells.setdefault((request.split.key, setting), Unfilled.DROPPED)

    def outstanding(self, request: Request) -> Request:
        """The part of a request that the table cannot meet yet."""

        def lacks(setting: int) -> bool:
            cell = self.cell(request.candidate, request.split, setting)
            return isinstance(cell, Unfilled) or (request.keep and _lacks_prediction(cell))

        return replace(request, settings=[setting for setting in request.settings if lacks(setting)])

    def forget(self, candidate: Candidate) -> None:
        """Free a candidate's memory, once its policy has taken what it needs."""
        self._cells.pop(candidate.key, None)


def _lacks_prediction(cell: Cell) -> bool:
    return isinstance(cell, Done) and cell.prediction is None
