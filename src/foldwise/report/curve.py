"""The result of `curve`, in the terminal."""

from collections.abc import Callable
from functools import partial

from rich.cells import cell_len
from rich.console import Console

from foldwise.report.measure import Measure, measure_of
from foldwise.report.passages import show_asides, show_heading
from foldwise.report.terminal import grid, plain, show_findings
from foldwise.report.text import Summary, duration, inert
from foldwise.report.trends import by_family, curve_verdict, failed_points

SIZES_ABREAST, NAME_CELLS = 5, 16


def show(console: Console, summary: Summary) -> None:
    show_heading(console, summary)
    _by_size(console, summary, "score", partial(_score, measure_of(summary)))
    console.print(plain("* tied with the best at that size; ± reaches the far end of the 95% interval", "dim"))
    for title, time in (("fit time", "fit_seconds"), ("time per row", "predict_seconds_per_row")):
        console.print()
        _by_size(console, summary, title, partial(_own_time, time))
        if any("scikit_learn" in point for point in summary["curve"]):
            console.print()
            _by_size(console, summary, "in scikit-learn", partial(_sklearns_time, time))
    show_asides(console, failed_points(summary), summary["skipped"])
    show_findings(console, summary["findings"])
    console.print()
    console.print(plain(" ".join(curve_verdict(summary)), "bold"))


def _score(measure: Measure, point: Summary) -> str:
    reach = max(point["high"] - point["score"], point["score"] - point["low"])
    margin = measure.amount(reach).removeprefix("0") if 0 < reach < 1 else measure.amount(reach)
    return f"{'*' * point['tied_with_best']}{measure.text(point['score'])}±{margin}"


def _own_time(time: str, point: Summary) -> str:
    return duration(point[time])


def _sklearns_time(time: str, point: Summary) -> str:
    return duration(point["scikit_learn"][time]) if "scikit_learn" in point else ""


def _by_size(console: Console, summary: Summary, title: str, cell: Callable[[Summary], str]) -> None:
    families, every = by_family(summary), list(dict.fromkeys(point["rows"] for point in summary["curve"]))
    texts = [f"{max(every):,} rows", *(cell(point) for points in families.values() for point in points)]
    names = min(NAME_CELLS, max(cell_len(inert(name)) for name in [title, *families]))
    abreast = max(1, min(SIZES_ABREAST, (console.width - names) // (2 + max(map(cell_len, texts)))))
    for start in range(0, len(every), abreast):
        sizes = every[start : start + abreast]
        table = grid(title, *(f"{size:,} rows" for size in sizes))
        for name, points in families.items():
            cells = {point["rows"]: cell(point) for point in points}
            table.add_row(plain(name), *(plain(cells.get(size, "")) for size in sizes))
        console.print(table)
