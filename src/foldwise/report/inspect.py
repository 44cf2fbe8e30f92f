"""How a table was read, as terminal text."""

from rich.console import Console
from rich.padding import Padding

from foldwise.report.records import data_text, target_range
from foldwise.report.terminal import grid, plain, show_findings
from foldwise.report.text import Summary

MOST_LISTED = 12


def show(console: Console, summary: Summary) -> None:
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
