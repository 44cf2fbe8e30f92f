"""Each column's values as at most 256 ordered bins."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, chunks
from foldwise.solvers.compiled import compiled, hot
from foldwise.workers import Workers

BINS = 256
ROW_BYTES = 200_000


class Binned(NamedTuple):
    codes: Array  # uint8: column after column, then the same again row after row
    low: Array  # (columns, BINS) the least and greatest value in each bin
    high: Array
    counts: Array  # (columns,) bins in use
    rows: int


class Codes(NamedTuple):
    """All that choosing a split reads of `Binned`."""

    codes: Array
    rows: int
    columns: int


@hot
def strides(data: Codes, rows: int) -> tuple[int, int, int]:
    """The start in `codes`, and the steps to the next row and column, that keep so many rows in the cache best."""
    return (0, 1, data.rows) if rows * data.columns > ROW_BYTES else (data.rows * data.columns, data.columns, 1)


def as_float32(X: Array) -> Array:
    """Trees compare in float32. Values past its range keep their place at either end."""
    largest = np.finfo(np.float32).max
    return np.ascontiguousarray(X if X.dtype == np.float32 else np.clip(X, -largest, largest), np.float32)


def bin_columns(X: Array, workers: Workers, weights: Array | None = None) -> Binned:
    """A row of weight 2 moves the bins' edges as two rows would."""
    rows, columns = X.shape
    low, high = np.full((2, columns, BINS), np.inf, np.float32)
    codes, counts = np.empty((2, columns, rows), np.uint8), np.empty(columns, np.intp)

    def fill(part: slice) -> None:
        values = np.array(as_float32(X[:, part]).T, order="C")
        upto = np.empty((0, rows)) if weights is None else weights[np.argsort(values)].cumsum(axis=1)
        _fill(values, np.sort(values), upto, Binned(codes[0, part], low[part], high[part], counts[part], rows))

    workers.map(fill, chunks(columns, 500_000 // rows))
    by_row = codes[1].reshape(rows, columns)
    workers.map(lambda part: np.copyto(by_row[part], codes[0, :, part].T), chunks(rows, 500_000 // columns))
    return Binned(codes.ravel(), low, high, counts, rows)


@compiled
def _fill(values: Array, ordered: Array, upto: Array, out: Binned) -> None:
    for column in range(len(values)):
        out.counts[column] = _find_bins(ordered, upto, column, out)
        for t in range(values.shape[1]):
            out.codes[column, t] = 0
        for power in range(7, -1, -1):  # one step of a binary search for every row, so that none waits for another
            step = np.uint8(1 << power)
            for t in range(values.shape[1] if step < out.counts[column] else 0):
                code = out.codes[column, t]
                out.codes[column, t] = code + step * (out.low[column, code | step] <= values[column, t])


@hot
def _find_bins(ordered: Array, upto: Array, column: int, out: Binned) -> int:
    """A bin for each distinct value if they fit.

    Otherwise half the edges go by rows, which parts common values, and half by distinct values, which
    keeps detail in a long tail. `upto` is the running sum of the ordered rows' weights, or empty if they have none.
    """
    rows, distinct = ordered.shape[1], 1
    for t in range(1, rows):
        distinct += ordered[column, t] != ordered[column, t - 1]
    count, rank, last = 0, 0, -1
    for t in range(rows):
        if t == 0 or ordered[column, t] != ordered[column, t - 1]:
            passed = upto[column, t - 1] / upto[column, rows - 1] if len(upto) > 0 and t > 0 else t / rows
            by_rows = min(int(BINS // 2 * passed), BINS // 2 - 1)
            key = rank if distinct <= BINS else by_rows + BINS // 2 * rank // distinct
            if key != last:
                out.low[column, count] = ordered[column, t]
                count, last = count + 1, key
            out.high[column, count - 1] = ordered[column, t]
            rank += 1
    return count
