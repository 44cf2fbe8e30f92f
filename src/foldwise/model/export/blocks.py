"""The encoder's blocks. Each rounds where its own code does, so that no row crosses a tree's cut."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.data.encoding.categories import Flags, Ranks
from foldwise.data.encoding.dates import FARTHEST, PERIODS, THURSDAY, Calendar
from foldwise.data.encoding.encoder import Encoder
from foldwise.data.encoding.numbers import LARGEST, Numbers, SparseNumbers
from foldwise.data.encoding.statistics import Statistics
from foldwise.data.features import UNSEEN
from foldwise.model.export.answer import Encoded
from foldwise.model.export.functions import asinh, isnan, position_among, repeated, rint, with_columns
from foldwise.model.export.graph import Unexportable, Value, hstack, take, where
from foldwise.model.export.inputs import Coded

_DAYS_IN_400_YEARS = 146_097  # after which the calendar repeats


def encode(encoder: Encoder, coded: Coded, classes: int) -> Encoded:
    parts, levels = [], []
    for block in encoder.blocks:
        if type(block) not in BLOCKS:
            raise Unexportable(f"its columns are encoded by {type(block).__name__}, which has no ONNX form")
        if block.width:
            parts += [part.astype(np.float32) for part in BLOCKS[type(block)](block, coded)]
        if isinstance(block, Ranks):
            levels = [int(np.isfinite(ranks).sum()) for ranks in block.ranks]
    counts = dict(zip(encoder.categories, levels, strict=True))
    X = hstack(parts) if parts else repeated(0, coded.inputs[0])  # even a baseline must know how many rows there are
    return Encoded(X.astype(float), encoder.width, counts, classes)


def _numbers_at(coded: Coded, positions: Any) -> Value:
    assert coded.numbers is not None
    return coded.numbers if positions is None else coded.numbers.columns(positions)


def _numbers(block: Numbers, coded: Coded) -> list[Value]:
    given, width, precision = _numbers_at(coded, block.kept), len(block.low), coded.precision
    gaps = isnan(given)
    X = where(given.equals(np.inf), block.high, where(given.equals(-np.inf), block.low, given))
    X = where(gaps, block.median, X).clip(-LARGEST, LARGEST).rounded_to(precision)
    if len(block.squashed):
        squashed = asinh(
            ((X.columns(block.squashed) - block.median[block.squashed]) / block.widths).clip(-1e300, 1e300)
        )
        X = with_columns(X, width, block.squashed, squashed.rounded_to(precision))
    X = (X - block.centre.astype(precision)).rounded_to(precision) * block.scale.astype(precision)
    X = X.clip(-block.limit, block.limit)
    if not len(block.flagged):
        return [X]
    if block.keeps_gaps:
        return [where(gaps & np.isin(np.arange(width), block.flagged), np.nan, X)]
    return [X, gaps.columns(block.flagged)]


def _sparse_numbers(block: SparseNumbers, coded: Coded) -> list[Value]:
    X = _numbers_at(coded, block.kept)
    X = where(isnan(X), 0, where(abs(X).equals(np.inf), X.apply("Sign") * block.high, X))
    return [(X.clip(-LARGEST, LARGEST) * block.scale).clip(-block.limit, block.limit)]


def _flags(block: Flags, coded: Coded) -> list[Value]:
    return [codes.equals(levels) for codes, levels in zip(coded.codes, block.levels, strict=True) if len(levels)]


def _ranks(block: Ranks, coded: Coded) -> list[Value]:
    columns = zip(coded.codes, block.ranks, strict=True)
    return [take(ranks, (codes - UNSEEN).clip(0, len(ranks) - 1)) for codes, ranks in columns]


def _calendar(block: Calendar, coded: Coded) -> list[Value]:
    def columns(column: int, part: str) -> Value:
        table = block._columns(np.arange(PERIODS[part] + 1), PERIODS[part])
        return take(table, _place(_numbers_at(coded, column), part), float)

    return [columns(*each) for each in block.parts]


def _place(days: Value, part: str) -> Value:
    known = abs(days) < FARTHEST
    count = rint(where(known, days, 0) * 86_400).astype(np.int64) // 3600
    if part == "weekday":
        count = count // 24 + THURSDAY
    elif part == "month":
        count = _month(count // 24)
    return where(known, count % PERIODS[part], PERIODS[part])


def _month(days: Value) -> Value:
    """From 0, give or take whole years. Counted from a March, a year ends with its leap day."""
    day = (days - int(np.datetime64("2000-03-01").astype(int))) % _DAYS_IN_400_YEARS
    day = day - (day // 36_524).clip(0, 3) * 36_524  # of the century
    day = day % 1461  # of four years
    day = day - (day // 365).clip(0, 3) * 365
    lengths = [31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31, 29]
    return take(np.repeat(2 + np.arange(12), lengths), day)


def _statistics(block: Statistics, coded: Coded) -> list[Value]:
    largest = float(np.finfo(coded.precision).max)
    wholes = [_numbers_at(coded, [at]) for at in block.numbers]
    columns = [coded.codes[at] for at in block.categories]
    columns += [where(isnan(each), np.inf, each.clip(-largest, largest)) for each in wholes]
    positions = [position_among(block.levels[at], values) for at, values in enumerate(columns)]
    for at, (first, second) in enumerate(block.pairs, len(columns)):
        positions.append(position_among(block.levels[at], positions[first] * 2**32 + positions[second]))
    return [take(table, lines.columns(0)) for table, lines in zip(block.tables, positions, strict=True)]


BLOCKS: dict[type, Callable[[Any, Coded], list[Value]]] = {
    Numbers: _numbers,
    SparseNumbers: _sparse_numbers,
    Flags: _flags,
    Ranks: _ranks,
    Calendar: _calendar,
    Statistics: _statistics,
}
