"""The page of `curve`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.report.blocks import GREY, Axis, Bands, Block, Heat, Intervals, Line, Page, Plot, Section, Table, styled
from foldwise.report.material import Material
from foldwise.report.pages import common, methods
from foldwise.report.pages.grids import in_order, shades
from foldwise.report.terminal import Summary
from foldwise.report.text import duration, metric_name, settings_text, value_text
from foldwise.report.trends import by_family, curve_verdict
from foldwise.wording import counted

MOST_BANDS, MOST_TICKS = 4, 5
TIMES = {
    "fit-time": ("fit_seconds", "time to fit"),
    "predict-time": ("predict_seconds_per_row", "time to predict a row"),
}


def page(material: Material) -> Page:
    summary = material.summary
    failed = [each | {"model": f"{each['model']} at {each['rows']:,}"} for each in summary["curve"] if each["failure"]]
    lead = "Each cell is the best cross-validated score with that value, on that many training rows."
    return Page(
        f"How many rows does it take to predict {common.goal(summary)}?",
        common.about(summary),
        curve_verdict(summary),
        common.warnings(summary),
        [_scores(summary), _largest(summary), *common.left_out(failed, summary["skipped"])],
        [
            Section("Costs", "Both axes are logarithmic, so a steeper line grows faster.", [*_times(summary)]),
            Section("Settings", lead, [*_effects(summary), _points(summary)], small=True),
            common.closing(summary, _methods(summary), material.command, _subsets(summary)),
        ],
        pictures=["score", *TIMES],
    )


def _sizes(summary: Summary) -> list[int]:
    return sorted({point["rows"] for point in summary["curve"]})


def _rows_axis(summary: Summary) -> Axis:
    """A tick at each size, unless some lie too close together to label."""
    sizes = _sizes(summary)
    gaps = np.diff(np.log(sizes))
    roomy = len(sizes) <= MOST_TICKS and all(gaps > gaps.sum() / 6)
    return Axis("training rows", "log", {size: f"{size:,}" for size in sizes} if roomy else None)


def _line(name: str, position: int, points: list[Summary], key: str, *, band: bool = False) -> Line:
    rows, values, low, high = ([point.get(each) for point in points] for each in ("rows", key, "low", "high"))
    look: dict[str, Any] = styled(position) | ({"colour": GREY} if name == "baseline" else {})
    return Line(name, np.array(rows), np.array(values), (low, high) if band else None, dots="filled", **look)


def _rivals(summary: Summary) -> dict[str, list[Summary]]:
    """Without the baseline, which would squeeze the rest into a corner."""
    families = by_family(summary)
    return {name: points for name, points in families.items() if name != "baseline"} or families


def _scores(summary: Summary) -> Plot:
    families, drawn = by_family(summary), _rivals(summary)
    bands = len(drawn) <= MOST_BANDS
    lines = [_line(name, list(families).index(name), points, "score", band=bands) for name, points in drawn.items()]
    caption = f"On the same {summary['test_rows']:,} held-out rows." + " Bands are 95% intervals." * bands
    x, y = _rows_axis(summary), Axis(metric_name(summary))
    return Plot("Score against training size", caption, name="score", lines=lines, x=x, y=y, naming="beside")


def _largest(summary: Summary) -> Intervals:
    ends = [points[-1] for points in _rivals(summary).values()]
    spans = [common.score_span(e["model"], e, strong=e["tied_with_best"]) for e in ends if e["rows"] == ends[0]["rows"]]
    caption = "With 95% intervals. The data cannot tell the solid points from the best."
    title, axis = f"At {ends[0]['rows']:,} rows", metric_name(summary)
    return Intervals(title, caption, name="leaderboard", spans=spans, axis=axis, headers=["score"])


def _times(summary: Summary) -> Iterator[Plot]:
    families, x = by_family(summary), _rows_axis(summary)
    twins = {
        name: [point | point["scikit_learn"] for point in points if "scikit_learn" in point]
        for name, points in families.items()
    }
    for prefix, whose, table in (("", "", families), ("scikit-learn-", " in scikit-learn", twins)):
        for name, (key, label) in TIMES.items():
            if lines := [_line(family, at, points, key) for at, (family, points) in enumerate(table.items()) if points]:
                title, y = f"{label.capitalize()}{whose}", Axis(label, "seconds")
                yield Plot(title, name=prefix + name, lines=lines, x=x, y=y, naming="beside")


def _effects(summary: Summary) -> Iterator[Heat]:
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
                shades=np.column_stack([shades(column) for column in scores.T]),
                texts=[["" if np.isnan(score) else f"{score:.3f}" for score in line] for line in scores],
                column_title="training rows",
            )


def _points(summary: Summary) -> Table:
    rows = [
        (
            name,
            f"{point['rows']:,}",
            *common.score_span(name, point).cells,
            *(duration(point[key]) for key, _ in TIMES.values()),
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
    yield "Settings were chosen by grid search within each subset, and the model was refitted on the whole subset."
    yield methods.intervals(summary)
    yield methods.TIES
