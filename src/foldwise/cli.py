"""The command line: each command turns its options into one study call.

Commands import what they need when they run, so that `--help` is instant.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, CycloptsError, Parameter

from foldwise import __version__
from foldwise.data.options import Reading, Selection
from foldwise.errors import InputError, NothingRan
from foldwise.studies.heads_options import Trial
from foldwise.studies.options import Protocol, Running, seconds

if TYPE_CHECKING:
    from rich.console import Console

STARTED = monotonic()
RUNS = Path("foldwise-runs")

app = App(
    name="foldwise",
    help="Which classifier, with which settings, and is the lead real?",
    help_format="plaintext",
    version=__version__,
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative=(), show_default=False),
)

Columns = Annotated[Selection, Parameter(name="*", group="Columns and rows")]
File = Annotated[Reading, Parameter(name="*", group="Reading the file")]
Scoring = Annotated[Protocol, Parameter(name="*", group="Scoring")]
Run = Annotated[Running, Parameter(name="*", group="Running")]
Json = Annotated[bool, Parameter(help="Print the summary as JSON, and nothing else.")]
Data = Annotated[str, Parameter(help="A file, iris, wine, breast-cancer, digits, or openml:NAME.")]
Test = Annotated[Path | None, Parameter(help="Score on this file, which is opened after every choice is made.")]


@app.command(sort_key=0)
def compare(
    data: Data,
    /,
    *,
    models: Annotated[str | None, Parameter(help="Families to compare, as A,B or all.")] = None,
    test: Test = None,
    json: Json = False,
    columns: Columns = Selection(),
    scoring: Scoring = Protocol(),
    running: Run = Running(),
    file: File = Reading(),
) -> None:
    """Tune every family, rank them, say which are tied, and save the winner."""
    from foldwise.report.terminal import show
    from foldwise.studies.compare import compare

    result = _study(compare, data, (columns, scoring, running, file), models=models, test=test)
    _show(result.summary(), show, json)


@app.command(sort_key=3)
def heads(
    data: Data,
    /,
    *,
    json: Json = False,
    trial: Annotated[Trial, Parameter(name="*", group="Heads")] = Trial(),
    columns: Columns = Selection(),
    scoring: Scoring = Protocol(),
    running: Run = Running(),
    file: File = Reading(),
) -> None:
    """Compare a network's output layers and losses, and explain the failures.

    Here --cv is holdout by default.
    """
    from foldwise.report.heads import show_heads
    from foldwise.studies.heads import heads

    _show(_study(heads, data, (trial, columns, scoring, running, file)).summary(), show_heads, json)


@app.command(sort_key=4)
def inspect(data: Data, /, *, json: Json = False, columns: Columns = Selection(), file: File = Reading()) -> None:
    """Show how a file is read and what is suspect in it. Trains nothing."""
    from foldwise.data.load import load
    from foldwise.report.terminal import show_inspection

    dataset = load(data, None, columns, file)
    summary = {"data": dataset.summary(), "findings": [finding.summary() for finding in dataset.findings]}
    _show(summary, show_inspection, json)


@app.command(sort_key=5)
def predict(
    run: Annotated[Path, Parameter(help="The run folder.")],
    data: Data,
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The CSV file to write. By default, standard output.")] = None,
    trust: Annotated[Sequence[str], Parameter(help="The full name of a class of your own to load.")] = (),
    file: File = Reading(),
) -> None:
    """Label new rows with a run's winner."""
    from foldwise.report.spreadsheet import as_csv
    from foldwise.report.terminal import show_findings
    from foldwise.studies.folder import write_whole
    from foldwise.studies.predict import predict

    if out is not None and out.exists() and Path(data).exists() and out.samefile(data):
        raise InputError(f'--out "{out}" is the file to label. Choose another name.')
    table, findings = predict(run, data, file, trust)
    show_findings(_console(stderr=True), [finding.summary() for finding in findings])
    if out is None:
        sys.stdout.buffer.write(as_csv(table).encode())
    else:
        write_whole(out, as_csv(table).encode())
        _tell(f"Labelled {len(table):,} rows in {out}")


@app.command(sort_key=8)
def models(*, json: Json = False) -> None:
    """List the families, with their grids for 1,000 rows of 20 columns."""
    from foldwise.engine.sweep import Shape
    from foldwise.families import built_in
    from foldwise.report.terminal import show_families

    listing = [
        {
            "name": each.name,
            "about": each.about,
            "default": each.default,
            "grid": each.grid(Shape(1000, 20, 2)),
        }
        for each in sorted(built_in().values(), key=lambda family: not family.default)
    ]
    _show(listing, show_families, json)


def _study(study: Callable[..., Any], data: str, groups: Sequence[Any], **more: Any) -> Any:
    from foldwise.report.progress import progress_bar
    from foldwise.studies.folder import AnyFolder

    options = {name: value for group in groups for name, value in vars(group).items()}
    options["out"] = options["out"] or AnyFolder(RUNS / Path(data.replace(":", "-")).name.split(".")[0])
    if options["budget"] is not None:
        options["budget"] = round(max(0.0, seconds(options["budget"]) - (monotonic() - STARTED)), 3)
    with progress_bar(_console(stderr=True)) as progress:
        result = study(data, **options, **more, progress=progress)
    _tell(f"The run is stored in {result.folder}")
    return result


def _console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


def _show(summary: Any, show: Callable[["Console", Any], None], as_json: bool) -> None:
    if as_json:
        import json

        print(json.dumps(summary, indent=2, allow_nan=False))
    else:
        show(_console(), summary)


def _tell(message: object) -> None:
    from foldwise.report.text import inert

    print(*map(inert, str(message).split("\n")), sep="\n", file=sys.stderr)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 2 for bad input, 1 if nothing ran or could be stored."""
    try:
        app(
            arguments,
            print_error=False,
            exit_on_error=False,
            result_action="return_value",
        )
    except (InputError, CycloptsError) as error:
        _tell(f"foldwise: {error}")
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os._exit(0)
    except (NothingRan, OSError, MemoryError) as error:
        _tell(f"foldwise: {error}")
        return 1
    except KeyboardInterrupt:
        _tell("Stopped. The same command goes on from here.")
        return 130
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    if threading.active_count() > 1:  # a cancelled fit may still be running, and must not hold up the exit
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)
