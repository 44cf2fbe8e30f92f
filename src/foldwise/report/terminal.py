"""Summaries as terminal text. Whatever comes from the user's data is shown as `Text`, never as markup."""

from collections.abc import Callable, Iterable
from importlib import import_module
from io import StringIO
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from foldwise.report.text import Summary, inert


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


def show_findings(console: Console, findings: Iterable[Summary]) -> None:
    for position, finding in enumerate(findings):
        if not position:
            console.print("", plain("Findings", "bold"), sep="\n")
        bullet = Table.grid(padding=(0, 1))
        bullet.add_column()
        bullet.add_column(overflow="fold")
        bullet.add_row("-", plain(finding["message"]) + plain(f" {finding['remedy']}", "dim"))
        console.print(bullet)
