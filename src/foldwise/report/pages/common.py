"""The parts that several studies' pages share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from foldwise.report.blocks import BLUE, GREY, Bands, Block, Intervals, Line, Section, Span, Table, Text
from foldwise.report.measure import Measure, scoring_text
from foldwise.report.records import asides, data_text, is_regression, target_range
from foldwise.report.text import Summary, number
from foldwise.version import __version__
from foldwise.wording import counted

MOST_NAMES = 40
# Findings that may make a score misleading go first. The others say what was done, and go with the data.
ROUTINE = {"identifier", "row-number", "free-text", "empty", "merged-labels", "short-lines", "blank-target"}
MOST_WARNINGS = 4
TIMES = {  # by the chart's name: a record's field, and its label
    "fit-time": ("fit_seconds", "time to fit"),
    "predict-time": ("predict_seconds_per_row", "time per row of a batch"),
}
ROLES = {"t": "training", "H": "held out", ".": "unused"}


def about(summary: Summary) -> str:
    return f"{data_text(summary['data'])} {scoring_text(summary)}"


def goal(summary: Summary) -> str:
    """What is predicted, for a title. Labels that came without a name are called "target"."""
    name = summary["data"]["target"]
    if name != "target":
        return f'"{name}"'
    return "the target" if is_regression(summary) else "the label"


def warnings(summary: Summary) -> list[Summary]:
    """The findings for the first screen."""
    grave = [finding for finding in summary["findings"] if finding["kind"] not in ROUTINE]
    if len(grave) <= MOST_WARNINGS:
        return grave
    more = {"message": f"{len(grave) - MOST_WARNINGS + 1} more findings are under Data and methods.", "remedy": ""}
    return [*grave[: MOST_WARNINGS - 1], more]


def score_span(measure: Measure, label: str, entry: Summary, *cells: str, strong: bool = True, tag: str = "") -> Span:
    shown = (measure.text(entry["score"]), measure.span(entry), *cells)
    return Span(label, measure.shown(entry["score"]), *measure.ends(entry), strong, shown, tag)


def metric_table(title: str, measures: Sequence[Measure], records: Mapping[str, Summary]) -> Table:
    rows = [
        (name, *(each.with_span(record["metrics"][each.name]) for each in measures)) for name, record in records.items()
    ]
    headers, numbers = ("", *(each.title for each in measures)), range(1, 1 + len(measures))
    return Table(title, "With 95% intervals.", headers=headers, rows=rows, numbers=numbers, wide=True)


def point(entry: Summary, x: float, y: float) -> Line:
    """A family as one point, which is solid if it is tied with the best."""
    tied = entry["tied_with_best"]
    return Line(entry["model"], [x], [y], colour=BLUE if tied else GREY, dots="filled" if tied else "hollow")


def difference_span(measure: Measure, label: str, gap: Summary, *, strong: bool) -> Span:
    cells = measure.text(gap["value"], "+"), measure.span(gap, "+")
    return Span(label, measure.shown(gap["value"]), *measure.ends(gap), strong, cells)


def differences(measure: Measure, title: str, caption: str, spans: Sequence[Span]) -> Iterator[Intervals]:
    if spans:
        axis, headers = f"difference in {measure.title}", ("difference", "95% interval")
        yield Intervals(
            title, caption, name="differences", spans=spans, axis=axis, headers=headers, reference=0, wide=True
        )


def left_out(entries: Iterable[Summary], skipped: Mapping[str, str]) -> Iterator[Table]:
    if rows := [(some(names, "; "), aside) for aside, names in asides(entries, skipped).items()]:
        yield Table("Caps and omissions", rows=rows, wide=True)


def some(names: Sequence[str], separator: str = ", ") -> str:
    if len(names) <= MOST_NAMES:
        return separator.join(names)
    return f"{separator.join(names[: MOST_NAMES // 4])} and {len(names) - MOST_NAMES // 4:,} more"


def closing(summary: Summary, methods: Iterable[str], command: str | None, splits: Sequence[Block] = ()) -> Section:
    """How the data was read and split, the methods, and how to repeat the run."""
    blocks = [
        *_data(summary),
        *(splits or _splits(summary)),
        *other_findings(summary),
        *record(summary, methods, command),
    ]
    return Section("Data and methods", "", blocks)


def record(summary: Summary, methods: Iterable[str], command: str | None) -> Iterator[Block]:
    yield Text("Methods", " ".join(methods), wide=True)
    if command:
        yield Text("To repeat the run", code=command, wide=True)
    versions = summary.get("versions", {"foldwise": __version__})
    yield Text("Versions", ", ".join(f"{name} {each}" for name, each in versions.items()), wide=True)


def _data(summary: Summary) -> Iterator[Table]:
    data = summary["data"]
    rows = [(name, f"{value:,}" if isinstance(value, int) else value) for name, value in data["reading"].items()]
    rows += [("rows used", f"{data['rows']:,}"), ("target", data["target"])]
    if is_regression(summary):
        rows.append(("its values", ", ".join(f"{name} {value}" for name, value in target_range(data).items())))
    else:
        sizes = [f"{label}\N{NO-BREAK SPACE}({count:,})" for label, count in data["classes"].items()]
        rows.append(("classes", some(sizes)))
    if weights := data.get("weights"):
        source = f', from "{weights["column"]}"' if weights["column"] else ""
        rows.append(("weights", f"{number(weights['total'])} in all{source}"))
    for kind, count in Counter(data["features"].values()).items():
        names = [name for name, each in data["features"].items() if each == kind]
        rows.append((counted(count, f"{kind} column"), some(names)))
    if data["left_out"]:
        rows.append(("left out", some([f"{name} ({reason})" for name, reason in data["left_out"].items()])))
    for role, unit in (("groups", "group"), ("time", "distinct time")):
        if role in data:
            source = f', from "{data[role]["column"]}"' if data[role]["column"] else ""
            rows.append((role, counted(data[role]["count"], unit) + source))
    yield Table("How the data was read", rows=rows)


def _splits(summary: Summary) -> Iterator[Bands]:
    if layout := summary["validation"]["layout"]:
        bars = {name: [(ROLES[role], len(list(run))) for role, run in groupby(bar)] for name, bar in layout.items()}
        caption = f"Each bar is the {summary['data']['rows']:,} rows, sorted so that those used alike lie together."
        if any("inner" in name for name in bars):
            caption += " Inner splits choose the settings, and never see the rows that their split holds out."
        yield Bands("How the rows were split", caption, name="folds", bars=bars)


def other_findings(summary: Summary) -> Iterator[Table]:
    shown = warnings(summary)
    if rest := [(each["message"], each["remedy"]) for each in summary["findings"] if each not in shown]:
        yield Table("Other findings", headers=("finding", "what you can do"), rows=rest, wide=True)
