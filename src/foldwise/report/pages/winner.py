"""How one model's held-out answers go right and wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from foldwise.arrays import Array, Prediction
from foldwise.report.blocks import FAINT, GREY, Axis, Chart, Heat, Line, Plot, styled
from foldwise.stats.metrics import ranking_scores

MOST_CLASSES, MOST_COLOURED, WORST = 30, 6, 3
CURVE_POINTS, BINS = 120, 10
DIAGONAL = Line("", (0, 1), (0, 1), colour=GREY, dashes=(3, 3), width=0.7)


@dataclass(frozen=True)
class Answers:
    """One answer for each held-out row."""

    labels: Sequence[str]
    y: Array
    prediction: Prediction
    positive: int | None  # of two classes

    @cached_property
    def counts(self) -> Array:
        """(true class, predicted class)."""
        classes = len(self.labels)
        return np.bincount(self.y * classes + self.prediction.labels, minlength=classes**2).reshape(classes, classes)

    @cached_property
    def shown(self) -> Array:
        """Every class, or of very many those that take part in the most errors."""
        errors = self.counts.sum(axis=0) + self.counts.sum(axis=1) - 2 * self.counts.diagonal()
        return np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])

    @property
    def cut_note(self) -> str:
        return f" These are the {MOST_CLASSES} classes with the most errors." * (len(self.labels) > MOST_CLASSES)


def confusion(answers: Answers) -> Heat:
    shown, held = answers.shown, answers.counts.sum(axis=1, keepdims=True)
    counts, labels = answers.counts[np.ix_(shown, shown)], [answers.labels[each] for each in shown]
    dense = len(shown) > 10
    return Heat(
        "Confusion matrix",
        f"Counts of the {len(answers.y):,} held-out rows, shaded by their share of the true class.{answers.cut_note}",
        name="confusion",
        rows=labels,
        columns=labels,
        shades=np.sqrt(counts / held[shown].clip(1)),  # the root lets rare errors show
        texts=[["" if dense and not count else f"{count:,}" for count in line] for line in counts],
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


def probability_charts(answers: Answers) -> Iterator[Chart]:
    """A model that gives only labels has none."""
    prediction, present = answers.prediction, np.unique(answers.y)
    if len(present) < 2 or (prediction.probabilities is None and prediction.decisions is None):
        return
    scores, classes = ranking_scores(prediction), present if answers.positive is None else [answers.positive]
    sides = {answers.labels[each]: (answers.y == each, scores[:, each]) for each in classes}
    against = " Each class is set against the rest." * (answers.positive is None)
    yield Plot(
        "ROC curve",
        f"What is found against the false alarms, as the threshold moves.{against}",
        name="roc",
        lines=[DIAGONAL, *_lines({label: _roc(*side) for label, side in sides.items()}, "area")],
        x=Axis("false positive rate", "share"),
        y=Axis("true positive rate", "share"),
    )
    yield Plot(
        "Precision and recall",
        f"How many alarms are true, as more of the class is found.{against}",
        name="precision-recall",
        lines=_lines({label: _precision_recall(*side) for label, side in sides.items()}, "average precision"),
        x=Axis("recall", "share"),
        y=Axis("precision", "share"),
    )
    if prediction.probabilities is not None:
        yield _calibration(answers)


def _roc(positive: Array, scores: Array) -> tuple[Array, Array, float]:
    alarms, found, _ = roc_curve(positive, scores)
    return alarms, found, auc(alarms, found)


def _precision_recall(positive: Array, scores: Array) -> tuple[Array, Array, float]:
    precision, recall, _ = precision_recall_curve(positive, scores)
    # As steps, since a straight line between two thresholds would promise a precision that none gives.
    return np.repeat(recall, 2)[1:-1], np.repeat(precision[:-1], 2), -np.diff(recall) @ precision[:-1]


def _lines(curves: dict[str, tuple[Array, Array, float]], measure: str) -> list[Line]:
    """Of many classes the worst few are named, and the rest are one faint line with breaks in it."""
    named = list(curves) if len(curves) <= MOST_COLOURED else sorted(curves, key=lambda name: curves[name][2])[:WORST]
    thinned = {label: _thinned(x, y) for label, (x, y, _) in curves.items()}
    lines = [
        Line(f"{label}: {measure} {curves[label][2]:.3f}", *thinned[label], **styled(position))
        for position, label in enumerate(named)
    ]
    if rest := [np.column_stack([thinned[label], [np.nan, np.nan]]) for label in curves if label not in named]:
        x, y = np.hstack(rest)
        lines.insert(0, Line(f"{len(rest)} better classes", x, y, colour=FAINT, width=0.7))
    return lines


def _thinned(x: Array, y: Array) -> Array:
    """(2, points), spaced evenly along the curve."""
    travelled = np.append(0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y))))
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], CURVE_POINTS)).clip(max=len(x) - 1))
    return np.array([x, y])[:, kept if len(x) > CURVE_POINTS else slice(None)]


def _calibration(answers: Answers) -> Plot:
    prediction, rows = answers.prediction, np.arange(len(answers.y))
    claimed = prediction.labels if answers.positive is None else np.full(len(rows), answers.positive)
    assert prediction.probabilities is not None
    claims, held = _reliability(prediction.probabilities[rows, claimed], claimed == answers.y)
    lines = [Line("", claims, held, dots="filled", **styled(0))]
    of = "the answer" if answers.positive is None else f'"{answers.labels[answers.positive]}"'
    caption = "Sound probabilities lie on the diagonal."
    x, y = Axis(f"probability given to {of}", "share"), Axis("share that were", "share")
    return Plot("Calibration", caption, name="calibration", lines=[DIAGONAL, *lines], x=x, y=y)


def _reliability(claims: Array, true: Array) -> Array:
    """(2, bins) the mean claim and how often it held, in tenths of probability. Thin tenths join the next."""
    tenths, least = (claims * BINS).astype(int).clip(max=BINS - 1), min(10, len(claims))
    bins, current, size = np.zeros(BINS, int), 0, 0
    for tenth, count in enumerate(np.bincount(tenths, minlength=BINS)):
        bins[tenth], size = current, size + count
        if size >= least:
            current, size = current + 1, 0
    members = bins.clip(max=current - 1)[tenths]
    return np.array([np.bincount(members, claims), np.bincount(members, true)]) / np.bincount(members)
