"""The command line: each command turns its options into one study call.

Commands import what they need when they run, so that `--help` is instant.
"""

import gc
import os
import sys
import threading
from collections.abc import Sequence
from inspect import unwrap
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

from foldwise import __version__
from foldwise.console import RUNS, conclude, console, print_summary, run_study, shown, tell
from foldwise.data.options import Reading, Selection
from foldwise.errors import InputError, NothingRan
from foldwise.studies.heads_options import Trial
from foldwise.studies.options import Protocol, Running

FORMS = {".csv": "csv", ".md": "markdown", ".tex": "latex"}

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
Models = Annotated[str | None, Parameter(help="Families to compare, as A,B or all.")]
Test = Annotated[Path | None, Parameter(help="Score on this file, which is opened after every choice is made.")]


@app.command(sort_key=0)
def compare(
    data: Data,
    /,
    *,
    models: Models = None,
    test: Test = None,
    json: Json = False,
    columns: Columns = Selection(),
    scoring: Scoring = Protocol(),
    running: Run = Running(),
    file: File = Reading(),
) -> Any:
    """Tune every family, rank them, say which are tied, and save the winner."""
    from foldwise.studies.compare import compare

    return shown(run_study(compare, data, (columns, scoring, running, file), models=models, test=test), json)


@app.command(sort_key=1)
def tune(
    data: Data,
    /,
    *,
    model: Annotated[str, Parameter(help="The family to tune.")],
    grid: Annotated[Sequence[str], Parameter(help="A parameter's values, as C=0.1,1,10. Repeat it for each.")] = (),
    zoom: Annotated[bool, Parameter(help="Refine around the best setting, and past the edge of the grid.")] = False,
    test: Test = None,
    json: Json = False,
    columns: Columns = Selection(),
    scoring: Scoring = Protocol(),
    running: Run = Running(),
    file: File = Reading(),
) -> Any:
    """Score one family's settings in depth, with the nested score beside the optimistic one."""
    from foldwise.studies.tune import tune

    return shown(
        run_study(tune, data, (columns, scoring, running, file), model=model, grid=grid, zoom=zoom, test=test), json
    )


@app.command(sort_key=2)
def curve(
    data: Data,
    /,
    *,
    sizes: Annotated[str | None, Parameter(help="Numbers of training rows, as 1000,3000.")] = None,
    models: Models = None,
    test: Annotated[Path | None, Parameter(help="Score on this file, and not on a held-out quarter.")] = None,
    time_sklearn: Annotated[bool, Parameter(help="Also time scikit-learn's own estimators.")] = False,
    json: Json = False,
    columns: Columns = Selection(),
    scoring: Scoring = Protocol(),
    running: Run = Running(),
    file: File = Reading(),
) -> Any:
    """Score, fit time and prediction time against training size.

    Here --repeats draws other training subsets, and --cv is how each is tuned.
    """
    from foldwise.studies.curve import curve

    own = {"models": models, "sizes": sizes, "test": test, "time_sklearn": time_sklearn}
    return shown(run_study(curve, data, (columns, scoring, running, file), **own), json)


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
) -> Any:
    """Compare a network's output layers and losses, and explain the failures.

    Here --cv is holdout:0.2 by default.
    """
    from foldwise.studies.heads import heads

    return shown(run_study(heads, data, (trial, columns, scoring, running, file)), json)


@app.command(sort_key=4)
def inspect(data: Data, /, *, json: Json = False, columns: Columns = Selection(), file: File = Reading()) -> None:
    """Show how a file is read and what is suspect in it. Trains nothing."""
    from foldwise.data.load import load
    from foldwise.report.terminal import show_inspection

    dataset = load(data, None, columns, file)
    summary = {"data": dataset.summary(), "findings": [finding.summary() for finding in dataset.findings]}
    print_summary(summary, show_inspection, json)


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
    show_findings(console(stderr=True), [finding.summary() for finding in findings])
    if out is None:
        sys.stdout.buffer.write(as_csv(table).encode())
    else:
        write_whole(out, as_csv(table).encode())
        tell(f"Labelled {len(table):,} rows in {out}")


@app.command(sort_key=6)
def report(
    run: Annotated[Path, Parameter(help="The run folder.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The file to write. By default, report.html in the folder.")] = None,
    format: Annotated[
        Literal["html", "csv", "markdown", "latex"] | None,
        Parameter(help="The page, or the leaderboard alone. By default, what the ending of --out suggests."),
    ] = None,
) -> None:
    """Write a stored run's report again, or export its leaderboard."""
    from foldwise.studies.load import load

    result, form = load(run), format or FORMS.get(out.suffix.lower() if out else "", "html")
    if form == "html":
        tell(f"The report is {result.report(out)}")
    elif (text := getattr(result, f"to_{form}")(out)) and out is None:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


@app.command(sort_key=7)
def rank(
    *runs: Annotated[Path, Parameter(help="Run folders of compare or curve, one for each data set.")],
    out: Annotated[Path | None, Parameter(help="A folder for the ranking and its report.")] = None,
    json: Json = False,
) -> Any:
    """Compare families across data sets."""
    from foldwise.studies.folder import AnyFolder
    from foldwise.studies.rank import rank

    return shown(unwrap(rank)(runs, out=out or AnyFolder(RUNS / "rank")), json)


@app.command(sort_key=8)
def models(*, json: Json = False) -> None:
    """List the families, with their grids for 1,000 rows of 20 columns."""
    from foldwise.engine.family import Shape
    from foldwise.families import built_in
    from foldwise.report.terminal import show_families

    listing = [
        {"name": each.name, "about": each.about, "default": each.default, "grid": each.grid(Shape(1000, 20, 2))}
        for each in sorted(built_in().values(), key=lambda family: not family.default)
    ]
    print_summary(listing, show_families, json)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 2 for bad input, 1 if nothing ran or could be stored."""
    try:
        result = app(arguments, print_error=False, exit_on_error=False, result_action="return_value")
        if result is not None:
            conclude(result, arguments)
    except (InputError, CycloptsError) as error:
        tell(f"foldwise: {error}")
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os._exit(0)
    except (NothingRan, OSError, MemoryError) as error:
        tell(f"foldwise: {error}")
        return 1
    except KeyboardInterrupt:
        tell("Stopped. The same command goes on from here.")
        return 130
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # importing makes a million lasting objects, and collections would go over them often
    status = run(sys.argv[1:])
    gc.freeze()  # so would the exit
    if threading.active_count() > 1:  # a cancelled fit may still be running, and must not hold up the exit
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)
