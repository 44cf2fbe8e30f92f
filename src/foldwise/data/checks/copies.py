"""Find rows that were copied, as by oversampling, and tell them from rows that are equal by chance."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import pdtrc

from foldwise.arrays import Array, Rows, chunks
from foldwise.data.dataset import Features
from foldwise.data.groups import LARGEST_SHARE, apart

_RARE = 0.5  # a row is rare when chance would give it fewer twins than this
_MATERIAL = 0.01
_SIGNIFICANCE = 1e-3
_NEAR_COLUMNS = 50


def find_copies(features: Features, y: Array) -> Array | None:
    """A number for each row, shared by copies alone; None if chance explains every repeat."""
    hashes = _hash_rows(features)
    if np.diff(np.sort(hashes)).all():
        return None
    sets = pd.factorize(hashes)[0]
    sizes = np.bincount(sets)
    if not _enough(sizes > 1, sets, y):
        return None
    members = np.empty(len(sizes), np.intp)  # one row of each set
    members[sets] = np.arange(len(sets))

    # Where no class has many rows that stand alone, the columns may well restate each other, as one-hot
    # columns do, and so make a common row look rare. A value that other rows share then counts half.
    alone = np.bincount(y, sizes[sets] == 1) / np.bincount(y)
    weight = 1.0 if alone[np.bincount(y) >= len(y) / (4 * len(alone))].max() >= 0.5 else 0.5
    twins = len(y) * np.exp(-_surprise(features, members, sizes, weight))
    rare = twins < _RARE
    disputed = np.bincount(sets, y != y[members][sets]) > 0  # a copy keeps its label
    copied = rare & (sizes > 1) & ~disputed & (sizes <= max(2, LARGEST_SHARE * len(y)))
    extra = (sizes[copied] - 1).sum()
    # Chance gives half of the twins' sum in pairs. The whole sum leaves room for related columns.
    if not (_enough(copied, sets, y) and _exceeds(extra, twins[rare].sum())):
        return None
    if not sp.issparse(features.numbers):
        distinct_rows = members[rare]
        if not _exceeds(
            extra, _pairs_by_near_twins(features[distinct_rows], hashes[distinct_rows], sizes[rare])
        ):
            return None
    return apart(sets, ~copied[sets])


def _enough(repeated: Array, sets: Array, y: Array) -> bool:
    """Whether the repeated sets' extra rows are enough of any class to move a score."""
    extra = repeated[sets] * (1 - 1 / np.bincount(sets)[sets])
    return bool((np.bincount(y, extra) >= _MATERIAL * np.bincount(y)).any())


def _exceeds(count: int, expected: float) -> bool:
    return bool(count > 2 * expected and pdtrc(count - 1, expected) < _SIGNIFICANCE)


def _pairs_by_near_twins(features: Features, hashes: Array, sizes: Array) -> float:
    """The equal pairs to expect, judging by the pairs of distinct rows that differ in one cell alone.

    Related columns, like the votes of two parties, crowd rows together. That makes near twins along with
    twins, whereas copying makes twins only.
    """
    near_pairs, odds = 0.0, 0.0
    terms = zip(
        _columns(features), _weights(features.numbers.shape[1] + features.codes.shape[1]), strict=True
    )
    for column, weight in islice(terms, _NEAR_COLUMNS):
        cells = _mix(column)
        agreement = ((np.bincount(pd.factorize(cells)[0]) / len(cells)) ** 2).sum()
        without_column = np.bincount(pd.factorize(hashes - cells * weight)[0], sizes)
        near_pairs += ((without_column**2).sum() - (sizes**2).sum()) / 2
        odds += (1 - agreement) / agreement
    return near_pairs / odds if odds else 0.0


def _surprise(features: Features, members: Rows, sizes: Array, weight: float) -> Array:
    """Minus the log of each distinct row's chance, were its cells drawn from the other rows' columns."""
    rows = len(features)
    if sp.issparse(features.numbers):
        cells = features.numbers[members]
        owner = np.repeat(np.arange(len(members)), np.diff(cells.indptr))
        keys = pd.factorize(_mix(cells.data) * _weights(cells.shape[1])[cells.indices])[0]
        others = np.bincount(keys, sizes[owner])[keys] - sizes[owner]
        return np.bincount(owner, _cell_surprise(others, rows - sizes[owner], weight), len(members))
    total = np.zeros(len(members))
    for column in _columns(features):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        total += _cell_surprise(np.bincount(codes)[codes[members]] - sizes, rows - sizes, weight)
        if total.min() > 2 * np.log(rows / _SIGNIFICANCE):  # more columns cannot change the verdict
            break
    return total


def _cell_surprise(others: Array, rows: Array, weight: float) -> Array:
    return np.log((rows + 0.25) / (others + 0.25)) * np.where(others > 0, weight, 1)


def _columns(features: Features) -> Iterator[Array]:
    yield from features.numbers.T
    yield from features.codes.T


def _hash_rows(features: Features) -> Array:
    """64 bits a row, in integer arithmetic so that equal rows always agree."""
    numbers, codes = features.numbers, features.codes
    weights = _weights(numbers.shape[1] + codes.shape[1])
    if sp.issparse(numbers):
        sums = np.cumsum(_mix(numbers.data) * weights[numbers.indices])
        return np.diff(np.append(np.uint64(0), sums)[numbers.indptr])
    of_numbers, of_codes = np.split(weights, [numbers.shape[1]])
    bands = chunks(len(features), 50_000 // len(weights))
    return np.concatenate([_mix(numbers[rows]) @ of_numbers + _mix(codes[rows]) @ of_codes for rows in bands])


def _mix(numbers: Array) -> Array:
    """The bits of each number. Round ones differ only in high bits, which multiplying would push out."""
    bits = np.add(numbers, 0.0, dtype=np.float64).view(np.uint64)  # adding turns -0.0 into 0.0
    return bits + bits.byteswap()


def _weights(count: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
