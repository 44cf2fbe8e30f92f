"""The page of `heads`."""

from collections.abc import Iterator

import numpy as np

from foldwise.report.blocks import Heat, Intervals, Page, Section, Table
from foldwise.report.heads import SHARES, symptom_texts
from foldwise.report.material import Material
from foldwise.report.measure import measure_of
from foldwise.report.pages import common, methods
from foldwise.report.text import Summary
from foldwise.wording import counted


def page(material: Material) -> Page:
    summary, measure = material.summary, measure_of(material.summary)
    layout = summary["validation"]["layout"]  # nothing is tuned here, so the inner splits go unused
    summary["validation"]["layout"] = {name: bar for name, bar in layout.items() if "inner" not in name}
    scored = [head for head in summary["heads"] if head["score"] is not None]
    diverged = [
        {"model": head["name"], "failure": head["diagnosis"]} for head in summary["heads"] if head not in scored
    ]
    gaps = [
        common.difference_span(measure, head["name"], head["difference"], strong=not _is_worse(head))
        for head in scored
        if head["difference"] and not head["default"]
    ]
    caption = "Measured row by row, with 95% intervals. Hollow points are clearly worse."
    evidence = [
        *_symptoms(scored),
        *_diagnoses(summary),
        *common.differences(measure, "Difference from the default head", caption, gaps),
    ]
    return Page(
        "Which output layer and loss should the network have?",
        common.about(summary),
        list(_verdict(summary)),
        common.warnings(summary),
        [*_leaderboard(summary, scored), *common.left_out(diverged, summary["skipped"])],
        [
            Section("Why heads fail", "A head is a number of outputs, a final activation and a loss.", evidence),
            common.closing(summary, _methods(summary), material.command),
        ],
    )


def _is_worse(head: Summary) -> bool:
    return head["difference"] is not None and head["difference"]["high"] < 0


def _verdict(summary: Summary) -> Iterator[str]:
    (default, *others), measure = summary["heads"], measure_of(summary)
    if default["score"] is None:
        yield f"The default head ({default['name']}) diverged, so no other can be measured against it."
        return
    worse = sum(head["score"] is None or _is_worse(head) for head in others)
    better = sum(head["difference"] is not None and head["difference"]["low"] > 0 for head in others)
    yield f"The default head scores {measure.text(default['score'])}: {default['name']}."
    baseline = measure.text(summary["baseline"]["score"])
    yield f"Its 95% interval is {measure.span(default)}, and the baseline scores {baseline}."
    if others:
        tally = f"{worse or 'none'} did clearly worse and {better or 'none'} clearly better"
        yield f"Of {counted(len(others), 'other head')}, {tally}."


def _leaderboard(summary: Summary, scored: list[Summary]) -> Iterator[Intervals]:
    measure = measure_of(summary)
    spans = [
        common.score_span(
            measure,
            head["name"],
            head,
            measure.text(min(head["by_seed"])),
            strong=not _is_worse(head),
            tag=", ".join(filter(None, ["default" if head["default"] else None, head["cause"]])),
        )
        for head in sorted(scored, key=lambda head: -head["score"])
    ]
    if spans:
        yield Intervals(
            "Heads",
            "Mean scores with 95% intervals. Hollow points are clearly worse than the default head, a tag names "
            "what was diagnosed, and the dashed line is the baseline.",
            name="heads",
            spans=spans,
            axis=measure.title,
            headers=("score", "95% interval", "worst seed"),
            reference=measure.shown(summary["baseline"]["score"]),
            wide=True,
        )


def _symptoms(scored: list[Summary]) -> Iterator[Heat]:
    shares = np.array([[head[name] for name in SHARES] + [0] for head in scored], float)
    if scored:
        yield Heat(
            "Symptoms on held-out rows",
            "Saturated: outputs within 0.001 of 0 or 1. Tied: rows whose top two outputs are equal. Spare: the "
            "probability on outputs that are no class. Gradient: that of the loss at the logits of misclassified rows.",
            name="symptoms",
            rows=[head["name"] for head in scored],
            columns=[*SHARES, "gradient"],
            shades=shares,
            texts=[symptom_texts(head) for head in scored],
            wide=True,
        )


def _diagnoses(summary: Summary) -> Iterator[Table]:
    if rows := [(head["name"], head["diagnosis"]) for head in summary["heads"] if head["cause"]]:
        yield Table("Diagnoses", rows=rows, wide=True)


def _methods(summary: Summary) -> Iterator[str]:
    training = summary["training"]
    yield methods.opening(summary, f"compared {counted(len(summary['heads']), 'head')} on one multi-layer perceptron")
    yield (
        f"Its hidden layers had {', '.join(map(str, training['hidden']))} units, and it was trained on "
        f"{training['rows']:,} rows for {counted(training['epochs'], 'full-batch epoch')} by Adam at a learning rate "
        f"of {training['learning_rate']:g}. Each head had {counted(training['seeds'], 'seed')}."
    )
    yield from methods.scoring(summary)
    yield from methods.intervals(summary)
    yield "Differences from the default head were not corrected for the number of heads."
