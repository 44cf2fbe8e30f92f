"""Find the date by which a file is ordered, if the target drifts with it."""

import numpy as np
import pandas as pd

from foldwise.arrays import Array
from foldwise.data.columns.coded import Coded
from foldwise.data.screening.names import says_birth, says_date
from foldwise.data.screening.targets import Targets

_SAMPLE = 20_000
_FEWEST_TIMES = 12  # nested folds that run forward need about so many
_PERIODS = (4, 16, 64)  # a slow trend shows in a few long periods, and a quick swing in many short ones
_MATERIAL = 0.02  # of the target's variance, explained by the period
_DEVIATIONS = 3.9  # one chance in 20,000


def date_columns(coded: Coded) -> dict[str, Array]:
    return {name: coded[name].values for name in coded.measured if is_date(coded, name)}


def find_drift(dates: dict[str, Array], targets: Targets, groups: Array | None) -> tuple[str, Array] | None:
    """The column's name, and each row's time. A row without one takes its neighbour's."""
    y = targets.strata
    if not dates or (not targets.continuous and np.count_nonzero(y[1:] != y[:-1]) <= y.max()):
        return None  # in a file sorted by class, the past would hold nothing to learn from
    for name, values in dates.items():
        if not _in_order(values[_evenly(len(y))]):
            continue
        time = pd.Series(values).ffill().bfill().to_numpy()
        # The rows of a group are not separate draws, so only its first one counts.
        rows = np.arange(len(y)) if groups is None else np.flatnonzero(~pd.Series(groups).duplicated())
        rows = rows[_evenly(len(rows))]
        if len(np.unique(time[rows])) >= _FEWEST_TIMES and _drifts(time[rows], y[rows]):
            return name, time
    return None


def is_date(coded: Coded, name: str) -> bool:
    dated = (name in coded.special and coded.special[name].rule.kind == "date") or says_date(name)
    return dated and not says_birth(name)


def _evenly(rows: int) -> Array:
    """One row from each stretch, at a random place in it, so that no cycle in the file is met in step."""
    stretch = -(-rows // _SAMPLE)
    return stretch * np.arange(rows // stretch) + np.random.default_rng(0).integers(stretch, size=rows // stretch)


def _in_order(time: Array) -> bool:
    """Oldest first or newest first, allowing for a few blanks and for late entries."""
    known = time[np.isfinite(time)]
    if len(known) < max(_FEWEST_TIMES, 0.95 * len(time)) or not np.ptp(known):
        return False
    return bool(abs(np.corrcoef(pd.Series(known).rank(), np.arange(len(known)))[0, 1]) >= 0.97)


def _drifts(time: Array, y: Array) -> bool:
    common = np.bincount(y)[y] >= min(20, len(y) / 5)
    y = np.unique(np.where(common, y, -1), return_inverse=True)[1]
    place = np.searchsorted(np.sort(time), time)
    enough = [count for count in _PERIODS if np.sort(np.bincount(y))[:-1].sum() >= 2 * count]
    return any(_periods_differ(place * count // len(y), y) for count in enough)


def _periods_differ(period: Array, y: Array) -> bool:
    """Pearson's test on the table of periods and classes, with Wilson and Hilferty's normal form of its statistic."""
    counts = np.zeros((period.max() + 1, y.max() + 1))
    np.add.at(counts, (period, y), 1)
    counts = counts[counts.any(axis=1)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(y)
    statistic, freedom = ((counts - expected) ** 2 / expected).sum(), (len(counts) - 1) * y.max()
    if not freedom:
        return False
    variance = 2 / (9 * freedom)
    deviations = (np.cbrt(statistic / freedom) - 1 + variance) / np.sqrt(variance)
    return bool(deviations > _DEVIATIONS and statistic - freedom > _MATERIAL * len(y))
