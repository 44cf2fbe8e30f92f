"""The live leaderboard, a progress bar with the time left, and a word on compiling, all on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from time import monotonic

from numba.core import event
from rich import progress as bars
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from foldwise.engine.progress import Progress
from foldwise.report.text import duration, inert
from foldwise.solvers.compilers import WAITING
from foldwise.studies.board import Board


class Bar(Board):
    def __init__(self, display: bars.Progress) -> None:
        super().__init__()
        self.display, self.task = display, display.add_task("reading", total=None, left="")
        self.standings = Text()

    def __rich__(self) -> Group:
        return Group(self.standings, self.display)

    def show(self, text: str) -> None:
        self.standings = Text(text)

    def expect(self, costs: dict[str, float], sweeps: float) -> None:
        self.costs, self.sweeps, self.started = costs, sweeps, monotonic()
        self.done = dict.fromkeys(costs, 0.0)

    def advance(self, name: str, sweeps: float) -> None:
        self.done[name] = min(self.done[name] + sweeps, self.sweeps - 1)
        self._show(name)

    def finish(self, name: str) -> None:
        self.done[name] = self.sweeps
        self._show(name)

    def _show(self, name: str) -> None:
        spent = sum(cost * self.done[each] for each, cost in self.costs.items())
        share = spent / (sum(self.costs.values()) * self.sweeps)
        left = f"about {duration(max(1, (monotonic() - self.started) * (1 / share - 1)))} left" if share > 0.02 else ""
        self.display.update(self.task, description=inert(name), completed=share, total=1, left=left)


class _Compiling(event.Listener):
    def __init__(self, console: Console) -> None:
        self.console, self.told = console, False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            self.console.print("Compiling the solvers. This happens once, and takes some seconds.")

    def on_end(self, _: event.Event) -> None: ...


@contextmanager
def progress_bar(console: Console) -> Iterator[Progress]:
    columns = (
        bars.TextColumn("{task.description:<12}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[left]}"),
    )
    bar = Bar(bars.Progress(*columns, console=console))
    live = Live(bar, console=console, transient=True, redirect_stdout=False) if console.is_terminal else nullcontext()
    compiling = _Compiling(console)
    try:
        with live, event.install_listener("numba:compile", compiling), event.install_listener(WAITING, compiling):
            yield bar
    except KeyboardInterrupt:
        if bar.standings:
            console.print("The standings so far:", bar.standings, sep="\n")
        raise
