"""Run a study for the command line, and put its results on standard output and its notes on standard error."""

import shlex
import sys
from collections.abc import Callable, Sequence
from inspect import unwrap
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from foldwise.studies.options import seconds

if TYPE_CHECKING:
    from rich.console import Console

    from foldwise.studies.result import Result

STARTED = monotonic()
RUNS = Path("foldwise-runs")
PAGE_SECONDS = 1.5  # of a budget, kept back for drawing the report


def run_study(study: Callable[..., Any], data: str, groups: Sequence[Any], **more: Any) -> Any:
    from foldwise.progress import progress_bar
    from foldwise.studies.folder import AnyFolder

    options = {name: value for group in groups for name, value in vars(group).items()}
    options["out"] = options["out"] or AnyFolder(RUNS / Path(data.replace(":", "-")).name.split(".")[0])
    if options["budget"] is not None:
        budget = seconds(options["budget"])
        options["budget"] = round(max(0.0, budget - min(PAGE_SECONDS, budget / 5) - (monotonic() - STARTED)), 3)
    with progress_bar(console(stderr=True)) as progress:
        return unwrap(study)(data, **options, **more, progress=progress)


def shown(result: "Result", as_json: bool) -> "Result":
    from foldwise.report.terminal import show

    print_summary(result.summary(), show, as_json)
    sys.stdout.flush()
    return result


def conclude(result: "Result", arguments: Sequence[str]) -> None:
    """The report comes after the terminal's output, which must not wait for it."""
    tell(f"The run is stored in {result.folder}")
    result.conclude(shlex.join(["foldwise", *map(str, arguments)]))
    tell(f"Its report is {result.report()}")


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


def print_summary(summary: Any, show: Callable[["Console", Any], None], as_json: bool) -> None:
    if as_json:
        import json

        print(json.dumps(summary, indent=2, allow_nan=False))
    else:
        from foldwise.report.terminal import trimmed

        print(trimmed(console(), show, summary))


def tell(message: object) -> None:
    from foldwise.report.text import inert

    print(*map(inert, str(message).split("\n")), sep="\n", file=sys.stderr)
