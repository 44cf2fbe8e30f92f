"""Find the few extreme values of a continuous target that decide every score made of squared errors."""

from statistics import NormalDist

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.wording import counted

_FEWEST_ROWS = 30
_FEW = 3  # or one row in a hundred
_MOST = 0.75  # of the target's variance
_NEARLY_ALL = 0.95
_LONG_TAIL = 1e-3  # the chance that a log-normal target of this size reaches as far


def extreme_targets(dataset: Dataset) -> list[Finding]:
    y = dataset.y
    if dataset.task != "regression" or len(y) < _FEWEST_ROWS:
        return []
    weights = np.ones(len(y)) if dataset.weights is None else dataset.weights
    rows = _furthest(y, max(_FEW, len(y) // 100))
    share = _share_of_variance(y, weights, rows)
    if share < (_MOST if _beyond_a_long_tail(y, rows[0]) else _NEARLY_ALL):
        return []
    examples = ", ".join(f"{y[row]:g} in row {dataset.source_rows[row] + 1:,}" for row in rows[:3])
    message = (
        f"Just {counted(len(rows), 'row')} of {len(y):,} {'holds' if len(rows) == 1 else 'hold'} "
        f'{min(share, 0.99):.0%} of the variance of "{dataset.target}", whose median is {np.median(y):g}: '
        f"{examples}{' and more' if len(rows) > 3 else ''}. Every row is kept, so R² and RMSE mostly measure these."
    )
    remedy = "Correct what is an error, and name a mark for a missing value with --gaps. Otherwise judge by the MAE."
    return [Finding("extreme-targets", (dataset.target,), message, remedy)]


def _furthest(y: Array, most: int) -> Rows:
    """The rows furthest from the median, down to the last clear step among the `most` first, or else a few."""
    distances = abs(y - np.median(y))
    rows = np.argpartition(-distances, most)[: most + 1]
    rows = rows[np.argsort(-distances[rows], kind="stable")]
    steps = np.flatnonzero(distances[rows[:-1]] > 2 * distances[rows[1:]])
    return rows[: steps[-1] + 1 if len(steps) else _FEW]


def _share_of_variance(y: Array, weights: Array, rows: Rows) -> float:
    """The share of the sum of squares that would go with these rows."""
    y = y / abs(y).max()

    def squares(y: Array, weights: Array) -> float:
        return float((weights * (y - np.average(y, weights=weights)) ** 2).sum())

    return 1 - squares(np.delete(y, rows), np.delete(weights, rows)) / squares(y, weights)


def _beyond_a_long_tail(y: Array, row: int) -> bool:
    """Amounts such as prices have a few large values as a matter of course."""
    if y.min() < 0 or y[row] < np.median(y):
        return True
    logs = np.log(y[y > 0])
    middle, upper = np.quantile(logs, [0.5, 0.84])  # one standard deviation apart
    return bool(np.log(y[row]) > middle - NormalDist().inv_cdf(_LONG_TAIL / len(logs)) * (upper - middle))
