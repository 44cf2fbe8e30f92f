"""Sums over a table's rows, taken in float64 a block at a time.

A block stays in the cache, and the blocks go to different threads. Their bounds depend on the table alone, so the
sums do not depend on the number of threads.
"""

from collections.abc import Callable
from typing import Any

from foldwise.arrays import Array, chunks
from foldwise.workers import Workers

CELLS = 250_000
ROWS_PER_COLUMN = 10  # so that the blocks' Gram matrices, all told, are far smaller than the table


def blocks(X: Array) -> list[slice]:
    columns = max(1, X.shape[1])
    return chunks(len(X), max(CELLS // columns, ROWS_PER_COLUMN * columns))


def over_blocks(function: Callable[[slice], Any], X: Array, workers: Workers) -> list[Any]:
    """`function` of each block's rows."""
    parts = blocks(X)
    return workers.map(function, parts) if len(parts) > 1 else [function(part) for part in parts]


def summed(function: Callable[[slice], Array], X: Array, workers: Workers) -> Array:
    """The sum of `function` over the blocks."""
    first, *others = over_blocks(function, X, workers)
    return sum(others, first)


def gram_of(block: Callable[[slice], Array], X: Array, workers: Workers) -> Array:
    """`Z.T @ Z`, where `block` gives the rows of Z for some of those of `X`."""

    def product(rows: slice) -> Array:
        Z = block(rows)
        return Z.T @ Z

    return summed(product, X, workers)
