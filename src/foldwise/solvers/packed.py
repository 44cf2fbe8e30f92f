"""Dense or sparse rows in one form, for compiled loops that take them one at a time."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix
from foldwise.solvers.compiled import U, hot

PADDING = 32  # dense rows are padded with zeros to whole unrolled vectors


class Packed(NamedTuple):
    values: Array  # float32, row after row
    columns: Array  # beside `values`; empty if the rows are dense
    starts: Array  # (rows + 1,)
    width: int  # that the vectors which meet these rows must have


def pack(X: Matrix) -> Packed:
    rows, columns = X.shape
    if sp.issparse(X):
        X = X.tocsr()
        return Packed(X.data.astype(np.float32), X.indices.astype(np.uint32), X.indptr.astype(U), columns)
    values = np.zeros((rows, -(-columns // PADDING) * PADDING), np.float32)
    values[:, :columns] = X
    width = values.shape[1]
    return Packed(values.ravel(), np.empty(0, np.uint32), np.arange(rows + 1, dtype=U) * U(width), width)


@hot
def dot(X: Packed, row: int, vectors: Array, which: int) -> float:
    """`X[row] @ vectors[which]`, in the precision of `vectors`."""
    start, count, total = X.starts[U(row)], X.starts[U(row + 1)] - X.starts[U(row)], vectors.dtype.type(0)
    if len(X.columns):
        for t in range(start, start + count):
            total += X.values[t] * vectors[U(which), X.columns[t]]
    else:
        for t in range(count):
            total += X.values[start + t] * vectors[U(which), t]
    return total


@hot
def add(X: Packed, row: int, amount: float, vectors: Array, which: int) -> None:
    """`vectors[which] += amount * X[row]`."""
    start, count, times = X.starts[U(row)], X.starts[U(row + 1)] - X.starts[U(row)], vectors.dtype.type(amount)
    if len(X.columns):
        for t in range(start, start + count):
            vectors[U(which), X.columns[t]] += times * X.values[t]
    else:
        for t in range(count):
            vectors[U(which), t] += times * X.values[start + t]
