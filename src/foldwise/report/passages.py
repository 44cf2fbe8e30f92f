"""The passages of terminal text that several studies share."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table

from foldwise.report.expectation import winner_name
from foldwise.report.measure import Measure, measures_of, scoring_text
from foldwise.report.records import asides, data_text, largest_subgroups
from foldwise.report.terminal import grid, plain
from foldwise.report.text import Summary
from foldwise.wording import joined


def show_heading(console: Console, summary: Summary) -> None:
    console.print(plain(data_text(summary["data"])), plain(scoring_text(summary)), "", sep="\n")


def show_asides(console: Console, entries: Iterable[Summary], skipped: Mapping[str, str]) -> None:
    for aside, names in asides(entries, skipped).items():
        console.print(plain(f"{joined(names)}: {aside}"))


def show_breakdown(console: Console, summary: Summary) -> None:
    """The winner under every metric, and in each subgroup."""
    measures, winner = measures_of(summary), summary["winner"]
    if len(measures) > 1:
        table = grid(f"{winner_name(summary)}, on new rows", "score", "95% interval")
        for each in measures:
            scores = winner["metrics"][each.name]
            table.add_row(*map(plain, (each.title, each.text(scores["score"]), each.span(scores))))
        console.print("", table, sep="\n")
    for column, subgroups in summary.get("subgroups", {}).items():
        shown = largest_subgroups(subgroups)
        console.print("", _subgroups(column, shown, measures), sep="\n")
        if len(shown) < len(subgroups):
            console.print(plain(f"and {len(subgroups) - len(shown):,} smaller subgroups, which --json lists", "dim"))


def _subgroups(column: str, subgroups: Sequence[Summary], measures: Sequence[Measure]) -> Table:
    """There is room for two further metrics. The page has them all, with their intervals."""
    first, further = measures[0], measures[1:3]
    table = grid(f"by {column}", "rows", first.label, "95% interval", *(each.label for each in further))
    for entry in subgroups:
        more = (each.text(entry["metrics"][each.name]["score"]) for each in further)
        cells = entry["name"], f"{entry['rows']:,}", first.text(entry["score"]), first.span(entry), *more
        table.add_row(*map(plain, cells))
    return table


def show_verdict(console: Console, paragraphs: Sequence[str]) -> None:
    console.print("", plain(" ".join(paragraphs[:2]), "bold"), *map(plain, paragraphs[2:]), sep="\n")
