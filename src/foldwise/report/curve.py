"""The result of `curve`, in the terminal."""

from collections.abc import Callable
from itertools import islice

from rich.console import Console

from foldwise.report.terminal import Summary, grid, plain, show_asides, show_findings, show_heading
from foldwise.report.text import duration
from foldwise.report.trends import by_family, curve_verdict

SIZES_ABREAST = 5


def show(console: Console, summary: Summary) -> None:
    show_heading(console, summary)
    _by_size(console, summary, "score", _score)
    console.print(plain("* tied with the best at that size; ± reaches the far end of the 95% interval", "dim"))
    for title, time in (("fit time", "fit_seconds"), ("time per row", "predict_seconds_per_row")):
        console.print()
        _by_size(console, summary, title, lambda point, time=time: duration(point[time]))  # type: ignore[misc]
        if any("scikit_learn" in point for point in summary["curve"]):
            console.print()
            _by_size(console, summary, "in scikit-learn", lambda point, time=time: _twin(point, time))  # type: ignore[misc]
    failed = [
        point | {"model": f"{point['model']} at {point['rows']:,}"} for point in summary["curve"] if point["failure"]
    ]
    show_asides(console, {"leaderboard": failed, "skipped": summary["skipped"]})
    show_findings(console, summary["findings"])
    console.print()
    console.print(plain(" ".join(curve_verdict(summary)), "bold"))


def _score(point: Summary) -> str:
    reach = max(point["high"] - point["score"], point["score"] - point["low"])
    return f"{'*' * point['tied_with_best']}{point['score']:.3f}±{f'{reach:.3f}'.lstrip('0')}"


def _twin(point: Summary, time: str) -> str:
    return duration(point["scikit_learn"][time]) if "scikit_learn" in point else ""


def _by_size(console: Console, summary: Summary, title: str, cell: Callable[[Summary], str]) -> None:
    remaining = iter(dict.fromkeys(point["rows"] for point in summary["curve"]))
    while sizes := list(islice(remaining, SIZES_ABREAST)):
        table = grid(title, *(f"{size:,} rows" for size in sizes))
        for name, points in by_family(summary).items():
            cells = {point["rows"]: cell(point) for point in points}
            table.add_row(plain(name), *(plain(cells.get(size, "")) for size in sizes))
        console.print(table)
