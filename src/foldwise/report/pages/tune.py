"""The page of `tune`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.report.blocks import Block, Chart, Intervals, Page, Section, Table
from foldwise.report.material import Material
from foldwise.report.measure import Measure, measure_of
from foldwise.report.pages import breakdown, common, methods, winner
from foldwise.report.pages.explained import epochs
from foldwise.report.pages.grids import Grid, curves, heat_map
from foldwise.report.text import Summary, settings_text, value_text
from foldwise.report.tune import conclusion
from foldwise.wording import counted

MOST_SETTINGS = 15


def page(material: Material) -> Page:
    summary = material.summary
    name, tuning = summary["winner"]["model"], summary["tuning"]
    charts = list(_charts(summary))
    main = [*charts[:1], _scores(summary), *common.left_out(summary["leaderboard"], summary["skipped"])]
    losses = epochs(name, material.explanation, summary)
    blocks = [*charts[1:], *losses, _best_settings(tuning, measure_of(summary)), *_stability(tuning)]
    lead = "These scores made the choice, so the best of them flatters: quote the nested score."
    return Page(
        f"Which settings of {name} predict {common.goal(summary)}?",
        common.about(summary),
        conclusion(summary),
        common.warnings(summary),
        main,
        [
            *winner.sections(material),
            Section("Settings", lead, blocks),
            common.closing(summary, _methods(summary), material.command),
        ],
        pictures=[chart.name for chart in charts[:1]],
        tiles=breakdown.tiles(summary),
    )


def _grid(summary: Summary, entries: list[Summary], chosen: Summary) -> Grid:
    means = np.array([entry["mean"] for entry in entries], float)
    return Grid([entry["setting"] for entry in entries], means, entries.index(chosen), measure_of(summary))


def _charts(summary: Summary) -> Iterator[Chart]:
    """The heat map shows the grid as it was given, since zooming leaves a ragged one. The curves show it all."""
    entries = summary["tuning"]["settings"]
    best, given = entries[summary["tuning"]["best"]], [entry for entry in entries if not entry["round"]]
    top = max(given, key=lambda entry: (entry is best, entry["mean"] is not None, entry["mean"] or 0))
    coarse, whole = _grid(summary, given, top), _grid(summary, entries, best)
    if len(coarse.values) > 1:
        chart = heat_map(coarse, f"Mean {coarse.measure.title} over the grid", "heat-map", wide=True)
        yield chart if top is best else replace(chart, caption="The marked cell was the best before zooming.")
    for position, name in enumerate(whole.values):
        # A picture's name is a file's, which a parameter's name may not suit.
        called = f"curve:{name}" if position or len(coarse.values) > 1 else "curve"
        yield curves(whole, f"Score by {name}", called, name, apart=len(given) == len(entries))


def _scores(summary: Summary) -> Intervals:
    measure = measure_of(summary)
    spans = [
        common.score_span(measure, "nested score", summary["winner"]),
        common.score_span(measure, "baseline", summary["baseline"], strong=False),
    ]
    optimistic = summary["tuning"]["optimistic"]
    caption = f"With 95% intervals. The dashed line is the best setting's optimistic score, {measure.text(optimistic)}."
    axis, headers = measure.title, ("score", "95% interval")
    return Intervals(
        "What to expect",
        caption,
        name="score",
        spans=spans,
        axis=axis,
        headers=headers,
        reference=measure.shown(optimistic),
        wide=True,
    )


def _best_settings(tuning: Summary, measure: Measure) -> Table:
    names, entries = tuning["parameters"], tuning["settings"]
    scored = sorted((each for each in entries if each["mean"] is not None), key=lambda each: -each["mean"])
    rows = [
        (
            *(value_text(each["setting"].get(name, "")) for name in names),
            measure.text(each["mean"]),
            measure.amount(each["std"]),
        )
        for each in scored[:MOST_SETTINGS]
    ]
    caption = f"The top {len(rows)} of {len(entries):,}, with the standard deviation over splits."
    headers = (*names, "mean", "std")
    return Table("Best settings", caption, headers=headers, rows=rows, numbers=range(len(names), len(headers)))


def _stability(tuning: Summary) -> Iterator[Block]:
    chosen = ({name: each.get(name) for name in tuning["parameters"]} for each in tuning["chosen_in_splits"])
    if len(tuning["chosen_in_splits"]) > 1 and tuning["parameters"]:
        rows = [(text, str(count)) for text, count in Counter(map(settings_text, chosen)).most_common(MOST_SETTINGS)]
        caption = "Where the splits disagree, the data cannot tell those settings apart."
        yield Table("What each split chose", caption, headers=("setting", "splits"), rows=rows, numbers=[1])


def _methods(summary: Summary) -> Iterator[str]:
    entries, [entry] = summary["tuning"]["settings"], summary["leaderboard"]
    given = sum(not each["round"] for each in entries)
    yield methods.opening(summary, f"tuned {entry['model']} over a grid of {counted(given, 'setting')}")
    yield from methods.scoring(summary)
    yield methods.nesting(summary)
    if given < len(entries):
        yield "Each search then refined the grid around its own best setting."
    yield from methods.caps([entry])
    yield from methods.decision(summary)
    yield from methods.intervals(summary)
    yield from methods.checks(summary)
