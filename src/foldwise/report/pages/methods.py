"""Sentences for a methods paragraph. Each says only what the summary shows was done."""

from collections.abc import Iterable, Iterator

from foldwise.report.terminal import Summary
from foldwise.report.text import metric_name
from foldwise.wording import counted, joined


def opening(summary: Summary, did: str) -> str:
    data = summary["data"]
    return (
        f"We {did} with foldwise {summary['versions']['foldwise']} (seed {summary['validation']['seed']}), on "
        f"{data['rows']:,} rows with {counted(len(data['features']), 'feature')} and {len(data['classes'])} classes."
    )


def families(names: Iterable[str]) -> str:
    listed = list(names)
    return f"{len(listed)} classifier famil{'ies' if listed[1:] else 'y'} ({joined(listed)})"


def scoring(summary: Summary) -> Iterator[str]:
    yield f"Models were scored by {metric_name(summary)} on {summary['validation']['scheme']}, the same for each."
    if "groups" in summary["data"]:
        yield f"The rows formed {summary['data']['groups']['count']:,} groups, and no split divided one."
    if "time" in summary["data"]:
        yield "No split trained on rows later than those it held out."
    yield "Any imputation, scaling and encoding was learned from each split's training rows alone."


def nesting(summary: Summary) -> str:
    if summary["validation"]["splits"] == 1:
        return "Settings were chosen by grid search within the training rows, before any held-out row was scored."
    return "Settings were chosen by grid search on inner splits of each split's training rows (nested validation)."


def caps(entries: Iterable[Summary]) -> Iterator[str]:
    return (f"To bound its cost, {entry['model']} was {entry['note']}." for entry in entries if entry["note"])


def intervals(summary: Summary) -> str:
    form = "on a log scale" if summary["metric"] == "neg_log_loss" else "by Wilson's method"
    text = f"95% intervals were formed {form}, from the variance of the score over held-out rows or groups of rows"
    if summary["validation"]["splits"] == 1:
        return f"{text}."
    return f"{text}, inflated for the overlap between training sets by a heuristic form of Nadeau and Bengio's factor."


TIES = (
    "A family was called tied with the best unless a rival beat it in a one-sided paired test at the 5% level, "
    "with Bonferroni's correction for the number of rivals."
)
ENSEMBLE = (
    "The selected model was, by a rule fixed beforehand, an ensemble: a non-negative sum of the families' calibrated "
    "predictions. Its weights were learned within each split's training rows, so they do not inflate its score."
)
