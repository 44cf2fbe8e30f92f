"""Summaries as terminal text. Whatever comes from the user's data is shown as `Text`, never as markup."""

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from io import StringIO
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from foldwise.report.text import inert, metric_name, settings_text
from foldwise.wording import joined

Summary = Mapping[str, Any]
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


def scoring_text(summary: Summary) -> str:
    positive = "" if summary["positive"] is None else f' (positive class "{summary["positive"]}")'
    return f"Scored by {metric_name(summary)}{positive} on {summary['validation']['scheme']}."


def data_text(data: Summary) -> str:
    rows, columns, classes = data["rows"], len(data["features"]), len(data["classes"])
    groups = f" in {data['groups']['count']:,} groups" if "groups" in data else ""
    return f'{rows:,} rows{groups}, {columns:,} column{"s" * (columns > 1)}, {classes} classes of "{data["target"]}".'


def asides(entries: Iterable[Summary], skipped: Mapping[str, str]) -> dict[str, list[str]]:
    """Caps, failures and reasons for being left out, each with the names that it befell."""
    names: dict[str, list[str]] = {}
    for entry in entries:
        if aside := entry.get("note") or (entry["failure"] and f"failed, {' '.join(entry['failure'].split())}"):
            names.setdefault(aside, []).append(entry["model"])
    for name, reason in skipped.items():
        names.setdefault(f"left out; {reason}", []).append(name)
    return names


def show_asides(console: Console, summary: Summary) -> None:
    for aside, names in asides(summary["leaderboard"], summary["skipped"]).items():
        console.print(plain(f"{joined(names)}: {aside}"))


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
