"""The test rows and the nested training subsets of a learning curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.arrays import Rows
from foldwise.data.sample import spread
from foldwise.errors import InputError
from foldwise.problem.dealing import Dealer
from foldwise.problem.folds import Split

MOST_TEST_ROWS = 10_000
LARGEST_DEFAULT = 20_000
FEWEST_ROWS = 10


def hold_out(dealer: Dealer) -> Split:
    """A quarter of the rows, up to `MOST_TEST_ROWS`: the latest ones, or whole groups, if that applies."""
    rows = np.arange(len(dealer.strata))
    share = min(0.25, MOST_TEST_ROWS / len(rows))
    split = dealer.split(*dealer.parts(rows, [1 - share, share]))
    if not len(split.train) or not len(split.test):
        raise InputError(dealer.too_few())
    return split


def choose_sizes(given: Any, available: int, classes: int) -> list[int]:
    """By default up to five sizes, each twice the last, that end at all the rows or `LARGEST_DEFAULT`."""
    if given is None:
        largest = min(available, LARGEST_DEFAULT)
        return [size for step in range(4, 0, -1) if (size := largest >> step) >= max(20, 5 * classes)] + [largest]
    texts = given.split(",") if isinstance(given, str) else np.atleast_1d(given).astype(str).tolist()
    if not texts or not all(text.strip().isdecimal() for text in texts):
        raise InputError(f"--sizes must be whole numbers of rows, such as 1000,3000, not {given!r}.")
    sizes, least = sorted({int(text) for text in texts}), max(FEWEST_ROWS, 2 * classes)
    if sizes[0] < least or sizes[-1] > available:
        wrong = sizes[0] if sizes[0] < least else sizes[-1]
        raise InputError(
            f"--sizes must lie from {least} to the {available:,} rows there are to train on, not {wrong:,}."
        )
    return sizes


def nested_subsets(dealer: Dealer, pool: Rows, sizes: Sequence[int]) -> list[Rows]:
    """Each subset holds the smaller ones. It is stratified; or the latest rows; or whole groups, but for one."""
    if dealer.time is not None:
        order = np.argsort(-dealer.time[pool], kind="stable")
    elif dealer.groups is not None:
        _, first, group = np.unique(dealer.groups[pool], return_index=True, return_inverse=True)
        order = np.argsort(np.argsort(spread(dealer.strata[pool[first]], dealer.rng))[group], kind="stable")
    else:
        order = spread(dealer.strata[pool], dealer.rng)
    return [np.sort(pool[order[:size]]) for size in sizes]
