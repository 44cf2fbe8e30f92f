"""The result of `compare`, in the terminal."""

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from foldwise.report.measure import Measure, measure_of
from foldwise.report.passages import show_asides, show_breakdown, show_heading, show_verdict
from foldwise.report.records import best_record, is_dropped, scored_records
from foldwise.report.terminal import grid, plain, show_findings
from foldwise.report.text import Summary, duration, inert
from foldwise.report.verdict import verdict

HEADERS = ("score", "95% interval", "against best", "fit", "per row")
ESSENTIAL = 3  # of those; the times give way where large numbers need the room
NAME_CELLS = 16  # a longer name may fold


def show(console: Console, summary: Summary) -> None:
    show_heading(console, summary)
    console.print(_leaderboard(summary, console.width))
    console.print(plain("* tied with the best: the data cannot tell them apart", "dim"))
    if any(map(is_dropped, summary["leaderboard"])):
        console.print(plain("A family that was dropped early had fewer rows, and is neither tied nor beaten.", "dim"))
    show_asides(console, summary["leaderboard"], summary["skipped"])
    show_breakdown(console, summary)
    show_findings(console, summary["findings"])
    show_verdict(console, verdict(summary))


def _leaderboard(summary: Summary, width: int) -> Table:
    measure, best = measure_of(summary), best_record(summary)
    cells = {entry["model"]: _cells(measure, entry, best) for entry in scored_records(summary)}
    names = min(NAME_CELLS, max(len("model"), *(cell_len(inert(entry["model"])) for entry in summary["leaderboard"])))
    widths = [2 + max(map(cell_len, column)) for column in zip(HEADERS, *cells.values(), strict=True)]
    while len(widths) > ESSENTIAL and 2 + names + sum(widths) > width:
        widths.pop()
    table = grid("", "model", *HEADERS[: len(widths)], left=2)
    table.padding = (0, 1, 0, 0)
    for entry in summary["leaderboard"]:
        if entry["failure"] is not None:
            table.add_row("", plain(entry["model"]), "failed", style="red")
            continue
        numbers = (plain(f" {cell}") for cell in cells[entry["model"]][: len(widths)])
        style = "bold" if entry["model"] == summary["winner"]["model"] else ""
        table.add_row("*" * entry["tied_with_best"], plain(entry["model"]), *numbers, style=style)
    return table


def _cells(measure: Measure, entry: Summary, best: Summary) -> tuple[str, ...]:
    against = "dropped early" if is_dropped(entry) else "" if entry is best else measure.span(entry["difference"], "+")
    times = duration(entry["fit_seconds"]), duration(entry["predict_seconds_per_row"])
    return measure.text(entry["score"]), measure.span(entry), against, *times
