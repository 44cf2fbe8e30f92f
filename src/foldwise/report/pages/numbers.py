"""How predicted numbers miss: against the truth, as residuals, and against their own intervals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.report.blocks import RED, Axis, Chart, Intervals, Line, Plot, Span, guide
from foldwise.report.pages.answers import Answers
from foldwise.report.text import Summary, number, share_text
from foldwise.stats.held_out import numbered, positions_by
from foldwise.stats.intervals import Scored
from foldwise.stats.metrics import METRICS
from foldwise.stats.quantiles import quantiles

MOST_DOTS, EXTREMES, DOT_SIZES = 1500, 30, 5
TREND_PARTS, COVERAGE_PARTS, ROWS_PER_PART = 10, 5, 30


def error_charts(answers: Answers, summary: Summary) -> Iterator[Chart]:
    truth, predicted, name = answers.y, answers.prediction.labels, summary["data"]["target"]
    residuals, along = truth - predicted, Axis(f"predicted {name}")
    rows = _drawn_rows(residuals)
    note = "" if answers.held_out.weights is None else " A dot's area follows its row's weight."
    if len(rows) < len(truth):
        note += f" The dots are a sample of the {len(truth):,} rows, with the {EXTREMES} largest errors."
    ends = predicted.min(), predicted.max()
    yield Plot(
        "Predicted against true",
        f"Faultless answers lie on the dashed line.{note}",
        name="predicted",
        lines=[*_clouds(predicted[rows], truth[rows], answers.weights[rows]), guide(ends, ends)],
        x=along,
        y=Axis(f"true {name}"),
    )
    trend = _trend(predicted, residuals, answers.weights)
    yield Plot(
        "Residuals",
        "Where the mean leaves zero, the answers lean. Where the dots spread, they are less sure.",
        name="residuals",
        lines=[*_clouds(predicted[rows], residuals[rows], answers.weights[rows]), guide(ends, (0, 0)), trend],
        x=along,
        y=Axis("true less predicted"),
    )
    yield _coverage(answers, summary)


def _drawn_rows(residuals: Array) -> Array:
    """A page stays small however many rows were held out."""
    if len(residuals) <= MOST_DOTS:
        return np.arange(len(residuals))
    sample = np.random.default_rng(0).choice(len(residuals), MOST_DOTS - EXTREMES, replace=False)
    return np.union1d(sample, np.argsort(np.abs(residuals))[-EXTREMES:])


def _clouds(x: Array, y: Array, weights: Array) -> Iterator[Line]:
    """One for each size of dot."""
    usual = 3.6 if len(x) < 300 else 2.4
    for rows in positions_by(_parts(weights, DOT_SIZES)):
        size = np.clip(usual * np.sqrt(weights[rows].mean() / weights.mean()), 1, 9)
        yield Line("", x[rows], y[rows], dots="cloud", width=round(float(size), 1))


def _parts(values: Array, count: int, weights: Array | None = None) -> Array:
    """For each value its part, of up to `count` that weigh about the same."""
    return numbered(np.searchsorted(quantiles(values, np.arange(1, count + 1) / count, weights), values))


def _trend(predicted: Array, residuals: Array, weights: Array) -> Line:
    parts = _parts(predicted, min(TREND_PARTS, 1 + len(predicted) // ROWS_PER_PART), weights)
    x, y = (np.bincount(parts, weights * each) / np.bincount(parts, weights) for each in (predicted, residuals))
    return Line("mean residual", x, y, colour=RED, dots="filled", width=1.2)


def _coverage(answers: Answers, summary: Summary) -> Intervals:
    assert answers.prediction.bounds is not None
    (lows, highs), predicted, weights = answers.prediction.bounds.T, answers.prediction.labels, answers.weights
    wanted, spread = summary["winner"]["prediction_interval"]["coverage"], summary["data"]["target_range"]["sd"]
    # Covering a row is taken as answering it rightly, which gives the share an accuracy's interval.
    covered = Prediction(((lows <= answers.y) & (answers.y <= highs)).astype(np.intp))
    hits = Scored(replace(answers.held_out, y=np.ones(len(predicted), np.intp)), METRICS["accuracy"], covered)
    parts = _parts(predicted, min(COVERAGE_PARTS, 1 + len(predicted) // ROWS_PER_PART), weights)

    def span(rows: Array) -> Span:
        share, width = hits.within(rows).interval(), float(quantiles((highs - lows)[rows], 0.5, weights[rows]))
        label = " to ".join(number(end(predicted[rows]), like=spread) for end in (np.min, np.max))
        cells = share_text(share.value), number(width, like=spread)
        return Span(label, share.value, share.low, share.high, share.high >= wanted, cells)

    caption = (
        f"How often the {wanted:.0%} prediction interval held the true value, by the size of the answer, with 95% "
        "intervals. A hollow point falls clearly short."
    )
    spans, headers = [span(parts == part) for part in np.unique(parts)], ("covered", "typical width")
    return Intervals(
        "Coverage", caption, name="coverage", spans=spans, axis="share", headers=headers, reference=wanted, wide=True
    )
