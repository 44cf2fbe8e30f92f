"""The page of `compare`."""

from collections.abc import Iterator

from foldwise.report.blocks import Axis, Block, Intervals, Page, Plot, Section, Table
from foldwise.report.material import Material
from foldwise.report.measure import Measure, measure_of, measures_of
from foldwise.report.pages import breakdown, common, explained, methods, winner
from foldwise.report.pages.grids import Grid, grid_charts
from foldwise.report.records import best_record, is_dropped, is_regression, scored_records
from foldwise.report.text import Summary, duration, settings_text
from foldwise.report.verdict import verdict


def page(material: Material) -> Page:
    summary = material.summary
    return Page(
        f"Which {'model' if is_regression(summary) else 'classifier'} predicts {common.goal(summary)}?",
        common.about(summary),
        verdict(summary),
        common.warnings(summary),
        [_leaderboard(summary), *common.left_out(summary["leaderboard"], summary["skipped"])],
        [
            *winner.sections(material),
            *_rivals(summary),
            _settings(material),
            common.closing(summary, _methods(summary), material.command),
        ],
        tiles=breakdown.tiles(summary),
    )


def _leaderboard(summary: Summary) -> Intervals:
    measure, scored, baseline = measure_of(summary), scored_records(summary), summary["baseline"]["score"]
    spans = [
        common.score_span(
            measure,
            entry["model"],
            entry,
            duration(entry["fit_seconds"]),
            duration(entry["predict_seconds_per_row"]),
            strong=entry["tied_with_best"],
            tag=_tag(summary, entry),
        )
        for entry in scored
    ]
    caption = (
        "Each family's own score on held-out rows, with 95% intervals. The data cannot tell the solid points from "
        f"the best. The dashed line is the baseline, {measure.text(baseline)}, which ignores every column."
    )
    if any(map(is_dropped, scored)):
        caption += " A family that was dropped early had fewer rows, and is neither tied nor beaten."
    if summary["validation"]["splits"] > 1 and len(scored) > 1 and "lead" not in summary["winner"]:
        caption += " The top score is partly luck; the figure to quote allows for that."
    return Intervals(
        "Leaderboard",
        caption,
        name="leaderboard",
        spans=spans,
        axis=measure.title,
        headers=("score", "95% interval", "fit", "per row"),
        reference=measure.shown(baseline),
        wide=True,
    )


def _tag(summary: Summary, entry: Summary) -> str:
    if entry["model"] == summary["winner"]["model"] and summary["baseline"]["beaten"]:
        return "winner"
    return "dropped early" if is_dropped(entry) else "tied" if entry["tied_with_best"] else ""


def _rivals(summary: Summary) -> Iterator[Section]:
    """The baseline would squeeze the rest into a corner, and the times of a dropped family are for fewer rows."""
    baseline, best, measures = summary["baseline"].get("model", "baseline"), best_record(summary), measures_of(summary)
    measure, scored, blocks = measures[0], scored_records(summary), list[Block]()
    rivals = [entry for entry in scored if entry is best or not (entry["model"] == baseline or is_dropped(entry))]
    if rivals[1:]:
        gaps = [
            common.difference_span(measure, entry["model"], entry["difference"], strong=entry["tied_with_best"])
            for entry in rivals[1:]
        ]
        caption = (
            "Measured row by row, which is sharper than comparing two intervals. A tie allows for the number of "
            "rivals, so a tied family's interval may just miss zero."
        )
        blocks += [_cost(measure, rivals, name, key, label) for name, (key, label) in common.TIMES.items()]
        blocks += common.differences(measure, f"Difference from {best['model']}", caption, gaps)
    if measures[1:] and scored[1:]:
        blocks.append(common.metric_table("Every metric", measures, {entry["model"]: entry for entry in scored}))
    if blocks:
        lead = "Times vary from run to run, so only a gap of several times is a reason to choose among tied families."
        yield Section("Other families", lead, blocks)


def _cost(measure: Measure, rivals: list[Summary], name: str, key: str, label: str) -> Plot:
    lines = [common.point(entry, entry[key], measure.shown(entry["score"])) for entry in rivals]
    x, y = Axis(label, "seconds"), Axis(measure.label)
    caption = f"{'Down' if measure.is_loss else 'Up'} and left is better."
    return Plot(f"Score against {label}", caption, name=name, lines=lines, x=x, y=y, naming="near")


def _settings(material: Material) -> Section:
    assert material.details is not None
    summary, grids, blocks = material.summary, material.details.grids, list[Block]()
    measure, scored = measure_of(summary), scored_records(summary)
    for name in (entry["model"] for entry in scored if entry["model"] in grids):
        each, losses = grids[name], list(explained.epochs(name, material.explanation, summary))
        grid = Grid(each.settings, each.scores, each.chosen, measure)
        blocks += [*grid_charts(grid, name, f"grid:{name}", epochs=bool(losses)), *losses]
    rows = [(entry["model"], settings_text(entry["settings"]) or "none") for entry in scored]
    lead = (
        f"Each family's mean {measure.title} over its grid, with the chosen setting marked. These are tuning scores: "
        "they made the choice, so the best of them flatters. Quote the figure at the top of the page."
    )
    return Section("Settings", lead, [*blocks, Table("Chosen settings", rows=rows, wide=True)], small=True)


def _methods(summary: Summary) -> Iterator[str]:
    chosen, mixed = summary["winner"]["model"], "lead" in summary["winner"]
    singles = [entry for entry in scored_records(summary) if not mixed or entry["model"] != chosen]
    yield methods.opening(summary, f"compared {methods.families(entry['model'] for entry in singles)}")
    yield from methods.scoring(summary)
    yield methods.nesting(summary)
    yield from methods.racing(summary, singles)
    yield from methods.caps(singles)
    yield from methods.decision(summary)
    yield from methods.intervals(summary)
    yield methods.TIES
    if mixed:
        yield methods.ensemble(summary)
    elif summary["validation"]["splits"] > 1:
        yield (
            "The selected model's score was estimated by choosing the family as well as its settings within each "
            "split, so that the choice does not inflate it."
        )
    else:
        yield "The selected model was chosen by its tuning score, without the held-out rows."
    yield from methods.checks(summary)
