"""Run a study for the command line, and put its results on standard output and its notes on standard error."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.studies.options import Options, seconds

if TYPE_CHECKING:
    from rich.console import Console

    from foldwise.studies.result import Result

RUNS = Path("foldwise-runs")
PAGE_SECONDS = 1.0  # of a budget, kept back for drawing the report


@dataclass(frozen=True)
class Invocation:
    command: str  # as it was typed
    started: float  # before its imports, which a budget must count


INVOCATION: ContextVar[Invocation] = ContextVar("invocation")


def run_study(study: Callable[[Options], Result], data: str, options: Options, as_json: bool) -> None:
    from foldwise.progress import progress_bar
    from foldwise.runs.folder import AnyFolder

    out = options.running.out or AnyFolder(RUNS / Path(data.replace(":", "-")).name.split(".")[0])
    budget = None if options.running.budget is None else seconds(options.running.budget)
    if budget is not None:
        budget = round(budget - min(PAGE_SECONDS, budget / 5), 3)
    running = replace(options.running, out=out, budget=budget)  # type: ignore[arg-type]
    with progress_bar(console(stderr=True)) as progress:
        result = study(replace(options, running=running, progress=progress, **vars(INVOCATION.get())))
    conclude(result, as_json)


def conclude(result: Result, as_json: bool) -> None:
    """The report comes after the terminal's output, which must not wait for it."""
    from foldwise.report.terminal import show

    print_summary(result.summary(), show, as_json)
    sys.stdout.flush()
    tell(f"The run is stored in {result.folder}")
    tell(f"Its report is {result.report()}")


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


def print_summary(summary: Any, show: Callable[[Console, Any], None], as_json: bool) -> None:
    if as_json:
        import json

        print(json.dumps(summary, indent=2, allow_nan=False))
    else:
        from foldwise.report.terminal import trimmed

        print(trimmed(console(), show, summary))


def tell(message: object) -> None:
    from foldwise.report.text import inert

    print(*map(inert, str(message).split("\n")), sep="\n", file=sys.stderr)
