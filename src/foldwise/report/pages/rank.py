"""The page of `rank`."""

from collections.abc import Iterator

import numpy as np

from foldwise.report.blocks import FAINT, INK, Axis, Heat, Line, Page, Plot, Section, Table
from foldwise.report.material import Material
from foldwise.report.measure import Measure, named
from foldwise.report.pages import common, methods
from foldwise.report.pages.grids import shades
from foldwise.report.rank import rank_verdict
from foldwise.report.text import Summary


def page(material: Material) -> Page:
    summary = material.summary
    names = [entry["model"] for entry in summary["ranking"]]
    record = [*common.other_findings(summary), *common.record(summary, _methods(summary, names), material.command)]
    return Page(
        "Which model is best across data sets?",
        f"{len(names)} families, ranked on each of {len(summary['runs'])} data sets.",
        rank_verdict(summary),
        common.warnings(summary),
        [_diagram(summary, names), _ranks(summary)],
        [
            Section("Evidence", "", [_scores(summary, names), _pairs(summary, names)]),
            Section("Data and methods", "", [_runs(summary), *record]),
        ],
    )


def cliques(names: list[str], differing: set[tuple[str, str]]) -> Iterator[tuple[int, int]]:
    """The first and last of each longest run of `names` in which no pair differs."""
    last = 0
    for first in range(len(names)):
        end = max(first, last)
        while end + 1 < len(names) and not any((name, names[end + 1]) in differing for name in names[first : end + 1]):
            end += 1
        if end > max(first, last):
            yield first, end
        last = end


def _diagram(summary: Summary, names: list[str]) -> Plot:
    """Demšar's diagram, with a row for each family and the bars above them."""
    ranks = [entry["mean_rank"] for entry in summary["ranking"]]
    runs = list(cliques(names, {(pair["better"], pair["worse"]) for pair in summary["pairs"] if pair["differ"]}))
    top = 0.5 + 0.6 * len(runs)
    lines = [Line("", [rank, rank], [top, -row], colour=FAINT, width=0.7) for row, rank in enumerate(ranks)]
    for level, (first, last) in enumerate(runs):
        lines.append(
            Line("", [ranks[first] - 0.04, ranks[last] + 0.04], [top - 0.3 - 0.6 * level] * 2, colour=INK, width=3)
        )
    for row, entry in enumerate(summary["ranking"]):
        lines.append(common.point(entry, entry["mean_rank"], -row))
    caption = "A black bar joins families that the tests cannot tell apart. No family clearly beats the solid points."
    x, y = Axis("mean rank (1 is best)", "count"), Axis("", ticks={})
    return Plot("Mean ranks", caption, name="ranks", lines=lines, x=x, y=y, naming="beside")


def _ranks(summary: Summary) -> Table:
    rows = [
        (entry["model"], f"{entry['mean_rank']:.2f}", str(entry["wins"]), "yes" * entry["tied_with_best"])
        for entry in summary["ranking"]
    ]
    return Table("Ranking", headers=("family", "mean rank", "wins", "tied with best"), rows=rows, numbers=(1, 2, 3))


def _measure(run: Summary) -> Measure:
    return named(run["metric"], typical=max(run["scores"].values()))


def _scores(summary: Summary, names: list[str]) -> Heat:
    scores = np.array([[run["scores"][name] for name in names] for run in summary["runs"]])
    lines = [(_measure(run), line) for run, line in zip(summary["runs"], scores, strict=True)]
    return Heat(
        "Scores",
        "Shaded within each data set, with the best deepest.",
        name="scores",
        rows=[run["name"] for run in summary["runs"]],
        columns=names,
        shades=np.array([shades(line / (measure.size or 1)) for measure, line in lines]),
        texts=[[measure.text(score) for score in line] for measure, line in lines],
        wide=len(names) > 6,
    )


def _pairs(summary: Summary, names: list[str]) -> Heat:
    pairs = {(pair["better"], pair["worse"]): pair for pair in summary["pairs"]}
    cells = [[pairs.get((row, column)) for column in names[1:]] for row in names[:-1]]
    return Heat(
        "Pairwise tests",
        "Wilcoxon's p-values with Holm's correction. In a deep blue cell, the row clearly beats the column.",
        name="pairs",
        rows=names[:-1],
        columns=names[1:],
        shades=np.array([[0.1 + 0.9 * pair["differ"] if pair else 0 for pair in line] for line in cells]),
        texts=[[f"{pair['p_value']:.2g}" if pair else "" for pair in line] for line in cells],
        wide=len(names) > 6,
    )


def _runs(summary: Summary) -> Table:
    rows = [(run["name"], _measure(run).title, f"{run['rows']:,}") for run in summary["runs"]]
    return Table("Data sets", headers=("run", "metric", "rows"), rows=rows, numbers=[2])


def _methods(summary: Summary, names: list[str]) -> Iterator[str]:
    statistic, p_value = summary["friedman"]["statistic"], summary["friedman"]["p_value"]
    yield f"We ranked {methods.families(names)} by their held-out scores on each of {len(summary['runs'])} data sets."
    yield f"We tested the ranks by Friedman's test (chi-squared = {statistic:.2f}, p = {p_value:.2g}),"
    yield "and each pair by Wilcoxon's signed-rank test with Holm's correction."
    yield "A pair was said to differ only if both tests were significant at the 5% level."
