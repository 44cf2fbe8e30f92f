"""The winner's score, looked at in further ways: by metric, by subgroup, against rivals and against chance."""

from collections.abc import Iterator

import numpy as np

from foldwise.report import expectation
from foldwise.report.blocks import GREY, RED, Axis, Block, Intervals, Line, Plot, Section, Tile
from foldwise.report.measure import measure_of, measures_of, named
from foldwise.report.pages import common
from foldwise.report.records import largest_subgroups
from foldwise.report.text import Summary

BARS = 40


def tiles(summary: Summary) -> list[Tile]:
    """For the first screen. The first is the one to quote."""
    winner, (first, *further) = summary["winner"], measures_of(summary)
    scores = [(first, winner), *((each, winner["metrics"][each.name]) for each in further)]
    return [Tile(measure.title, measure.text(each["score"]), measure.span(each)) for measure, each in scores]


def subgroups(summary: Summary) -> Iterator[Section]:
    blocks = [block for column, each in summary.get("subgroups", {}).items() for block in _by(summary, column, each)]
    if blocks:
        lead = "The winner's score within each, with 95% intervals. Of many subgroups, some will stand out by chance."
        yield Section("Subgroups", lead, blocks)


def _by(summary: Summary, column: str, every: list[Summary]) -> Iterator[Block]:
    measures, shown = measures_of(summary), largest_subgroups(every)
    measure, scored = measures[0], [each for each in shown if each["score"] is not None]
    caption = "The dashed line is the score over all rows."
    if len(shown) < len(every):
        caption += f" These are the largest {len(shown)} of {len(every):,}."
    if undefined := [each["name"] for each in shown if each["score"] is None]:
        caption += f" The score is undefined for {common.some(undefined)}."
    if scored:
        yield Intervals(
            f"By {column}",
            caption,
            name=f"subgroups:{column}",
            spans=[common.score_span(measure, each["name"], each, f"{each['rows']:,}") for each in scored],
            axis=measure.title,
            headers=("score", "95% interval", "rows"),
            reference=measure.shown(summary["winner"]["score"]),
            wide=True,
        )
    if measures[1:] or not scored:
        yield common.metric_table(f"Every metric by {column}", measures, {each["name"]: each for each in shown})


def checks(summary: Summary) -> Iterator[Section]:
    blocks = [*(_rival(summary, each) for each in summary.get("against", ())), *_permutations(summary)]
    if blocks:
        yield Section("Against rivals and chance" if "against" in summary else "Against chance", "", blocks)


def _rival(summary: Summary, rival: Summary) -> Intervals:
    measure = named(rival["metric"], rival["label"], rival["winner"]["score"])
    return Intervals(
        f"Against {rival['column']}",
        f"{expectation.against(summary, rival)} The test is paired, so it is sharper than these two intervals.",
        name=f"against:{rival['column']}",
        spans=[
            common.score_span(measure, summary["winner"]["model"], rival["winner"]),
            common.score_span(measure, rival["column"], rival, strong=False),
        ],
        axis=measure.title,
        headers=("score", "95% interval"),
        wide=True,
    )


def _permutations(summary: Summary) -> Iterator[Plot]:
    if not summary.get("permutations", {}).get("scores"):
        return
    measure = measure_of(summary)
    scores, own = measure.shown(np.array(summary["permutations"]["scores"])), measure.shown(summary["winner"]["score"])
    counts, edges = np.histogram(scores, BARS, (min(own, scores.min()), max(own, scores.max())))
    x, y = np.repeat(edges, 2), np.pad(np.repeat(counts, 2), 1)
    lines = [
        Line("shuffled target", x, y, (0 * y, y), colour=GREY, width=1),
        Line("real target", (own, own), (0, int(counts.max())), colour=RED, dashes=(4, 1.5)),
    ]
    caption = f"Each run tuned and chose its winner afresh. {' '.join(expectation.permutations(summary))}"
    yield Plot(
        "Permutation test", caption, name="permutations", lines=lines, x=Axis(measure.title), y=Axis("runs", "count")
    )
