"""Find runs of adjacent rows that were measured on one subject, where no column says so."""

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows, chunks
from foldwise.data.screening.likeness import drawn, ranks_of
from foldwise.data.screening.space import Space, squared_distances
from foldwise.data.screening.targets import Targets

_PAIRS = 1500
_CELLS = 4_000_000
_FEWEST_RUNS = 16  # fewer are clusters, or the parts of a sorted file
_MOST_COMPARED = 200
_FEWEST_VALUES = 6
_ALIKE = 0.75  # the squared distance between adjacent rows, over that between rows further apart in the file
_APART = 0.15  # of the squared distance between two subjects; runs that are closer are taken for one
_OTHER_CLASS = 0.25  # how much a subject's targets may differ, as a share of the usual difference
_OTHER_VALUE = 0.6  # a measurement varies within a subject where a class would not


def find_runs(space: Space, targets: Targets, groups: Array | None) -> Array | None:
    """A number for each row, shared by its run. Rows that share one of `groups` already are no evidence."""
    y = targets.classes
    if len(y) < 2 * _FEWEST_RUNS or len(space.columns) < 2:
        return None
    first = np.sort(drawn(len(y) - 1, _PAIRS))
    first = first if groups is None else first[groups[first] != groups[first + 1]]
    later = (first + max(_FEWEST_RUNS // 2, len(y) // _FEWEST_RUNS)) % len(y)
    values = space.values(np.concatenate([first, first + 1, later]))
    here, beside, _ = np.split(values, 3)
    if targets.ranks is not None:  # the file may be sorted by its target
        here, beside = (
            np.column_stack([here, targets.values[first]]),
            np.column_stack([beside, targets.values[first + 1]]),
        )
    columns = _unsorted_columns(space, here, beside, y[first], y[first] == y[first + 1])
    if len(columns) < 2:
        return None
    here, beside, beyond = np.split(ranks_of(values[:, columns]), 3)
    steps, same_class = ((here - beside) ** 2).sum(axis=1), y[first] == y[first + 1]
    leaps = ((here - beyond) ** 2).sum(axis=1)[y[first] == y[later]]
    if len(leaps) < 10:  # as when each of many classes is one block of the file
        return None
    if not (_far_smaller(steps[same_class], leaps) and _keeps_to_a_target(first, steps, targets)):
        return None
    points = ranks_of(space.values(np.arange(len(y)))[:, columns])
    within = _within(steps[same_class], leaps.mean())
    runs = _join_neighbours(points, y, within, leaps.mean())
    many = runs.max() < 0.8 * len(y) and _many_differ(points, runs, within)
    return runs if many and not _sorted_by_category(space, runs) else None


def _unsorted_columns(space: Space, here: Array, beside: Array, y: Array, same_class: Array) -> Rows:
    """The varied columns, less any by which the file is sorted and those that go with it. A target may come last."""
    ups, downs = (beside > here)[same_class].sum(axis=0), (beside < here)[same_class].sum(axis=0)
    # In a long file a key seldom changes from one row to the next, but it does from one sampled row to the next.
    strides = np.sign(np.diff(here, axis=0))[y[1:] == y[:-1]]
    keys = np.flatnonzero(_one_way(ups, downs) | _one_way((strides > 0).sum(axis=0), (strides < 0).sum(axis=0)))
    usable = space.distinct >= _FEWEST_VALUES
    if len(keys):
        ranks = ranks_of(here) - 0.5
        ranks /= np.linalg.norm(ranks, axis=0) + 1e-9
        usable &= (abs(ranks[:, keys].T @ ranks[:, : len(usable)]) < 0.7).all(axis=0)
        # Sorting by a measurement brings rows that are alike together. A clock rises too, but by even steps.
        for key in keys[(ups + downs)[keys] > 0.9 * same_class.sum()]:
            rises = abs(beside - here)[same_class, key]
            if (here[:, key] % 1).any() and np.quantile(rises, 0.75) > 2 * np.quantile(rises, 0.25):
                usable[:] = False
    return np.flatnonzero(usable)


def _one_way(ups: Array, downs: Array) -> Array:
    return abs(ups - downs) > np.maximum(2.5 * np.sqrt(ups + downs), 0.3 * (ups + downs))


def _far_smaller(steps: Array, leaps: Array) -> bool:
    if len(steps) < 10:
        return False
    error = np.sqrt(steps.var() / len(steps) + leaps.var() / len(leaps))
    return bool(steps.mean() < min(_ALIKE * leaps.mean(), leaps.mean() - 4 * error))


def _keeps_to_a_target(first: Rows, steps: Array, targets: Targets) -> bool:
    """Whether the most alike of the adjacent rows nearly always have one class or close targets, as a subject's do."""
    alike = first[steps <= np.quantile(steps, 0.3)]
    return targets.agree(alike, alike + 1, _OTHER_VALUE if targets.continuous else _OTHER_CLASS)


def _many_differ(points: Array, runs: Array, within: float) -> bool:
    """Whether there are many runs, if those with one centre count once: a cluster may return in each class."""
    sizes: Array = np.bincount(runs)
    if len(sizes) <= _MOST_COMPARED:
        centres = pd.DataFrame(points).groupby(runs).mean().to_numpy(np.float64)
        noise = within / 2 * (1 / sizes[:, None] + 1 / sizes)
        alike = squared_distances(centres, centres) <= 2 * noise + within / 4
        sizes = np.bincount(np.where(alike, sizes, 0).argmax(axis=1), sizes)  # each joins its largest twin
    return bool(sizes.sum() ** 2 / (sizes**2).sum() >= 0.7 * _FEWEST_RUNS and np.count_nonzero(sizes) >= _FEWEST_RUNS)


def _sorted_by_category(space: Space, runs: Array) -> bool:
    """Whether the runs are the levels of a category. That is no subject, or it would have made the groups."""
    starts = np.diff(runs) != 0
    for codes in space.features.codes.T:
        changes = np.diff(codes) != 0
        if changes.sum() < len(np.unique(codes)) and (changes & starts).sum() >= 0.7 * starts.sum():
            return True
    return False


def _within(steps: Array, between: float) -> float:
    """The squared distance between two rows of a subject, from steps of which some lead to the next subject."""
    within = np.quantile(steps, 0.25)
    for _ in range(5):
        within = steps[steps <= max(2 * within, (within + between) / 3)].mean()
    return float(within)


def _join_neighbours(points: Array, y: Array, within: float, between: float) -> Array:
    """Ward's clustering of adjacent runs only. Each round joins the pairs that are closer than those beside them."""
    starts, sums = np.arange(len(y)), points.astype(np.float64)
    while True:
        sizes = np.diff(starts, append=len(y))
        squares = (np.diff(sums / sizes[:, None], axis=0) ** 2).sum(axis=1)
        noise = within / 2 * (1 / sizes[:-1] + 1 / sizes[1:])  # what `squares` would be for one subject
        allowed = (squares <= 2 * noise + _APART * (between - within)) & (y[starts[:-1]] == y[starts[1:]])
        if not allowed.any():
            return np.repeat(np.arange(len(starts)), sizes)
        cost = np.where(allowed, squares * sizes[:-1] * sizes[1:] / (sizes[:-1] + sizes[1:]), np.inf)
        cost = np.concatenate([[np.inf], cost, [np.inf]])
        joined = allowed & (cost[1:-1] <= cost[:-2]) & (cost[1:-1] <= cost[2:])
        kept = np.flatnonzero(np.append(True, ~joined))
        starts, sums = starts[kept], np.add.reduceat(sums, kept)


def find_members(space: Space, runs: Array) -> Array:
    """Which of the rows after the `len(runs)` first seem to belong to one of those runs.

    The yardstick is how near the runs' own rows come to the centre of another run, as a new subject's would.
    """
    points = space.points(np.arange(len(space.features)))
    known, new = points[: len(runs)], points[len(runs) :]
    centres = pd.DataFrame(known).groupby(runs).mean().to_numpy()
    sample = drawn(len(runs), min(_PAIRS, max(100, _CELLS // len(centres))))
    to_others = squared_distances(known[sample], centres)
    for beside in (-1, 0, 1):  # one subject may have been cut in two
        to_others[np.arange(len(sample)), (runs[sample] + beside).clip(0, len(centres) - 1)] = np.inf
    strangers = to_others.min(axis=1)
    parts = chunks(len(new), _CELLS // len(centres))
    nearest = np.concatenate([squared_distances(new[part], centres).min(axis=1) for part in parts])
    if (nearest < np.quantile(strangers, 0.1)).mean() < 0.4 + 2 / np.sqrt(len(new)) / 3:
        return np.zeros(len(new), bool)  # new subjects would come so near
    return nearest < np.quantile(strangers, 0.5)
