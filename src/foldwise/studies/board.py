"""The leaderboard while a study runs."""

import sys
from threading import Lock
from typing import TYPE_CHECKING, Any

from foldwise.engine.progress import Progress

if TYPE_CHECKING:
    from foldwise.stats.intervals import Interval


class Board(Progress):
    """Keeps each family's latest standing. A subclass shows them."""

    wants_scores = True

    def __init__(self) -> None:
        self._standings: dict[str, tuple[Interval | float, int]] = {}
        self._metric, self._lock = "score", Lock()

    def begin(self, metric: str) -> None:
        self._metric = metric

    def scored(self, name: str, score: Interval | float, rows: int) -> None:
        with self._lock:
            self._standings[name] = score, rows
            self.show(self.text())

    def text(self) -> str:
        from foldwise.report.standings import standings_text

        return standings_text(dict(self._standings), self._metric)

    def show(self, text: str) -> None:
        raise NotImplementedError


class NotebookBoard(Board):
    """It is drawn below the cell, and stays there if the cell is interrupted."""

    def __init__(self) -> None:
        super().__init__()
        self._handle: Any = None

    def begin(self, metric: str) -> None:
        """This runs on the cell's own thread, which its output belongs to."""
        super().begin(metric)
        self._handle = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, text: str) -> None:
        self._handle.update({"text/plain": text}, raw=True)

    def end(self) -> None:
        self.show("")


def notebook_board() -> Progress:
    """A script gets no output."""
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    return NotebookBoard() if hasattr(shell, "kernel") else Progress()
