"""The families and their grids, as terminal text."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from foldwise.report.terminal import grid, plain
from foldwise.report.text import Summary, settings_text


def show(console: Console, families: Iterable[Summary]) -> None:
    table = grid("family", "what it is, and its grid", left=2)
    for family in families:
        about = plain(family["about"] + ("" if family["default"] else " (when named)"))
        parts = family["grid"] if isinstance(family["grid"], list) else [family["grid"]]
        for part in filter(None, parts):
            values = {name: ",".join(map(str, each)) for name, each in part.items()}
            about += Text("\n") + plain(settings_text(values), "dim")
        table.add_row(plain(family["name"], "bold"), about)
    console.print(table)
