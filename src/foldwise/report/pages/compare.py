"""The page of `compare`."""

from collections.abc import Iterator

from foldwise.failure import Failure
from foldwise.report.blocks import Axis, Block, Intervals, Page, Plot, Section, Table
from foldwise.report.material import Material
from foldwise.report.pages import common, explained, methods, winner
from foldwise.report.pages.grids import Grid, grid_charts
from foldwise.report.terminal import Summary
from foldwise.report.text import duration, metric_name, settings_text
from foldwise.report.verdict import verdict


def page(material: Material) -> Page:
    summary = material.summary
    scored = [entry for entry in summary["leaderboard"] if entry["score"] is not None]
    return Page(
        f"Which classifier predicts {common.goal(summary)}?",
        common.about(summary),
        verdict(summary),
        common.warnings(summary),
        [_leaderboard(summary, scored), *common.left_out(summary["leaderboard"], summary["skipped"])],
        [
            *_rivals(summary, scored),
            _settings(material, summary, scored),
            *winner_sections(material, summary),
            common.closing(summary, _methods(summary, scored), material.command),
        ],
    )


def _leaderboard(summary: Summary, scored: list[Summary]) -> Intervals:
    chosen, baseline = summary["winner"]["model"] if summary["baseline"]["beaten"] else None, summary["baseline"]
    spans = [
        common.score_span(
            entry["model"],
            entry,
            duration(entry["fit_seconds"]),
            duration(entry["predict_seconds_per_row"]),
            strong=entry["tied_with_best"],
            tag="winner" if entry["model"] == chosen else "tied" if entry["tied_with_best"] else "",
        )
        for entry in scored
    ]
    caption = (
        "Scores on held-out rows, with 95% intervals. The data cannot tell the solid points from the best. "
        f"The dashed line is the baseline, {baseline['score']:.3f}, which ignores every column."
    )
    if summary["validation"]["splits"] > 1 and len(scored) > 1 and "lead" not in summary["winner"]:
        caption += " The top score is partly luck; the estimate above allows for that."
    return Intervals(
        "Leaderboard",
        caption,
        name="leaderboard",
        spans=spans,
        axis=metric_name(summary),
        headers=("score", "95% interval", "fit", "per row"),
        reference=baseline["score"],
        wide=True,
    )


def _rivals(summary: Summary, scored: list[Summary]) -> Iterator[Section]:
    """The baseline is left out, since it would squeeze the rest into a corner."""
    baseline = summary["baseline"].get("model", "baseline")
    rivals = [entry for entry in scored if entry["model"] != baseline or entry is scored[0]]
    if len(rivals) < 2:
        return
    in_full = [entry for entry in rivals[1:] if entry["difference"]]
    gaps = [common.difference_span(e["model"], e["difference"], strong=e["tied_with_best"]) for e in in_full]
    caption = (
        "Measured row by row, which is sharper than comparing two intervals. A tie allows for the number of rivals, "
        "so a tied family's interval may just miss zero."
    )
    blocks = [
        _cost(summary, rivals, "fit-time", "fit_seconds", "time to fit"),
        _cost(summary, rivals, "predict-time", "predict_seconds_per_row", "time to predict a row"),
        *common.differences(summary, f"Difference from {scored[0]['model']}", caption, gaps),
    ]
    yield Section("Costs and differences", "Among tied families, the cheaper one is often the better choice.", blocks)


def _cost(summary: Summary, rivals: list[Summary], name: str, key: str, label: str) -> Plot:
    lines = [common.point(entry, entry[key], entry["score"]) for entry in rivals]
    x, y = Axis(label, "seconds"), Axis(metric_name(summary))
    return Plot(f"Score against {label}", "Up and left is better.", name=name, lines=lines, x=x, y=y, naming="near")


def _settings(material: Material, summary: Summary, scored: list[Summary]) -> Section:
    blocks: list[Block] = []
    assert material.details is not None
    grids = material.details.grids
    for name in (entry["model"] for entry in scored if entry["model"] in grids):
        each, losses = grids[name], list(explained.epochs(name, material.explanation))
        grid = Grid(each.settings, each.scores, each.chosen, metric_name(summary))
        blocks += [*grid_charts(grid, name, f"grid:{name}", epochs=bool(losses)), *losses]
    rows = [(entry["model"], settings_text(entry["settings"]) or "none") for entry in scored]
    lead = (
        f"Each family's mean {metric_name(summary)} over its grid, with the chosen setting marked. These scores made "
        "the choice, so the best of them flatters: quote the figure at the top of the page."
    )
    return Section("Settings", lead, [*blocks, Table("Chosen settings", rows=rows, wide=True)], small=True)


def winner_sections(material: Material, summary: Summary) -> Iterator[Section]:
    details, name = material.details, summary["winner"]["model"]
    assert details is not None
    if summary.get("task") == "regression":
        if (found := material.explanation) is not None:
            blocks = [explained.largest_errors(found.mistakes), explained.importance(found.importance, summary)]
            yield Section("The winner", f"What {name} answered on rows that it had not seen.", blocks)
        return
    firsts, labels = details.held_out.firsts, [str(label) for label in details.labels]
    positive = labels.index(summary["positive"]) if summary["positive"] in labels and len(labels) == 2 else None
    y, prediction = details.held_out.y[firsts], details.predictions[name][firsts]
    answers = winner.Answers(labels, y, prediction, positive)
    blocks = [winner.confusion(answers), winner.class_scores(answers)]
    if (found := material.explanation) is not None:
        blocks += [explained.importance(found.importance, summary), explained.mistakes(found.mistakes, labels)]
    else:
        blocks += [explained.importance(Failure("the run was stopped first. Repeat its command to go on"), summary)]
    yield Section("The winner", f"What {name} answered on rows that it had not seen, each row counted once.", blocks)
    if charts := list(winner.probability_charts(answers)):
        yield Section("Its probabilities", "From the same rows, taken together.", charts, small=True)


def _methods(summary: Summary, scored: list[Summary]) -> Iterator[str]:
    yield methods.opening(summary, f"compared {methods.families(entry['model'] for entry in scored)}")
    yield from methods.scoring(summary)
    yield methods.nesting(summary)
    yield from methods.caps(scored)
    yield methods.intervals(summary)
    yield methods.TIES
    if "lead" in summary["winner"]:
        yield methods.ENSEMBLE
    elif summary["validation"]["splits"] > 1:
        yield (
            "The selected model's score was estimated by choosing the family as well as its settings within each "
            "split, so that the choice does not inflate it."
        )
    else:
        yield "The selected model was chosen by its tuning score, without the held-out rows."
