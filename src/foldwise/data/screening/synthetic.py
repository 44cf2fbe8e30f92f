"""Find rows that were made up on the line between two others of their class, as SMOTE and its variants do."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.arrays import Array, Rows, chunks
from foldwise.data.reading.cells import map_parts
from foldwise.data.screening.likeness import drawn, ranks_of
from foldwise.data.screening.space import Space, probed
from foldwise.data.screening.targets import Targets

_TRIED = 48  # rows of a class that are tried before all of them are
_PROBED_CELLS = 400_000  # of a class, among which their neighbours are sought at first; a row counts as ten at least
_EVIDENCE = 11  # minus the log of the chance that a row lies so close to one given line; 1,200 are tried
_FEWEST = 5
_BUNDLE = 8
_MATERIAL = 0.08  # of a class; a designed experiment has a few rows in line too


@dataclass(frozen=True)
class _Search:
    patch: int  # the rows among which neighbours are sought
    near_ends: int = 8  # the nearer end of a row's line is one of this many neighbours
    far_ends: int = 150
    own_units: bool = True  # whether neighbours are sought in the columns' own units too


# Where rows were made in great numbers, most lie between close neighbours, and a hasty search thins them cheaply.
_HASTY = _Search(400, near_ends=2, far_ends=12, own_units=False)
_THOROUGH = (_Search(1500), _Search(20_000))


@dataclass(frozen=True)
class _Ruler:
    """The columns in which lying on a line is evidence, and how exactly they are written."""

    columns: Rows  # of the space
    steps: Array  # (columns,) the least difference between two values
    freedom: Array  # (columns,) how many steps a column strays from what the finer columns say of it
    weights: Array  # (columns,) these put columns on one scale, and discount those that are coarsely rounded

    @classmethod
    def of(cls, values: Array) -> Self | None:
        gaps = np.diff(np.sort(values, axis=0), axis=0)
        steps = np.where(gaps > 0, gaps, np.inf).min(axis=0)
        steps = np.maximum(steps, 2e-7 * np.median(abs(values), axis=0) + 1e-6 * values.std(axis=0))  # float32's
        varied = np.flatnonzero((gaps > 0).sum(axis=0) >= min(20, len(values) / 2))
        strays = _own_spreads(values[:, varied], steps[varied])
        columns, strays = varied[strays > 0], strays[strays > 0]
        if len(columns) < 2:
            return None
        steps = steps[columns]
        if len(columns) == 2 and _in_full_precision(values[:, columns]):  # only then is one column evidence enough
            steps = 1e-9 * abs(values[:, columns]).max(axis=0)
        return cls(columns, steps, strays / steps, 1 / np.maximum(values[:, columns].std(axis=0), 100 * steps))


def _in_full_precision(values: Array) -> bool:
    """Whether the numbers were neither rounded nor held as float32."""
    return all(
        np.mean([float(f"{cell:.11g}") != cell != float(np.float32(cell)) for cell in cells]) > 0.9
        for cells in values[:50].T
    )


def find_synthetic(space: Space, targets: Targets) -> Array | None:
    """Whether each row is synthetic; None if none is, or few."""
    classes = [rows for rows in targets.by_class if len(rows) >= 2 * _FEWEST]
    if len(space.columns) < 2 or not classes:
        return None
    suspects, most = probed(classes), _PROBED_CELLS // max(10, len(space.columns))
    if not any(map_parts(lambda rows: _shows_signs(space, rows, most), suspects, len(targets))):
        return None
    synthetic = np.zeros(len(targets), bool)
    for rows in classes:
        if _shows_signs(space, rows, 8 * most):
            made = np.setdiff1d(rows, _originals(space, rows), assume_unique=True)
            synthetic[made] = len(made) >= max(_FEWEST, _MATERIAL * len(rows))
    return synthetic if synthetic.any() else None


def _shows_signs(space: Space, rows: Rows, most: int) -> bool:
    """A patch is searched, since a random sample of a long table would lack the ends of the lines."""
    patch = next(space.patches(rows, most, space.columns, np.random.default_rng(0)))
    values = space.values(patch[drawn(len(patch), most)])
    ruler = _Ruler.of(values[:1000])
    return ruler is not None and _between(values[:_TRIED], values, ruler, _THOROUGH[-1]).sum() >= 2


def _originals(space: Space, rows: Rows) -> Rows:
    """Taking out the rows between others leaves the ends of every line, so it can be done a patch at a time."""
    rng, ruler = np.random.default_rng(0), _Ruler.of(space.values(rows[drawn(len(rows), 1000)]))
    if ruler is None:
        return rows
    for search in (_HASTY, *_THOROUGH):
        while True:
            before, left = len(rows), []
            for patch in space.patches(rows, search.patch, space.columns[ruler.columns], rng):
                values = space.values(patch)
                left.append(patch[~_between(values, values, ruler, search)])
            rows = np.concatenate(left)
            if len(rows) > 0.9 * before:
                break
        if before <= search.patch and search is not _HASTY:
            break
    return rows


def _between(queries: Array, values: Array, ruler: _Ruler, search: _Search) -> Array:
    """Whether each query lies between two of `values`.

    An oversampler pairs rows that are neighbours in the columns' own units or on one scale, so both are searched.
    """
    found = np.zeros(len(queries), bool)
    if len(values) < 3:
        return found
    middle, on_one_scale = values.mean(axis=0), np.zeros(values.shape[1])
    on_one_scale[ruler.columns] = ruler.weights
    measured, spreads = values[:, ruler.columns], values.std(axis=0)
    units_differ = spreads.max() > 1.5 * spreads.min() or len(ruler.columns) < len(spreads)
    for weights in (on_one_scale, 1 / spreads.max(initial=1e-100))[: 2 if search.own_units and units_differ else 1]:
        points, pending = ((values - middle) * weights).astype(np.float32), np.flatnonzero(~found)
        for part in chunks(len(pending), min(500, 4_000_000 // len(values))):
            rows = queries[pending[part]]
            nearest = _nearest(((rows - middle) * weights).astype(np.float32), points, search.far_ends)
            offsets = measured[nearest] - rows[:, None, ruler.columns]
            found[pending[part]] = _on_a_line(offsets, ruler, search.near_ends)
    return found


def _nearest(queries: Array, points: Array, count: int) -> Array:
    """(queries, neighbours), the nearest first."""
    # A query's own length adds the same to each of its distances, so it is left out.
    distances = -2 * queries @ points.T
    distances += np.einsum("ij,ij->i", points, points)
    return _smallest(distances, min(count, len(points)))


def _smallest(values: Array, count: int) -> Array:
    """The places of each row's smallest values, in order. They lie in the bundles whose least values are smallest."""
    bundles = values.shape[1] // _BUNDLE
    if bundles > 4 * count:
        whole = bundles * _BUNDLE
        best = _smallest(values[:, :whole].reshape(len(values), _BUNDLE, bundles).min(axis=1), count)
        rest = np.tile(np.arange(whole, values.shape[1]), (len(values), 1))
        places = np.hstack([*(best + at * bundles for at in range(_BUNDLE)), rest])
    else:
        places = np.argpartition(values, count - 1, axis=1)[:, :count]
    chosen = np.take_along_axis(values, places, axis=1)
    return np.take_along_axis(places, _smallest(chosen, count) if bundles > 4 * count else chosen.argsort(), axis=1)


def _on_a_line(offsets: Array, ruler: _Ruler, near_ends: int) -> Array:
    """`offsets` is (rows, neighbours, columns): where each row's neighbours lie as seen from it."""
    directions = offsets * ruler.weights
    directions /= np.sqrt(np.einsum("ijk,ijk->ij", directions, directions))[:, :, None] + 1e-300
    near = offsets[:, : near_ends + 1]  # a row's first neighbour is itself
    cosines = directions[:, : near_ends + 1] @ directions.transpose(0, 2, 1)
    far = np.take_along_axis(offsets, cosines.argmin(axis=2)[:, :, None], axis=1)
    near, far = near / ruler.steps, far / ruler.steps
    along = far - near
    share = -(near * along).sum(axis=2) / ((along**2).sum(axis=2) + 1e-300)
    on_line = (abs(near + share[:, :, None] * along) <= 1.5).all(axis=2) & (share > 0) & (share < 1)
    # Each column that is matched to a step is evidence, but for the one that fixes the place along the line.
    evidence = np.log(np.minimum(abs(near), abs(far)).clip(1, ruler.freedom))
    return (on_line & (evidence.sum(axis=2) - evidence.max(axis=2) >= _EVIDENCE)).any(axis=1)


def _own_spreads(values: Array, steps: Array) -> Array:
    """Each column's spread once the finer columns are regressed out.

    It is 0 for a sum of others and for a rising or falling function of one, since those are in line anyway.
    """
    own = np.zeros(values.shape[1])
    if len(own) < 2:
        return own
    spreads, residuals = values.std(axis=0), values - values.mean(axis=0)
    in_step = abs(np.corrcoef(ranks_of(values).T)) > 0.998
    for at in np.argsort(steps / spreads):
        residual = residuals[:, at]
        if residual.std() > max(0.01 * spreads[at], steps[at]) and not in_step[at, own > 0].any():
            own[at] = residual.std()
            residuals = residuals - np.outer(residual, residual @ residuals) / (residual @ residual)
    return own
