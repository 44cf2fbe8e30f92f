"""The result of `tune`, in the terminal."""

from collections.abc import Callable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from foldwise.report import expectation
from foldwise.report.measure import Measure, measure_of
from foldwise.report.passages import show_asides, show_breakdown, show_heading, show_verdict
from foldwise.report.terminal import grid, plain, show_findings
from foldwise.report.text import Summary, settings_text, value_text

MOST_SETTINGS = 12
BAR = 24
# Lighter is better, so the order survives without colour vision.
SHADES = (
    "white on color(17)",
    "white on color(25)",
    "black on color(37)",
    "black on color(114)",
    "black on color(227)",
)

Height = Callable[[float], float]


def show(console: Console, summary: Summary) -> None:
    tuning, measure = summary["tuning"], measure_of(summary)
    height = _scale(tuning)
    show_heading(console, summary)
    console.print(_settings(tuning, measure))
    if (hidden := len(tuning["settings"]) - MOST_SETTINGS) > 0:
        console.print(plain(f"and {hidden:,} more settings, which --json lists", "dim"))
    if tuning["heat_map"] is not None:
        console.print("", *_heat_maps(tuning["heat_map"], measure, height, console.width), sep="\n")
    for name, curve in tuning["curves"].items():
        console.print("", _curve(name, curve, measure, height), sep="\n")
    if len(tuning["curves"]) > 1:
        console.print(plain("Each cell and bar is the best setting that has its values.", "dim"))
    show_asides(console, summary["leaderboard"], summary["skipped"])
    show_breakdown(console, summary)
    show_findings(console, summary["findings"])
    show_verdict(console, conclusion(summary))


def conclusion(summary: Summary) -> list[str]:
    """Short paragraphs, as a comparison's verdict has them."""
    winner, baseline, measure = summary["winner"], summary["baseline"], measure_of(summary)
    settings = f" with {settings_text(winner['settings'])}" if winner["settings"] else ""
    against = "against" if baseline["beaten"] else "which does not clearly beat"
    optimistic = measure.text(summary["tuning"]["optimistic"])
    return [
        f"The best is {winner['model']}{settings}.",
        f"Its nested {measure.label}, on rows that the search never saw, is {measure.text(winner['score'])} "
        f"({expectation.interval(summary)}), {against} the baseline's {measure.text(baseline['score'])}.",
        f"The best setting's own {optimistic} is optimistic: the same rows chose it.",
        *expectation.paragraphs(summary),
    ]


def _scale(tuning: Summary) -> Height:
    """From a score to its place between the worst setting's, at 0, and the best one's, at 1."""
    means = [entry["mean"] for entry in tuning["settings"] if entry["mean"] is not None] or [0.0]
    low, high = min(means), max(means)
    return lambda mean: (mean - low) / (high - low) if high > low else 1.0


def _score(entry: Summary, measure: Measure) -> tuple[str, str]:
    return measure.text(entry["mean"]), "" if entry["std"] is None else measure.amount(entry["std"])


def _settings(tuning: Summary, measure: Measure) -> Table:
    names, entries = tuning["parameters"], tuning["settings"]
    rounds = ["round"] if any(entry["round"] for entry in entries) else []
    table, best = grid("", *names, "mean", "std", *rounds), entries[tuning["best"]]
    ranked = sorted(entries, key=lambda each: (each is not best, each["mean"] is None, -(each["mean"] or 0)))
    for entry in ranked[:MOST_SETTINGS]:
        values = (value_text(entry["setting"].get(name, "")) for name in names)
        cells = ("*" * (entry is best), *values, *_score(entry, measure), *(entry[key] for key in rounds))
        table.add_row(*map(plain, cells), style="bold" if entry is best else "")
    return table


def _heat_maps(heat: Summary, measure: Measure, height: Height, width: int) -> list[Table]:
    """The map, in as many strips as the terminal's width calls for."""
    corner, rows = f"{heat['down']} \\ {heat['across']}", [value_text(row) for row in heat["rows"]]
    columns = [f" {value_text(column)} " for column in heat["columns"]]
    scores = [_score(cell, measure)[0] for cells in heat["cells"] for cell in cells]
    size = max(8, *map(len, columns), *(2 + len(score) for score in scores))
    fitting = max(1, (width - max(len(corner), *map(len, rows)) - 1) // size)
    strips = []
    for start in range(0, len(columns), fitting):
        part = slice(start, start + fitting)
        table = grid(f"{corner} ", *columns[part])
        table.padding = (0, 0, 0, 0)
        for row, cells in zip(rows, heat["cells"], strict=True):
            table.add_row(plain(row), *(_cell(cell, measure, height, size) for cell in cells[part]))
        strips.append(table)
    return strips


def _cell(cell: Summary, measure: Measure, height: Height, size: int) -> Text:
    # Cubing spends the shades on the good settings, whose differences are the ones that matter.
    shade = "" if cell["mean"] is None else SHADES[round(height(cell["mean"]) ** 3 * (len(SHADES) - 1))]
    return plain(f"{_score(cell, measure)[0]} ".rjust(size), shade)


def _curve(name: str, curve: list[Summary], measure: Measure, height: Height) -> Table:
    table = grid(name, "mean", "std", "")
    table.columns[-1].justify = "left"
    for point in curve:
        bar = "" if point["mean"] is None else "#" * (1 + round(height(point["mean"]) * (BAR - 1)))
        table.add_row(plain(value_text(point["value"])), *map(plain, _score(point, measure)), plain(bar, "cyan"))
    return table
