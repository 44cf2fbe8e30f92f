"""The command line: each command turns its options into one study call.

Commands import what they need when they run, so that `--help` is instant.
"""

import gc
import os
import shlex
import sys
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter

from foldwise.console import INVOCATION, RUNS, Invocation, conclude, console, print_summary, run_study, tell
from foldwise.data.options import Reading, Selection
from foldwise.errors import InputError, NothingRan
from foldwise.studies.heads.options import HeadsOptions
from foldwise.studies.options import Options, Protocol, Running
from foldwise.version import __version__

FORMS = {".csv": "csv", ".md": "markdown", ".tex": "latex"}

app = App(
    name="foldwise",
    help="Which model, with which settings, and is the lead real?",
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
Folder = Annotated[Path, Parameter(help="The run folder.")]
Model = Annotated[str | None, Parameter(help="A name on the leaderboard. By default, the winner.")]
Trust = Annotated[Sequence[str], Parameter(help="The full name of a class of your own to load.")]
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
) -> None:
    """Tune every family, rank them, say which are tied, and save the winner."""
    from foldwise.studies.compare.study import run_compare

    options = Options(scoring, running, columns, file, test)
    run_study(partial(run_compare, data, None, models), data, options, json)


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
) -> None:
    """Score one family's settings in depth, with the nested score beside the optimistic one."""
    from foldwise.studies.tune.study import run_tune

    options = Options(scoring, running, columns, file, test)
    run_study(partial(run_tune, data, None, model, grid, zoom), data, options, json)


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
) -> None:
    """Score, fit time and prediction time against training size.

    Here --repeats draws other training subsets, and --cv is how each is tuned.
    """
    from foldwise.studies.curve.study import run_curve

    options = Options(scoring, running, columns, file, test)
    run_study(partial(run_curve, data, None, models, sizes, time_sklearn), data, options, json)


@app.command(sort_key=3)
def heads(
    data: Data,
    /,
    *,
    json: Json = False,
    own: Annotated[HeadsOptions, Parameter(name="*", group="Heads")] = HeadsOptions(),
    columns: Columns = Selection(),
    scoring: Scoring = Protocol(),
    running: Run = Running(),
    file: File = Reading(),
) -> None:
    """Compare a network's output layers and losses, and explain the failures.

    Here --cv is holdout:0.2 by default.
    """
    from foldwise.studies.heads.study import run_heads

    run_study(partial(run_heads, data, None, own), data, Options(scoring, running, columns, file), json)


@app.command(sort_key=4)
def inspect(data: Data, /, *, json: Json = False, columns: Columns = Selection(), file: File = Reading()) -> None:
    """Show how a file is read and what is suspect in it. Trains nothing."""
    from foldwise.data.load import load
    from foldwise.report.inspect import show

    dataset = load(data, None, columns, file)
    summary = {"data": dataset.summary(), "findings": [finding.summary() for finding in dataset.findings]}
    print_summary(summary, show, json)


@app.command(sort_key=5)
def predict(
    run: Folder,
    data: Data,
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The CSV file to write. By default, standard output.")] = None,
    model: Model = None,
    explain: Annotated[bool, Parameter(help="Add the three columns that did most for each answer.")] = False,
    trust: Trust = (),
    file: File = Reading(),
) -> None:
    """Label new rows with a run's winner, or with another of its models."""
    from foldwise.files import replacing, writable_path
    from foldwise.runs.folder import check_outside
    from foldwise.studies.predict import stored_model, write_predictions

    if out is not None:
        out, source = writable_path(out), Path(data).expanduser()
        if out.is_file() and source.exists() and out.samefile(source):
            raise InputError(f'--out "{out}" is the file to label. Choose another name.')
        check_outside(out, run.expanduser())
    opened = stored_model(run, model, trust)
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as output:
        count, findings = write_predictions(opened, data, file, output, explain=explain)
    if findings:
        from foldwise.report.terminal import show_findings

        show_findings(console(stderr=True), [finding.summary() for finding in findings])
    if out is not None:
        tell(f"Labelled {count:,} rows in {out}")


@app.command(sort_key=6)
def export(
    run: Folder,
    /,
    *,
    out: Annotated[Path, Parameter(help="The file to write, such as model.onnx.")],
    model: Model = None,
    trust: Trust = (),
) -> None:
    """Write a run's winner, or another of its models, as one ONNX file that needs no foldwise."""
    from foldwise.model.export.write import export_onnx
    from foldwise.runs.folder import check_outside
    from foldwise.studies.predict import stored_model

    check_outside(out.expanduser(), run.expanduser())
    opened = stored_model(run, model, trust)
    checked = export_onnx(opened.schema, opened.labels, opened.delivered, out)
    tell(f"Wrote {out}. On {checked.rows:,} made-up rows, {checked.moved:,} of its answers differ from the model's.")


@app.command(sort_key=7)
def report(
    run: Folder,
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


@app.command(sort_key=8)
def rank(
    *runs: Annotated[Path, Parameter(help="Run folders of compare or curve, one for each data set.")],
    out: Annotated[Path | None, Parameter(help="A folder for the ranking and its report.")] = None,
    json: Json = False,
) -> None:
    """Compare families across data sets."""
    from foldwise.runs.folder import AnyFolder
    from foldwise.studies.rank import run_rank

    conclude(run_rank(runs, out or AnyFolder(RUNS / "rank"), INVOCATION.get().command), json)


@app.command(sort_key=9)
def models(*, task: Literal["classification", "regression"] = "classification", json: Json = False) -> None:
    """List the families, with their grids for 1,000 rows of 20 columns."""
    from foldwise.engine.family import Shape
    from foldwise.families import built_in
    from foldwise.model.resolve import family_named, installed_families
    from foldwise.model.trained import ENSEMBLE
    from foldwise.report.models import show
    from foldwise.stored import plain_values

    shape = Shape(1000, 20, 2 if task == "classification" else 0)
    families = [*built_in(task).values(), *map(family_named, installed_families())]
    listing = [{"name": ENSEMBLE, "about": "a weighted mix of the other families", "default": True, "grid": {}}]
    for family in (each for each in families if each.task == task):
        default = family.is_default(shape) and family.name in built_in(task)
        grid = plain_values(family.grid(shape))
        listing.append({"name": family.name, "about": family.about, "default": default, "grid": grid})
    listing.sort(key=lambda each: not each["default"])
    print_summary(listing, show, json)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 2 for bad input, 1 if nothing ran or could be stored."""
    INVOCATION.set(Invocation(shlex.join(["foldwise", *map(str, arguments)]), monotonic()))
    try:
        app(arguments, print_error=False, exit_on_error=False, result_action="return_value")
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
