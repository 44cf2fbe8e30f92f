"""How good the winner's probabilities are: as chances, and as an order of the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Array
from foldwise.report.blocks import FAINT, Axis, Line, Plot, guide, styled
from foldwise.report.pages.answers import Answers
from foldwise.report.tradeoffs import Band, Curve, Ranked

MOST_COLOURED, WORST = 6, 3
CURVE_POINTS, BINS = 120, 10
DIAGONAL = guide((0, 1), (0, 1))


@dataclass(frozen=True)
class Tradeoff:
    title: str
    caption: str
    x: str
    y: str
    area: str
    curve: Callable[[Ranked], Curve]
    band: Callable[[Ranked], Band]
    guides: tuple[Line, ...] = ()


TRADEOFFS = {
    "roc": Tradeoff(
        "ROC curve",
        "What is found against the false alarms, as the threshold moves.",
        "false positive rate",
        "true positive rate",
        "pooled area",
        Ranked.roc,
        Ranked.roc_band,
        (DIAGONAL,),
    ),
    "precision-recall": Tradeoff(
        "Precision and recall",
        "How many alarms are true, as more of the class is found.",
        "recall",
        "precision",
        "pooled average precision",
        Ranked.precision_recall,
        Ranked.precision_band,
    ),
}


def probability_charts(answers: Answers, rivals: Sequence[Answers] = ()) -> Iterator[Plot]:
    """A model that gives only labels has none."""
    if np.ptp(answers.y) == 0 or answers.prediction.ranking is None:
        return
    if answers.prediction.probabilities is not None:
        yield _calibration(answers)
    by_class = answers.positive is None and not rivals
    sides = _by_class(answers) if by_class else {each.name: _ranked(each) for each in (answers, *rivals)}
    for name, kind in TRADEOFFS.items():
        if by_class:
            lines, note = _class_lines(kind, sides), "Each class is set against the rest."
        else:
            lines, note = list(_model_lines(kind, sides)), "The band is the winner's 95% interval at each point."
            if answers.positive is None:
                note += " The classes are pooled, each against the rest."
        x, y = Axis(kind.x, "share"), Axis(kind.y, "share")
        yield Plot(kind.title, f"{kind.caption} {note}", name=name, lines=[*kind.guides, *lines], x=x, y=y)


def _ranked(answers: Answers, classes: Array | None = None) -> Ranked:
    """Each row counts once for each of `classes`: by default the positive one, or else all."""
    if classes is None:
        classes = np.arange(len(answers.labels)) if answers.positive is None else np.array([answers.positive])
    ranking, held_out = answers.prediction.ranking, answers.held_out
    if len(classes) > 1 and answers.prediction.probabilities is not None:
        ranking = answers.prediction.probabilities
    scores = answers.prediction.labels[:, np.newaxis] == classes if ranking is None else ranking[:, classes]
    weights, units = (np.repeat(each, len(classes)) for each in (answers.weights, held_out.units))
    positive = answers.y[:, np.newaxis] == classes
    return Ranked(positive.ravel(), scores.ravel().astype(float), weights, units, held_out.inflation)


def _by_class(answers: Answers) -> dict[str, Ranked]:
    return {answers.labels[each]: _ranked(answers, np.array([each])) for each in np.unique(answers.y)}


def _model_lines(kind: Tradeoff, sides: dict[str, Ranked]) -> Iterator[Line]:
    """The first has a band. The winner comes last, so that it lies on top."""
    band = kind.band(next(iter(sides.values())))
    yield Line("", band.x, band.low, (band.low, band.high), width=0)
    lines = [_line(kind, name, kind.curve(side), position) for position, (name, side) in enumerate(sides.items())]
    yield from (replace(line, width=1.1) for line in lines[1:])
    yield lines[0]


def _class_lines(kind: Tradeoff, sides: dict[str, Ranked]) -> list[Line]:
    """Of many classes the worst few are named, and the rest are one faint line with breaks in it."""
    curves = {label: kind.curve(side) for label, side in sides.items()}
    named = list(curves) if len(curves) <= MOST_COLOURED else sorted(curves, key=lambda name: curves[name].area)[:WORST]
    lines = [_line(kind, label, curves[label], position) for position, label in enumerate(named)]
    if rest := [np.column_stack([_thinned(curves[label]), [np.nan, np.nan]]) for label in curves if label not in named]:
        x, y = np.hstack(rest)
        lines.insert(0, Line(f"{len(rest)} better classes", x, y, colour=FAINT, width=0.7))
    return lines


def _line(kind: Tradeoff, name: str, curve: Curve, position: int) -> Line:
    x, y = _thinned(curve)
    return Line(f"{name}: {kind.area} {curve.area:.3f}", x, y, **styled(position))


def _thinned(curve: Curve) -> Array:
    """(2, points), spaced evenly along the curve."""
    x, y = curve.x, curve.y
    travelled = np.append(0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y))))
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], CURVE_POINTS)).clip(max=len(x) - 1))
    return np.array([x, y])[:, kept if len(x) > CURVE_POINTS else slice(None)]


def _calibration(answers: Answers) -> Plot:
    prediction, rows = answers.prediction, np.arange(len(answers.y))
    claimed = prediction.labels if answers.positive is None else np.full(len(rows), answers.positive)
    assert prediction.probabilities is not None
    claims, held = _reliability(prediction.probabilities[rows, claimed], claimed == answers.y, answers.weights)
    lines = [Line("", claims, held, dots="filled", **styled(0))]
    of = "the answer" if answers.positive is None else f'"{answers.labels[answers.positive]}"'
    caption = "Sound probabilities lie on the diagonal."
    x, y = Axis(f"probability given to {of}", "share"), Axis("share that were", "share")
    return Plot("Calibration", caption, name="calibration", lines=[DIAGONAL, *lines], x=x, y=y)


def _reliability(claims: Array, true: Array, weights: Array) -> Array:
    """(2, bins) the mean claim and how often it held, in tenths of probability. Thin tenths join the next."""
    tenths, least = (claims * BINS).astype(int).clip(max=BINS - 1), min(10, len(claims))
    bins, current, size = np.zeros(BINS, int), 0, 0
    for tenth, count in enumerate(np.bincount(tenths, minlength=BINS).tolist()):
        bins[tenth], size = current, size + count
        if size >= least:
            current, size = current + 1, 0
    members = bins.clip(max=current - 1)[tenths]
    return np.array([np.bincount(members, weights * each) for each in (claims, true)]) / np.bincount(members, weights)
