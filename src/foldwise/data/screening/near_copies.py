"""Find copies that were rounded, jittered or stamped afresh."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows
from foldwise.data.features import Features
from foldwise.data.reading.cells import map_parts
from foldwise.data.screening.copies import MATERIAL, find_copies, hash_cells, hash_rows
from foldwise.data.screening.groups import LARGEST_SHARE, apart, linked
from foldwise.data.screening.space import Space, probed, squared_distances
from foldwise.data.screening.targets import Targets

_PATCH = 700
_SMALL_PATCH = 250  # for a long table, whose cost grows with the patch
_PASSES = 6  # a pair that one cut into patches parts is seldom parted by all
_RADII = 2.0 ** (np.arange(-36, 9) / 2)  # in spreads; each is the last times the root of two
_NEAR = 0.2  # of the distance between two random rows
_EVIDENCE = 12  # minus the log of a chance
_MANY_CASES = 75  # fewer tight clumps than this are clusters, unless they are small
_MOST_CATEGORIES = 20
_DISAGREEMENT = 0.1  # of the usual; if close rows differ more in their targets, what little differs tells them apart


def find_near_copies(space: Space, targets: Targets) -> Array | None:
    """A number for each row, shared by near copies alone; None if there are none, or few."""
    if not len(space.columns):
        return None
    y, classes = targets.classes, targets.by_class
    patches = map_parts(partial(_probe, space), probed(classes), len(y))
    sets = _close_rows(space, targets, classes, patches)
    if sets is None:
        sets = _stamped_rows(space, targets, np.unique(np.concatenate([rows for each in patches for rows in each])))
    if sets is None:
        return None
    sets = apart(sets, np.bincount(sets)[sets] > max(2, LARGEST_SHARE * len(y)))
    if sets.max() + 1 < min(_MANY_CASES, len(y) / 4.5):
        return None
    extra = np.bincount(y, pd.Series(sets).duplicated())
    return sets if (extra > MATERIAL * targets.class_sizes).any() else None


def _probe(space: Space, rows: Rows, seed: int = 0) -> list[Rows]:
    """Two patches of a class, cut by different columns, in case one of those is a stamp."""
    if len(rows) <= _PATCH:
        return [rows]
    rng, columns = np.random.default_rng(seed), _cutting_columns(space)
    return [next(space.patches(rows, _PATCH, half, rng)) for half in (columns[::2], columns[1::2]) if len(half)]


def _cutting_columns(space: Space) -> Rows:
    return space.columns[: max(2, np.count_nonzero(space.distinct >= space.distinct[0] / 10))]


def _close_rows(
    space: Space, targets: Targets, classes: Sequence[Rows], patches: Sequence[Sequence[Rows]]
) -> Array | None:
    if len(space.columns) < 2 or (radius := _radius(space, patches)) is None:
        return None
    # A patch may lie on a natural clump, such as a standard size, so other patches must bear it out.
    others = ([_probe(space, rows, seed) for rows in probed(classes)] for seed in (1, 2))
    if len(classes[-1]) > _PATCH and not all(_radius(space, each) for each in others):
        return None
    rng, columns = np.random.default_rng(0), _cutting_columns(space)
    mixed = islice(space.patches(np.arange(len(targets)), 2 * _PATCH, columns, rng), 4)
    first, second = np.hstack([_pairs_within(space, patch, radius) for patch in mixed])
    # Rows that are equal but for one measurement have close targets anyway, so only equal ones are evidence.
    one_apart = 2 * ((space.values(first) != space.values(second)).sum(axis=1) < 2).sum() > len(first)
    if not (targets.exactly() if one_apart else targets).agree(first, second, _DISAGREEMENT):
        return None
    sets = np.arange(len(targets))
    for rows in classes:
        sets[rows] = rows[_linked_within(space, rows, radius, rng)]
    return pd.factorize(sets)[0]


def _linked_within(space: Space, rows: Rows, radius: float, rng: np.random.Generator) -> Rows:
    """For each of `rows`, the place among them of the first to which a chain of close rows leads."""
    pairs, count = [], len(rows)
    for _ in range(_PASSES if len(rows) > _PATCH else 1):
        patches = space.patches(
            rows, _PATCH if len(rows) <= 20 * _PATCH else _SMALL_PATCH, _cutting_columns(space), rng
        )
        pairs += [np.searchsorted(rows, _pairs_within(space, patch, radius)) for patch in patches]
        before, sets = count, linked(np.hstack(pairs), len(rows))
        count = int(sets.max()) + 1
        if before - count < 0.02 * (len(rows) - count):  # so few were parted that another pass would add nothing
            break
    return np.unique(sets, return_index=True)[1][sets]


def _radius(space: Space, patches: Sequence[Sequence[Rows]]) -> float | None:
    """The distance within which rows are copies, as all the classes show it together or one does alone."""
    limit = _NEAR * np.sqrt(2 * len(space.columns))

    def count(of_class: Sequence[Rows]) -> Array:
        return np.vstack([_neighbours(space, rows, 8 * limit) for rows in of_class])

    counts = map_parts(count, patches, len(space.features))
    radii = (_empty_ring(each, limit) for each in (np.vstack(counts), *counts))
    return next(filter(None, radii), None)


def _neighbours(space: Space, rows: Rows, reach: float) -> Array:
    """(distinct rows, radii): how many other distinct rows lie within each radius."""
    rows = rows[np.unique(_hashes(space, rows), return_index=True)[1]]
    squares = _squares(space, rows).astype(np.float32)
    np.fill_diagonal(squares, np.inf)
    np.clip(squares, _RADII[0] ** 2 / 2, min(reach, _RADII[-1]) ** 2 * 2, out=squares)
    ring = np.frexp(squares)[1] + round(-2 * np.log2(_RADII[0]))  # a square doubles from one radius to the next
    width = len(_RADII) + 2
    counts = np.bincount((ring + width * np.arange(len(rows))[:, None]).ravel(), minlength=width * len(rows))
    return counts.reshape(-1, width).cumsum(axis=1)[:, : len(_RADII)]


def _empty_ring(neighbours: Array, limit: float) -> float | None:
    """The radius within which many rows have neighbours, though few have any in a wide ring around it.

    Rows that are close by chance, in any number of dimensions, have more neighbours in the ring than within.
    """
    best, radius = float(_EVIDENCE), None
    near = int(np.count_nonzero(limit >= _RADII))
    neighbours = neighbours[neighbours[:, min(near + 5, len(_RADII) - 1)] > 0]
    for steps in (2, 4, 6):  # a ring that reaches twice, four and eight times as far
        inner, outer = neighbours[:, :-steps][:, :near], neighbours[:, steps:][:, :near]
        clumps = ((inner > 0) / (1 + inner)).sum(axis=0)  # each row counts as its share of its clump
        in_ring = ((outer > inner) / (1 + inner) / 2).sum(axis=0)
        evidence = np.where(clumps >= 3 * in_ring, _surprise(clumps, in_ring, 2 ** (-steps / 2)), 0)
        if evidence.max() > best:
            best, radius = evidence.max(), float(_RADII[evidence.argmax()])
    return radius


def _surprise(hits: Array, misses: Array, chance: float) -> Array:
    """Minus the log of Chernoff's bound on so many hits, where each try has this chance."""
    hits, misses = hits + 1e-9, misses + 1e-9
    tries = hits + misses
    return hits * np.log(hits / tries / chance) + misses * np.log(misses / tries / (1 - chance))


def _pairs_within(space: Space, rows: Rows, radius: float) -> Array:
    """(2, pairs). Rows that are equal may be so by chance, which is for `find_copies` to judge."""
    hashes = _hashes(space, rows)
    pairs = np.array(np.divmod(np.flatnonzero(_squares(space, rows) <= radius**2), len(rows)))
    return rows[pairs[:, hashes[pairs[0]] < hashes[pairs[1]]]]


def _squares(space: Space, rows: Rows) -> Array:
    points = space.points(rows)
    squares = squared_distances(points, points)
    if space.features.codes.shape[1]:
        unequal = np.zeros(squares.shape, np.uint8)
        for codes in np.ascontiguousarray(space.features.codes[rows, :_MOST_CATEGORIES].T):
            unequal += (codes[:, None] != codes).view(np.uint8)
        squares += 2 * unequal  # as far apart as two random numbers
    return squares


def _hashes(space: Space, rows: Rows) -> Array:
    return hash_rows(Features(space.values(rows), space.features.codes[rows, :_MOST_CATEGORIES]))


def _stamped_rows(space: Space, targets: Targets, sample: Rows) -> Array | None:
    """Copies that differ in their dates alone, or in one other column too."""
    features = space.features
    sampled = _without(features[sample], features.dates)
    trials = [features.dates] if features.dates else []
    if (stamp := _stamp(sampled)) is not None:
        others = np.setdiff1d(np.arange(features.numbers.shape[1] + features.codes.shape[1]), features.dates)
        trials.append((*features.dates, int(others[stamp])))
    for stamps in trials:
        if _copies_without(features[sample], targets[sample], stamps) is not None:
            return _copies_without(features, targets, stamps)
    return None


def _stamp(features: Features) -> int | None:
    """The one column without which far more rows are equal than without any other."""
    cells = hash_cells(features)
    if not 4 <= cells.shape[1] <= 200:
        return None
    whole = cells.sum(axis=1)
    remainders = np.sort(whole - cells.T, axis=1)
    gained = len(np.unique(whole)) - 1 - (remainders[:, 1:] != remainders[:, :-1]).sum(axis=1)
    second, first = np.argsort(gained)[-2:]
    return int(first) if gained[first] >= 5 + 10 * gained[second] else None


def _copies_without(features: Features, targets: Targets, stamps: Sequence[int]) -> Array | None:
    rest = _without(features, stamps)
    if rest.numbers.shape[1] + rest.codes.shape[1] < 2 or (sets := find_copies(rest, targets)) is None:
        return None
    originals, hashes = np.unique(sets, return_index=True)[1][sets], hash_rows(features)
    restamped = np.flatnonzero(hashes != hashes[originals])
    agreed = targets.exactly().agree(restamped, originals[restamped], _DISAGREEMENT)
    return sets if len(restamped) and agreed else None


def _without(features: Features, columns: Sequence[int]) -> Features:
    """`columns` count through the numbers and on through the codes."""
    width = features.numbers.shape[1]
    numbers = np.delete(features.numbers, [at for at in columns if at < width], axis=1)
    codes = np.delete(features.codes, [at - width for at in columns if at >= width], axis=1)
    return replace(features, numbers=numbers, codes=codes, dates=())
