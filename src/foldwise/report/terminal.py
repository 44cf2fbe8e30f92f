"""Summaries as terminal text. Whatever comes from the user's data is shown as `Text`, never as markup."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from io import StringIO
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from foldwise.report.expectation import winner_name
from foldwise.report.measure import Measure, measures_of
from foldwise.report.records import asides, data_text, largest_subgroups, scoring_text, target_range
from foldwise.report.text import Summary, inert, settings_text
from foldwise.wording import joined

MOST_LISTED = 12


def plain(text: object, style: str = "") -> Text:
    return Text(inert(text), style)


def grid(*headers: str, left: int = 1) -> Table:
    """A table whose first `left` columns are text, and the rest numbers."""
    table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for position, header in enumerate(headers):
        table.add_column(plain(header), justify="left" if position < left else "right", overflow="fold")
    return table


def show(console: Console, summary: Summary) -> None:
    """A study's summary. Each study has a module here, under its own name, with a `show`."""
    import_module(f"foldwise.report.{summary['study']}").show(console, summary)


def as_text(summary: Summary) -> str:
    return trimmed(Console(file=StringIO(), width=80, force_jupyter=False, color_system=None), show, summary)


def trimmed(console: Console, write: Callable[[Console, Any], None], summary: Any) -> str:
    """What `write` prints, without the spaces with which rich pads its lines."""
    with console.capture() as capture:
        write(console, summary)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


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


def show_findings(console: Console, findings: Iterable[Summary]) -> None:
    for position, finding in enumerate(findings):
        if not position:
            console.print("", plain("Findings", "bold"), sep="\n")
        bullet = Table.grid(padding=(0, 1))
        bullet.add_column()
        bullet.add_column(overflow="fold")
        bullet.add_row("-", plain(finding["message"]) + plain(f" {finding['remedy']}", "dim"))
        console.print(bullet)


def show_inspection(console: Console, summary: Summary) -> None:
    data = summary["data"]
    console.print(plain(data_text(data)))
    by_kind: dict[str, list[str]] = {}
    for name, kind in data["features"].items():
        by_kind.setdefault(kind, []).append(name)
    sections = {
        "Reading": data["reading"],
        "Classes": {label: f"{count:,}" for label, count in data["classes"].items()},
        f"Target, {data['target']}": target_range(data) if "target_range" in data else {},
        "Features": {f"{kind} ({len(names):,})": _some(names) for kind, names in by_kind.items()},
        "Left out": data["left_out"],
    }
    for title, lines in sections.items():
        if lines:
            table = grid("", "", left=2)
            for name, value in lines.items():
                table.add_row(plain(name), plain(value))
            console.print("", plain(title, "bold"), Padding(table, (0, 0, 0, 2), expand=False), sep="\n")
    show_findings(console, summary["findings"])


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 100 else f"{', '.join(names[:MOST_LISTED])}, ..., {names[-1]}"


def show_families(console: Console, families: Iterable[Summary]) -> None:
    table = grid("family", "what it is, and its grid", left=2)
    for family in families:
        about = plain(family["about"] + ("" if family["default"] else " (when named)"))
        parts = family["grid"] if isinstance(family["grid"], list) else [family["grid"]]
        for part in filter(None, parts):
            values = {name: ",".join(map(str, each)) for name, each in part.items()}
            about += Text("\n") + plain(settings_text(values), "dim")
        table.add_row(plain(family["name"], "bold"), about)
    console.print(table)
