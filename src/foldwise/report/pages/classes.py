"""How predicted classes go right and wrong, at the winner's threshold and at others."""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Array
from foldwise.report.blocks import Heat, Table
from foldwise.report.pages.answers import Answers
from foldwise.report.text import Summary, number, threshold_text
from foldwise.stats.thresholds import thresholds

FLAGGED_SHARES = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75])


def confusion(answers: Answers) -> Heat:
    shown, held = answers.shown, answers.counts.sum(axis=1, keepdims=True)
    counts, labels = answers.counts[np.ix_(shown, shown)], [answers.labels[each] for each in shown]
    dense = len(shown) > 10
    like = 1000 if (counts % 1 == 0).all() else min(counts.max(), 1e8)  # numbers like 1,000 get no decimals
    return Heat(
        "Confusion matrix",
        f"The {len(answers.y):,} held-out rows, shaded by their share of the true class.{answers.cut_note}",
        name="confusion",
        rows=labels,
        columns=labels,
        shades=np.sqrt(counts / np.where(held, held, 1)[shown]),  # the root lets rare errors show
        texts=[["" if dense and not count else number(count, like=like) for count in line] for line in counts],
        row_title="true",
        column_title="predicted",
        wide=dense,
    )


def class_scores(answers: Answers) -> Heat:
    shown = answers.shown
    hits, called, held = (each[shown] for each in (answers.counts.diagonal(), *map(answers.counts.sum, (0, 1))))
    with np.errstate(invalid="ignore"):
        scores = np.array([hits / called, hits / held, 2 * hits / (called + held)])
    texts = np.array([["-" if np.isnan(score) else f"{score:.2f}" for score in line] for line in scores])
    names, labels = ["precision", "recall", "F1"], [answers.labels[each] for each in shown]
    caption = "Precision is the share of a class's predictions that are right, and recall the share of its rows found."
    across = len(shown) > 10
    return Heat(
        "Scores by class",
        caption + answers.cut_note,
        name="classes",
        rows=names if across else labels,
        columns=labels if across else names,
        shades=(scores if across else scores.T) ** 3,  # most scores are high, and differ only there
        texts=(texts if across else texts.T).tolist(),
        wide=across,
    )


def threshold_table(answers: Answers, summary: Summary) -> Iterator[Table]:
    """For two classes: what it takes to find more, at round shares of the rows and at the delivered threshold."""
    positive, probabilities = answers.positive, answers.prediction.probabilities
    if positive is None or probabilities is None or np.ptp(answers.y) == 0:
        return
    table = thresholds(answers.y == positive, probabilities[:, positive], answers.weights)
    flagged, total, positives = table.found + table.false_alarms, answers.weights.sum(), table.found[-1]
    cuts = {int(at): table.thresholds[at] for at in np.searchsorted(flagged, FLAGGED_SHARES * total)}
    delivered = None
    if (own := summary["winner"].get("threshold")) is not None:
        delivered = len(np.unique(probabilities[probabilities[:, positive] > own, positive]))
        cuts[delivered] = own
    kept = sorted(cuts)
    with np.errstate(invalid="ignore"):
        precision = table.found[kept] / flagged[kept]
    counts = {"flagged": flagged, "found": table.found, "missed": table.missed}
    decimals = int(positives < 0.05 * total)
    columns = {
        "above": [threshold_text(cuts[at]) for at in kept],
        **{name: _texts(1000 * each[kept] / total, f",.{decimals}f") for name, each in counts.items()},
        "precision": _texts(precision, ".2f"),
        "recall": _texts(table.found[kept] / positives, ".2f"),
        "lift": _texts(precision * total / positives, ".1f"),
    }
    if summary.get("costs"):
        costs = 1000 * table.costs(np.array(summary["costs"]), positive)[kept] / total
        columns["cost"] = [number(cost, like=np.abs(costs).max()) for cost in costs]
    caption = (
        f'Of 1,000 rows, if those above each probability of "{answers.labels[positive]}" are flagged. Lift is how '
        f"many times commoner it is among them than among all rows.{answers.weight_note}"
    )
    if delivered is not None:
        caption += " The marked threshold is the model's. Counts elsewhere use each split's own, and may differ."
    yield Table(
        "Other thresholds",
        caption,
        headers=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
        numbers=range(len(columns)),
        marked=None if delivered is None else kept.index(delivered),
        wide=True,
    )


def _texts(values: Array, form: str) -> list[str]:
    return ["-" if np.isnan(value) else format(value, form) for value in values]
