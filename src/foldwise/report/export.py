"""A study's main table as CSV, Markdown or LaTeX, in which the user's text stays text."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd
from rich.cells import cell_len

from foldwise.report.measure import Measure, measures_of
from foldwise.report.records import is_dropped
from foldwise.report.spreadsheet import as_csv
from foldwise.report.text import duration, inert, settings_text

Record = Mapping[str, Any]
Column = tuple[str, str, Callable[[Record], str]]  # a record's field, with its heading and its text for people

TABLES = ("leaderboard", "curve", "heads", "ranking")
WORDS = {"model", "name", "tied_with_best", "settings", "note", "cause", "failure"}
_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, a bracket or a star would be read as an option of it
    "*": "{*}",
    "µ": r"\textmu{}",
    "²": r"\textsuperscript{2}",
}


def to_csv(summary: Record) -> str:
    """Every field, with numbers in full and times in seconds."""
    records = _records(summary)
    shown = [
        {key: settings_text(value) if key == "settings" else value for key, value in each.items() if key != "effects"}
        for each in records
    ]
    return as_csv(pd.json_normalize(shown, sep="_").dropna(axis=1, how="all"))


def to_markdown(summary: Record) -> str:
    columns = [(left, [_markdown(cell) for cell in cells]) for left, cells in _columns(summary)]
    padded = []
    for left, cells in columns:
        width = max(3, *map(cell_len, cells))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        head, *body = (cell + gap if left else gap + cell for cell, gap in zip(cells, gaps, strict=True))
        padded.append([head, "-" * width if left else "-" * (width - 1) + ":", *body])
    return "".join(f"| {' | '.join(row)} |\n" for row in zip(*padded, strict=True))


def to_latex(summary: Record) -> str:
    """A `tabular` with the rules of the booktabs package."""
    lefts, columns = zip(*_columns(summary), strict=True)
    head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in zip(*columns, strict=True))
    begin = r"\begin{tabular}{" + "".join("l" if left else "r" for left in lefts) + "}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def _records(summary: Record) -> list[dict[str, Any]]:
    if "tuning" in summary:
        return [{"settings": each["setting"], **each, "setting": None} for each in summary["tuning"]["settings"]]
    return next(summary[key] for key in TABLES if key in summary)


def _columns(summary: Record) -> list[tuple[bool, list[str]]]:
    """For each field that some record has: whether it is set to the left, and its heading and cells."""
    records = _records(summary)
    if "curve" not in summary and len({record.get("rows") for record in records} - {None}) < 2:
        records = [record | {"rows": None} for record in records]
    return [
        (key in WORDS, [heading, *("" if record.get(key) is None else inert(text(record)) for record in records)])
        for key, heading, text in _fields(summary)
        if any(record.get(key) is not None for record in records)
    ]


def _fields(summary: Record) -> Iterator[Column]:
    measure, *further = measures_of(summary)
    is_named = measure.is_loss or bool(further)
    yield "model", "model", lambda record: record["model"]
    yield "name", "head", lambda record: record["name"]
    yield "rows", "rows", lambda record: f"{record['rows']:,}"
    yield "score", measure.title if is_named else "score", lambda record: measure.text(record["score"])
    yield "low", "95% interval", measure.span
    for each in further:
        yield "metrics", each.title, partial(_further, each)
    yield "mean", f"mean {measure.title}" if is_named else "mean", lambda record: measure.text(record["mean"])
    yield "std", "std", lambda record: measure.amount(record["std"])
    yield "mean_rank", "mean rank", lambda record: f"{record['mean_rank']:.2f}"
    yield "wins", "wins", lambda record: str(record["wins"])
    yield "tied_with_best", "tied with best", partial(_tied, "leaderboard" in summary)
    yield "fit_seconds", "fit", lambda record: duration(record["fit_seconds"])
    yield "predict_seconds_per_row", "per row", lambda record: duration(record["predict_seconds_per_row"])
    yield "settings", "settings", lambda record: settings_text(record["settings"])
    yield "note", "note", lambda record: record["note"]
    yield "cause", "cause", lambda record: record["cause"]
    yield "failure", "failure", lambda record: " ".join(record["failure"].split())


def _further(measure: Measure, record: Record) -> str:
    return measure.with_span(record["metrics"][measure.name]) if record["metrics"] else ""


def _tied(is_raced: bool, record: Record) -> str:
    if is_raced and is_dropped(record):
        return "dropped early"
    return "yes" if record["tied_with_best"] else "no"


def _markdown(text: str) -> str:
    """An underscore inside a word is no emphasis, and is left to be read."""
    return re.sub(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(mark, mark) for mark in text))
