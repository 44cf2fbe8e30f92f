"""The functions of NumPy and SciPy that the models use, in float64."""

from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.model.export.graph import Value, hstack, take, where


def exp(x: Value) -> Value:
    return x.apply("Exp")


def log(x: Value) -> Value:
    return x.apply("Log")


def sqrt(x: Value) -> Value:
    return x.apply("Sqrt")


def floor(x: Value) -> Value:
    return x.apply("Floor")


def rint(x: Value) -> Value:
    return x.apply("Round")


def isnan(x: Value) -> Value:
    return x.apply("IsNaN", dtype=bool)


def maximum(x: Value, other: Any) -> Value:
    return x.apply("Max", other)


def softmax(x: Value) -> Value:
    return x.apply("Softmax", axis=1)


def asinh(x: Value) -> Value:
    """ONNX Runtime has it in float32 only."""
    size = abs(x)
    return x.apply("Sign") * log(size + where(size > 1e8, size, sqrt(size * size + 1)))


def one_hot(labels: Value, classes: int) -> Value:
    """(rows, classes) of bool, from (rows, 1)."""
    return labels.equals(np.arange(classes))


def repeated(row: Any, like: Value) -> Value:
    """One row, for each row of `like`."""
    shape = like.apply("Shape", dtype=np.int64, end=1).apply("Concat", [1], axis=0)
    return like.graph.constant(np.atleast_2d(row), float).apply("Expand", shape)


def with_columns(X: Value, width: int, positions: Array, new: Value) -> Value:
    """`X`, after `X[:, positions] = new`."""
    order = np.arange(width)
    order[positions] = width + np.arange(len(positions))
    return hstack([X, new]).columns(order)


def last_at_most(lines: Array, x: Value) -> Value:
    """For each column of `x`, the last place in its own sorted line with a value at most it, or else the first.

    `lines` is (columns, length), and the places count along all of it. The search is by halving.
    """
    count, length = lines.shape
    flat, places = lines.ravel(), repeated(np.arange(count) * length, x).astype(np.int64)
    while length > 1:
        ahead = places + length // 2
        places = where(x >= take(flat, ahead, x.dtype), ahead, places)
        length -= length // 2
    return places


def interp(x: Value, knots: Array, heights: Array) -> Value:
    """`np.interp` of each column over its own line of `knots` and `heights`, to the last digit."""
    knots, heights = knots.astype(float), heights.astype(float)
    runs, rises = (np.diff(each, append=each[:, -1:]) for each in (knots, heights))
    slopes = np.divide(rises, runs, out=np.zeros_like(rises), where=runs > 0)
    at = last_at_most(knots, x)
    return take(slopes.ravel(), at) * maximum(x - take(knots.ravel(), at), 0) + take(heights.ravel(), at)


def position_among(levels: Array, x: Value) -> Value:
    """Where each value of one column is among the sorted levels, or one past their end."""
    if x.dtype == np.int64:
        places = {"keys_int64s": levels.tolist(), "values_int64s": list(range(len(levels)))}
        return x.apply("LabelEncoder", default_int64=len(levels), **places)
    at = last_at_most(levels[np.newaxis], x)
    return where(take(levels, at, x.dtype).equals(x), at, len(levels))
