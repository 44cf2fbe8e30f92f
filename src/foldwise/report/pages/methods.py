"""Sentences for a methods paragraph. Each says only what the summary shows was done."""

from collections.abc import Iterable, Iterator

from foldwise.report.measure import measure_of, measures_of
from foldwise.report.records import is_regression
from foldwise.report.text import Summary
from foldwise.stats.metrics import METRICS, VALUE_METRICS
from foldwise.wording import counted, joined

TIES = (
    "A family was called tied with the best unless a rival beat it in a one-sided paired test at the 5% level, "
    "with Bonferroni's correction for the number of rivals."
)
MOST_COSTS = 6


def opening(summary: Summary, did: str) -> str:
    data = summary["data"]
    target = "a numeric target" if is_regression(summary) else f"{len(data['classes'])} classes"
    return (
        f"We {did} with foldwise {summary['versions']['foldwise']} (seed {summary['validation']['seed']}), on "
        f"{data['rows']:,} rows with {counted(len(data['features']), 'feature')} and {target}."
    )


def families(names: Iterable[str]) -> str:
    listed = list(names)
    return f"{len(listed)} model famil{'ies' if listed[1:] else 'y'} ({joined(listed)})"


def scoring(summary: Summary) -> Iterator[str]:
    first, *further = (each.label for each in measures_of(summary))
    yield f"Models were scored by {first} on {summary['validation']['scheme']}, the same for each."
    if further:
        yield f"The same predictions gave {joined(further)}."
    if "groups" in summary["data"]:
        yield f"The rows formed {summary['data']['groups']['count']:,} groups, and no split divided one."
    if "time" in summary["data"]:
        yield "No split trained on rows later than those it held out."
    if weights := summary["data"].get("weights"):
        source = f', from "{weights["column"]}",' if weights["column"] else ""
        yield f"Rows counted by their weights{source} in fitting, in scores and in intervals."
    yield "Any imputation, scaling and encoding was learned from each split's training rows alone."


def search_text(summary: Summary) -> str:
    trials = summary["validation"].get("trials")
    return f"a random search of up to {counted(trials, 'setting')}" if trials else "grid search"


def nesting(summary: Summary) -> str:
    search = search_text(summary)
    if summary["validation"]["splits"] == 1:
        return f"Settings were chosen by {search} within the training rows, before any held-out row was scored."
    return f"Settings were chosen by {search} on inner splits of each split's training rows (nested validation)."


def racing(summary: Summary, entries: Iterable[Summary]) -> Iterator[str]:
    heats = summary["validation"].get("heats")
    if not heats and not any(entry["note"].startswith("dropped") for entry in entries if entry["note"]):
        return
    samples = f"samples of {joined([f'{rows:,}' for rows in heats])} rows" if heats else "growing samples"
    yield (
        f"Within each split's training rows, the families and their settings were raced on {samples}. Poorer settings "
        "were dropped, and so was any family that a paired test put behind by more than it was gaining. A family "
        "that was dropped is scored as trained on its last sample, and is called neither tied nor beaten."
    )


def caps(entries: Iterable[Summary]) -> Iterator[str]:
    notes: dict[str, list[str]] = {}
    for entry in entries:
        if entry["note"]:
            notes.setdefault(entry["note"], []).append(entry["model"])
    if notes:
        yield f"Not all had every row: {'; '.join(f'{joined(names)} ({note})' for note, names in notes.items())}."


def ensemble(summary: Summary) -> str:
    parts = "predictions" if is_regression(summary) else "calibrated predictions"
    return (
        f"The selected model was, by a rule fixed beforehand, an ensemble: a non-negative sum of the families' "
        f"{parts}. Its weights were learned within each split's training rows, so they do not inflate its score."
    )


def decision(summary: Summary) -> Iterator[str]:
    """How scores became the answers that were judged."""
    if interval := summary["winner"].get("prediction_interval"):
        yield (
            f"{interval['coverage']:.0%} prediction intervals were formed from the sizes of the residuals on inner "
            "splits, scaled by the size of the answer, and their coverage was measured on the held-out rows."
        )
    if summary.get("costs"):
        yield _costs(summary)
    if floors := summary.get("at_least"):
        kept = joined([f"{measure_of(summary, name).label} at {floor:g} or more" for name, floor in floors.items()])
        yield (
            f"A threshold on the calibrated probability was chosen to keep {kept}. It was chosen within each "
            "split's training rows, and scored on the held-out ones."
        )
    elif summary.get("costs"):
        yield (
            "Each row was given the answer of least expected cost, by probabilities that were calibrated within "
            "each split's training rows."
        )


def _costs(summary: Summary) -> str:
    labels = list(summary["data"]["classes"])
    costs = [
        f'{cost:g} for answering "{answer}" to "{truth}"'
        for truth, row in zip(labels, summary["costs"], strict=False)
        for answer, cost in zip(labels, row, strict=False)
        if cost
    ]
    return f"The costs were {joined(costs)}." if len(costs) <= MOST_COSTS else "Each kind of mistake had a given cost."


def intervals(summary: Summary) -> Iterator[str]:
    forms: dict[str, list[str]] = {}
    for each in measures_of(summary):
        if each.name not in METRICS | VALUE_METRICS and each.name != "neg_cost":
            form = "by a bootstrap"
        else:
            form = "on a log scale" if each.is_loss or is_regression(summary) else "by Wilson's method"
        forms.setdefault(form, []).append(each.label)
    how = joined([f"{form} for {joined(labels)}" if len(forms) > 1 else form for form, labels in forms.items()])
    yield f"95% intervals were formed {how}, from the variance of the score over held-out rows or groups of rows."
    if summary["validation"]["splits"] > 1:
        yield (
            "That variance was inflated for the overlap between training sets, by a heuristic form of Nadeau and "
            "Bengio's factor."
        )


def checks(summary: Summary) -> Iterator[str]:
    if columns := [f'"{column}"' for column in summary.get("subgroups", ())]:
        yield f"Its held-out predictions were also scored within each value of {joined(columns)}, without correction."
    if columns := [f'"{each["column"]}"' for each in summary.get("against", ())]:
        yield f"It was compared with {joined(columns)} on the same rows, by a two-sided paired t test."
        if not is_regression(summary):
            yield "Such a column was read in whichever direction favoured it."
    if count := summary.get("permutations", {}).get("count"):
        data = summary["data"]
        how = "shifted in time" if "time" in data else "swapped between groups" if "groups" in data else "shuffled"
        yield f"For a permutation test, the target was {how} {counted(count, 'time')}, and everything rerun."
