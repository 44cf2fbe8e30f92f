"""The page of `curve`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.report.blocks import GREY, Axis, Bands, Block, Heat, Intervals, Line, Page, Plot, Section, Table, styled
from foldwise.report.material import Material
from foldwise.report.measure import measure_of, measures_of
from foldwise.report.pages import common, methods
from foldwise.report.pages.grids import in_order, shades
from foldwise.report.text import Summary, duration, settings_text, value_text
from foldwise.report.trends import by_family, curve_verdict, failed_points
from foldwise.wording import counted

MOST_BANDS, MOST_TICKS = 4, 5


def page(material: Material) -> Page:
    summary = material.summary
    omitted = common.left_out(failed_points(summary), summary["skipped"])
    lead = "Each cell is the best cross-validated score with that value, on that many training rows."
    return Page(
        f"How many rows does it take to predict {common.goal(summary)}?",
        common.about(summary),
        curve_verdict(summary),
        common.warnings(summary),
        [_scores(summary), _largest(summary), *_metrics(summary), *omitted],
        [
            Section("Costs", "Both axes are logarithmic, so a steeper line grows faster.", [*_times(summary)]),
            Section("Settings", lead, [*_effects(summary), _points(summary)], small=True),
            common.closing(summary, _methods(summary), material.command, _subsets(summary)),
        ],
        pictures=["score", *common.TIMES],
    )


def _sizes(summary: Summary) -> list[int]:
    return sorted({point["rows"] for point in summary["curve"]})


def _rows_axis(summary: Summary) -> Axis:
    """A tick at each size, unless some lie too close together to label."""
    sizes = _sizes(summary)
    gaps = np.diff(np.log(sizes))
    roomy = len(sizes) <= MOST_TICKS and all(gaps > gaps.sum() / 6)
    return Axis("training rows", "log", {size: f"{size:,}" for size in sizes} if roomy else None)


def _line(name: str, position: int, points: list[Summary], values: list[float], band: Any = None) -> Line:
    look: dict[str, Any] = styled(position) | ({"colour": GREY} if name == "baseline" else {})
    return Line(name, [point["rows"] for point in points], values, band, dots="filled", **look)


def _rivals(summary: Summary) -> dict[str, list[Summary]]:
    """Without the baseline, which would squeeze the rest into a corner."""
    families = by_family(summary)
    return {name: points for name, points in families.items() if name != "baseline"} or families


def _scores(summary: Summary) -> Plot:
    families, drawn = by_family(summary), _rivals(summary)
    measure, bands, lines = measure_of(summary), len(drawn) <= MOST_BANDS, []
    for name, points in drawn.items():
        scores, band = [measure.shown(point["score"]) for point in points], zip(*map(measure.ends, points), strict=True)
        lines.append(_line(name, list(families).index(name), points, scores, tuple(band) if bands else None))
    caption = f"On the same {summary['test_rows']:,} held-out rows."
    if bands:
        caption += " Bands are 95% intervals."
    x, y = _rows_axis(summary), Axis(measure.title)
    return Plot("Score against training size", caption, name="score", lines=lines, x=x, y=y, naming="beside")


def _ends(summary: Summary) -> list[Summary]:
    """The points at the largest size."""
    ends = [points[-1] for points in _rivals(summary).values()]
    return [each for each in ends if each["rows"] == ends[0]["rows"]]


def _metrics(summary: Summary) -> Iterator[Table]:
    ends, measures = _ends(summary), measures_of(summary)
    if measures[1:]:
        title = f"Every metric at {ends[0]['rows']:,} rows"
        yield common.metric_table(title, measures, {each["model"]: each for each in ends})


def _largest(summary: Summary) -> Intervals:
    ends, measure = _ends(summary), measure_of(summary)
    spans = [common.score_span(measure, each["model"], each, strong=each["tied_with_best"]) for each in ends]
    caption = "With 95% intervals. The data cannot tell the solid points from the best."
    title, axis = f"At {ends[0]['rows']:,} rows", measure.title
    return Intervals(title, caption, name="leaderboard", spans=spans, axis=axis, headers=["score"])


def _times(summary: Summary) -> Iterator[Plot]:
    families, x = by_family(summary), _rows_axis(summary)
    twins = {
        name: [point | point["scikit_learn"] for point in points if "scikit_learn" in point]
        for name, points in families.items()
    }
    for prefix, whose, table in (("", "", families), ("scikit-learn-", " in scikit-learn", twins)):
        for name, (key, label) in common.TIMES.items():
            lines = [
                _line(family, at, points, [point[key] for point in points])
                for at, (family, points) in enumerate(table.items())
                if points
            ]
            if lines:
                title, y = f"{label.capitalize()}{whose}", Axis(label, "seconds")
                yield Plot(title, name=prefix + name, lines=lines, x=x, y=y, naming="beside")


def _effects(summary: Summary) -> Iterator[Heat]:
    measure = measure_of(summary)
    for family, points in by_family(summary).items():
        for name in dict.fromkeys(name for point in points for name in point["effects"]):
            tried = [{value_text(e["value"]): e["score"] for e in point["effects"].get(name, ())} for point in points]
            values = in_order([each["value"] for point in points for each in point["effects"].get(name, ())])
            scores = np.array([[each.get(value, np.nan) for each in tried] for value in values])
            yield Heat(
                f"{family}: {name}",
                name=f"effect:{family}:{name}",
                rows=values,
                columns=[f"{point['rows']:,}" for point in points],
                shades=np.column_stack([shades(column / (measure.size or 1)) for column in scores.T]),
                texts=[["" if np.isnan(score) else measure.text(score) for score in line] for line in scores],
                column_title="training rows",
            )


def _points(summary: Summary) -> Table:
    rows = [
        (
            name,
            f"{point['rows']:,}",
            *common.score_span(measure_of(summary), name, point).cells,
            *(duration(point[key]) for key, _ in common.TIMES.values()),
            settings_text(point["settings"]),
        )
        for name, points in by_family(summary).items()
        for point in points
    ]
    headers = ("family", "rows", "score", "95% interval", "fit", "per row", "chosen settings")
    return Table("Every point", headers=headers, rows=rows, numbers=range(1, 6), wide=True)


def _subsets(summary: Summary) -> list[Block]:
    separate = summary["validation"]["scheme"].startswith("separate")
    test = summary["test_rows"]
    pool = summary["data"]["rows"] - (0 if separate else test)
    bars = {
        f"{size:,} rows": [("training", size), ("unused", max(0, pool - size)), ("held out", test)]
        for size in _sizes(summary)
    }
    caption = "Each training subset holds the smaller ones, and is tuned within itself."
    return [Bands("How the rows were split", caption, name="folds", bars=bars)]


def _methods(summary: Summary) -> Iterator[str]:
    sizes = ", ".join(f"{size:,}" for size in _sizes(summary))
    yield methods.opening(summary, f"measured the learning curves of {methods.families(by_family(summary))}")
    yield f"We drew {counted(summary['repeats'], 'nested training subset')} of each size ({sizes} rows)."
    yield from methods.scoring(summary)
    search = methods.search_text(summary)
    yield f"Settings were chosen by {search} within each subset, and the model was refitted on the whole subset."
    yield from methods.intervals(summary)
    yield methods.TIES
