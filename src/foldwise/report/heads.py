"""The summary of `heads` as terminal text."""

from collections import defaultdict

from rich.console import Console
from rich.table import Table

from foldwise.report.measure import Measure, measure_of
from foldwise.report.passages import show_heading
from foldwise.report.terminal import grid, plain, show_findings
from foldwise.report.text import Summary
from foldwise.wording import counted

SHARES = ("saturated", "tied", "spare")
_LOSSES = {"cross-entropy": "CE", "binary-cross-entropy": "BCE", "squared-error": "MSE"}
_LEGEND = (
    "* the default head. CE cross-entropy, BCE binary cross-entropy, MSE squared error. worst: the worst "
    "seed. sat: outputs within 0.001 of 0 or 1. tied: rows whose top two outputs are equal. spare: probability "
    "on outputs that are no class. grad: the loss gradient at the logits of misclassified rows."
)


def show(console: Console, summary: Summary) -> None:
    show_heading(console, summary)
    console.print(_table(summary))
    console.print(plain(_LEGEND, "dim"))
    console.print()
    console.print(plain(_training(summary)))
    skipped = defaultdict(list)
    for name, reason in summary["skipped"].items():
        skipped[reason].append(name)
    for reason, names in skipped.items():
        console.print(plain(f"{counted(len(names), 'head')} left out: {reason}."))
    show_findings(console, summary["findings"])


def _training(summary: Summary) -> str:
    training = summary["training"]
    return (
        f"Hidden layers of {', '.join(map(str, training['hidden']))}; {training['epochs']:,} full-batch epochs "
        f"on {training['rows']:,} rows; {counted(training['seeds'], 'seed')}. "
        f"Always answering the majority class scores {measure_of(summary).text(summary['baseline']['score'])}."
    )


def _table(summary: Summary) -> Table:
    measure = measure_of(summary)
    measured = ("score", "95% interval", "worst", "sat", "tied", "spare", "grad")
    table = grid("out", "final", "loss", *measured, "cause", left=3)
    table.padding = (0, 1, 0, 0)
    table.columns[-1].justify = "left"
    for head in sorted(summary["heads"], key=lambda head: head["outputs"]):
        name = (f"{head['outputs']}{'*' * head['default']}", head["activation"], _LOSSES[head["loss"]])
        cells = (*name, *_measurements(head, measure), head["cause"] or "")
        table.add_row(*map(plain, cells), style="bold" if head["default"] else "yellow" if head["cause"] else "")
    return table


def _measurements(head: Summary, measure: Measure) -> list[str]:
    if head["score"] is None:
        return [""] * 7
    return [measure.text(head["score"]), measure.span(head), measure.text(min(head["by_seed"])), *symptom_texts(head)]


def symptom_texts(head: Summary) -> list[str]:
    """Those that are shares, and then the gradient."""
    return [*(f"{head[name]:.0%}" for name in SHARES), "" if head["gradient"] is None else f"{head['gradient']:.1g}"]
