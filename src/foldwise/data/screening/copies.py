"""Find rows that were copied, as by oversampling, and tell them from rows that are equal by chance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Matrix, Rows, chunks, is_sparse
from foldwise.data.features import Features
from foldwise.data.reading.cells import map_parts
from foldwise.data.screening.groups import LARGEST_SHARE, apart
from foldwise.data.screening.targets import Targets

_RARE = 0.5  # a row is rare when chance would give it fewer twins than this
MATERIAL = 0.01  # of a class; fewer copies cannot move a score by a point
_SIGNIFICANCE = 1e-3


@dataclass(frozen=True)
class _Repeats:
    """The sets of equal rows, and how far chance explains them."""

    sets: Array  # (rows,) numbers from 0
    sizes: Array  # this and the next three are (sets,)
    classes: Array  # of one row in the set
    unlikely: Array  # whether it repeats, though chance would seldom give its row a twin
    agreed: Array  # whether its rows share one label, as copies do
    by_chance: float  # the unlikely repeats to expect nonetheless

    def explains(self, count: float, share: float = 1.0) -> bool:
        """Whether chance explains `count` repeats, among a `share` of all pairs of rows."""
        from scipy.special import pdtrc  # Poisson's upper tail; slow to import, and most tables never get here

        # Twins with different labels are no copies. As many others will agree by luck, and the greater their
        # share, the more the columns crowd rows beyond what `by_chance` reckons.
        disputed = ~self.agreed[self.unlikely]
        count, expected = count - share * disputed.sum(), share * self.by_chance
        margin = 2 + 20 * disputed.mean()
        return bool(count <= margin * expected or pdtrc(np.ceil(count) - 1, expected) >= _SIGNIFICANCE)


def comparable(features: Features) -> Features:
    """With each text as codes. It stands twice, since equal texts are far less likely than equal categories."""
    if not features.texts:
        return features
    codes = features.all_codes()
    return Features(features.numbers, np.hstack([codes, codes[:, features.codes.shape[1] :]]), features.dates)


def find_copies(features: Features, targets: Targets) -> Array | None:
    """A number for each row, shared by copies alone; None if chance explains the repeats or they are few."""
    material = np.maximum(1, MATERIAL * targets.class_sizes)
    if (repeats := _find_repeats(features, targets, material.min())) is None:
        return None
    extra = np.bincount(repeats.classes, (repeats.unlikely & repeats.agreed) * (repeats.sizes - 1), len(material))
    if (extra < material).all() or repeats.explains(extra.sum()):
        return None
    return apart(repeats.sets, ~repeats.unlikely[repeats.sets])


def find_shared_copies(pooled: Features, targets: Targets, trained: int) -> Array:
    """Which rows after the `trained` first are copies of one of those; none if chance explains them or they are few."""
    tested = targets.classes[trained:]
    material, none = np.maximum(1, MATERIAL * np.bincount(tested)), np.zeros(len(tested), bool)
    if (repeats := _find_repeats(pooled, targets, material.min())) is None:
        return none
    of_train, of_test = np.split(repeats.sets, [trained])
    copied = (repeats.unlikely & repeats.agreed)[of_test] & np.isin(of_test, of_train)
    shared, across = np.bincount(tested, copied), 2 * trained * len(tested) / len(targets) ** 2
    if (shared < material).all() or repeats.explains(shared.sum(), across):
        return none
    # Whether a row is scored must not depend on its label, so a twin with another label is set aside too.
    return repeats.unlikely[of_test] & np.isin(of_test, of_train)


def _find_repeats(features: Features, targets: Targets, fewest: float) -> _Repeats | None:
    """None if the unlikely repeats are surely under `fewest`."""
    if not _may_repeat(features, fewest):
        return None
    sets, y = pd.factorize(hash_rows(features))[0], targets.codes
    sizes = np.bincount(sets)
    if len(y) - len(sizes) < fewest:
        return None
    members = np.empty(len(sizes), np.intp)  # one row of each set
    members[sets] = np.arange(len(sets))

    variables: list[Array] = []
    if is_sparse(features.numbers):
        surprise = _sparse_surprise(features.numbers[members], sizes)
    else:
        variables, surprise = _dense_surprise(_variables(features, members), sizes)
    twins = len(y) * np.exp(-surprise)
    rare = twins < _RARE
    unlikely = rare & (sizes > 1) & (sizes <= max(2, LARGEST_SHARE * len(y)))
    if (sizes[unlikely] - 1).sum() < fewest:
        return None
    by_chance = max(twins[rare].sum(), _pairs_by_near_twins([codes[rare] for codes in variables], sizes[rare]))
    agreed = np.bincount(sets, y != y[members][sets]) == 0
    return _Repeats(sets, sizes, targets.classes[members], unlikely, agreed, by_chance)


def _may_repeat(features: Features, count: float) -> bool:
    """False if fewer rows than `count` repeat another. Three varied columns are usually enough to tell."""
    numbers = features.numbers
    if is_sparse(numbers):
        return True
    head = np.sort(numbers[:1000], axis=0)
    varied = np.argsort((head[1:] > head[:-1]).sum(axis=0))[-3:]
    weights = _weights(len(varied))

    def short_hashes(rows: slice) -> Array:
        hashes = np.zeros(rows.stop - rows.start, np.uint64)
        for at, weight in zip(varied, weights, strict=True):
            hashes += _mix(numbers[rows, at]) * weight
        return (hashes >> 32).astype(np.uint32)  # which sort in half the time

    hashes = np.concatenate(map_parts(short_hashes, chunks(len(numbers), 32_768), len(numbers)))
    hashes.sort()
    return bool(np.count_nonzero(hashes[1:] == hashes[:-1]) >= count)


def _variables(features: Features, rows: Rows) -> Iterator[Array]:
    """Each column as codes. A run of one-hot columns is one variable, or its rows would all look rare."""
    run = np.zeros(len(rows), np.intp)
    for column in (*features.numbers.T, *features.codes.T):
        codes = pd.factorize(column[rows], use_na_sentinel=False)[0]
        if codes.max() > 1:
            yield codes
        elif (joint := pd.factorize(2 * run + codes)[0]).max() <= run.max() + 1:
            run = joint
        else:
            yield run
            run = codes
    yield run


def _dense_surprise(variables: Iterable[Array], sizes: Array) -> tuple[list[Array], Array]:
    """Minus the log of each distinct row's chance, were its cells drawn from the other rows' columns.

    Also returns the variables, unless the first of them already rule out chance for every row.
    """
    seen, total, rows = [], np.zeros(len(sizes)), sizes.sum()
    for codes in variables:
        total += _cell_surprise(np.bincount(codes, sizes)[codes] - sizes, rows - sizes)
        if total.min() > 2 * np.log(rows / _SIGNIFICANCE):
            return [], total
        seen.append(codes.astype(np.min_scalar_type(codes.max())))
    return seen, total


def _sparse_surprise(rows: Matrix, sizes: Array) -> Array:
    """The same from the stored cells alone, which can only make a row look more common."""
    owner = np.repeat(np.arange(len(sizes)), np.diff(rows.indptr))
    cells = pd.factorize(_mix(rows.data) * _weights(rows.shape[1])[rows.indices])[0]
    others = np.bincount(cells, sizes[owner])[cells] - sizes[owner]
    return np.bincount(owner, _cell_surprise(others, sizes.sum() - sizes[owner]), len(sizes))


def _cell_surprise(others_alike: Array, others: Array) -> Array:
    return np.log((others + 0.25) / (others_alike + 0.25))


def _pairs_by_near_twins(variables: list[Array], sizes: Array) -> float:
    """The equal pairs to expect, judging by the pairs of distinct rows that differ in one variable alone.

    Related columns, like the votes of two parties, crowd rows together. That makes near twins along with
    twins, whereas copying makes twins only.
    """
    weighted = list(zip(variables, _weights(len(variables)), strict=True))
    hashes = sum(codes * weight for codes, weight in weighted)
    near_pairs, odds = 0.0, 0.0
    for codes, weight in weighted:
        alike_elsewhere = np.bincount(pd.factorize(hashes - codes * weight)[0], sizes)
        near_pairs += ((alike_elsewhere**2).sum() - (sizes**2).sum()) / 2
        odds += 1 / ((np.bincount(codes) / len(codes)) ** 2).sum() - 1  # that two rows differ in it
    return near_pairs / odds if odds else 0.0


def hash_rows(features: Features) -> Array:
    """64 bits a row, in integer arithmetic so that equal rows always agree."""
    numbers, codes = features.numbers, features.codes
    weights = _weights(numbers.shape[1] + codes.shape[1])
    if is_sparse(numbers):
        sums = np.cumsum(_mix(numbers.data) * weights[numbers.indices])
        return np.diff(np.append(np.uint64(0), sums)[numbers.indptr])
    of_numbers, of_codes = np.split(weights, [numbers.shape[1]])
    bands = chunks(len(features), 200_000 // len(weights))
    return np.concatenate(
        map_parts(lambda rows: _mix(numbers[rows]) @ of_numbers + _mix(codes[rows]) @ of_codes, bands, len(features))
    )


def hash_cells(features: Features) -> Array:
    """(rows, columns) of dense features. A row's sum is its hash."""
    cells = np.hstack([_mix(features.numbers), _mix(features.codes)])
    return cells * _weights(cells.shape[1])


def _mix(numbers: Array) -> Array:
    """The bits of each number. Round ones differ only in high bits, which multiplying would push out."""
    bits = np.add(numbers, 0.0, dtype=np.float64).view(np.uint64)  # adding turns -0.0 into 0.0
    return bits + bits.byteswap()


def _weights(count: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
