"""The result of `compare`, in the terminal."""

from rich.console import Console
from rich.table import Table

from foldwise.report.terminal import Summary, grid, plain, show_asides, show_findings, show_heading
from foldwise.report.text import duration, span
from foldwise.report.verdict import verdict


def show(console: Console, summary: Summary) -> None:
    show_heading(console, summary)
    console.print(_leaderboard(summary))
    console.print(plain("* tied with the best: the data cannot tell them apart", "dim"))
    show_asides(console, summary)
    show_findings(console, summary["findings"])
    console.print()
    console.print(plain(" ".join(verdict(summary)), "bold"))


def _leaderboard(summary: Summary) -> Table:
    table = grid("", "model", "score", "95% interval", "against best", "fit", "per row", left=2)
    table.padding = (0, 1, 0, 0)
    for rank, entry in enumerate(summary["leaderboard"]):
        if entry["failure"] is not None:
            table.add_row("", plain(entry["model"]), "failed", style="red")
            continue
        against = f" {span(entry['difference'], '+')}" if rank and entry["difference"] else ""
        costs = duration(entry["fit_seconds"]), duration(entry["predict_seconds_per_row"])
        cells = (
            entry["model"],
            f" {entry['score']:.3f}",
            f" {span(entry)}",
            against,
            *(f" {cost}" for cost in costs),
        )
        style = "bold" if entry["model"] == summary["winner"]["model"] else ""
        table.add_row("*" * entry["tied_with_best"], *map(plain, cells), style=style)
    return table
