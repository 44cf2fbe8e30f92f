"""Number columns: filled, tamed and scaled by what the training rows hold."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, dense
from foldwise.data.encoding.choice import DENSE_COLUMNS, commonest, is_wide_sparse, most_telling
from foldwise.data.encoding.view import View
from foldwise.data.features import Features
from foldwise.stored import stored

LARGEST = 1e30  # keeps values inside float32
FARTHEST = 1e6  # standard deviations; keeps a wild new row's square inside float32
SORTED_ROWS, SORTED_CELLS = (1000, 20_000), 500_000  # enough for a median
HEAVY_TAIL = 12  # median deviations; a million normal values reach about 7


@stored("numbers")
@dataclass(frozen=True)
class Numbers:
    """Infinities become the training extremes, and gaps the median, with a flag column where training had any."""

    low: Array  # each (columns,)
    high: Array
    median: Array
    centre: Array
    scale: Array  # 0 for a constant column
    flagged: Array  # positions of the columns in which training had gaps
    squashed: Array  # positions of columns with heavy tails, which pass through asinh
    widths: Array  # (squashed,)
    limit: float
    kept: Array | None = None  # the table's number columns in use, if not all
    keeps_gaps: bool = False  # whether the flagged columns hold NaN, in place of a flag

    @property
    def width(self) -> int:
        return len(self.low) if self.keeps_gaps else len(self.low) + len(self.flagged)

    def __call__(self, features: Features) -> list[Matrix]:
        X = dense(_columns(features.numbers, self.kept))
        gaps = np.isnan(X[:, self.flagged])
        X = _squash(_fill(X, self.low, self.high, self.median), self.squashed, self.median, self.widths)
        X -= self.centre.astype(X.dtype)
        with np.errstate(over="ignore"):
            X *= self.scale.astype(X.dtype)
        np.clip(X, -self.limit, self.limit, out=X)
        if not self.keeps_gaps:
            return [X, gaps]
        X[:, self.flagged] = np.where(gaps, np.nan, X[:, self.flagged])
        return [X]


@stored("sparse-numbers")
@dataclass(frozen=True)
class SparseNumbers:
    """Scaled but never centred, so zeros stay zeros. Gaps become zeros too."""

    high: Array  # (columns,) greatest magnitudes, which infinities become
    scale: Array
    limit: float
    kept: Array | None = None

    @property
    def width(self) -> int:
        return len(self.high)

    def __call__(self, features: Features) -> list[Matrix]:
        X = _columns(features.numbers, self.kept)
        values = np.where(np.isinf(X.data), np.sign(X.data) * self.high[X.indices], np.nan_to_num(X.data))
        values = (values.clip(-LARGEST, LARGEST) * self.scale[X.indices]).clip(-self.limit, self.limit)
        return [sp.csr_matrix((values, X.indices, X.indptr), X.shape)]


def fit_numbers(X: Matrix, y: Array, view: View) -> Numbers | SparseNumbers:
    scaled = view.form == "scaled"
    if is_wide_sparse(X):
        kept = commonest(np.bincount(X.indices, minlength=1), X.shape[1] if view.sparse else DENSE_COLUMNS)
        if view.sparse:
            return replace(_fit_sparse(X[:, kept], scaled), kept=kept)
        return replace(_fit_dense(dense(X[:, kept]), scaled), kept=kept, keeps_gaps=view.form == "native")
    telling = most_telling(X, y) if view.selects_columns else None
    return replace(_fit_dense(dense(_columns(X, telling)), scaled), kept=telling, keeps_gaps=view.form == "native")


def _columns(X: Matrix, kept: Array | None) -> Matrix:
    return X if kept is None else X[:, kept]


def _fit_dense(X: Array, scaled: bool) -> Numbers:
    gappy = not (finite := np.isfinite(X)).all()
    known = np.where(finite, X, np.nan) if gappy else X
    low, high = (
        np.nan_to_num(end.reduce(known), nan=0).astype(float).clip(-LARGEST, LARGEST) for end in (np.fmin, np.fmax)
    )
    sorted_rows = np.clip(SORTED_CELLS // max(1, X.shape[1]), *SORTED_ROWS)
    ordered = np.sort(np.array(known[:: 1 + len(X) // sorted_rows].T, order="C"))
    median = np.nan_to_num(_medians(ordered).astype(float)).clip(low, high)
    flagged = np.flatnonzero(np.isnan(X).any(axis=0) & finite.any(axis=0) if gappy else [])
    varies, none = high > low, np.empty(0, np.intp)
    if not scaled:  # an offset far beyond the range, as in a timestamp, would use up float32's digits
        offset = np.where(np.abs(low) > 1000 * (high - low), low, 0)
        return Numbers(low, high, median, offset, varies * 1.0, flagged, none, none, LARGEST)

    one_unit = in_one_unit(low, high)
    farthest = np.maximum(high - median, median - low)
    squashed, widths = (none, none) if one_unit else _heavy_tails(ordered, median, farthest)
    X = _squash(_fill(X, low, high, median), squashed, median, widths)
    centre = X.mean(axis=0, dtype=float)
    X -= centre.astype(X.dtype)
    variance = np.einsum("ij,ij->j", X, X, dtype=float) / len(X)
    spread = np.sqrt(variance.mean() if one_unit else variance)
    scale = np.minimum(varies / np.maximum(spread, 1e-300), np.finfo(X.dtype).max)
    return Numbers(low, high, median, centre, scale, flagged, squashed, widths, FARTHEST)


def in_one_unit(low: Array, high: Array) -> bool:
    """Whether many columns mostly span one range, as pixels do. Scaling each would magnify the idle ones."""
    low, high = low[high > low], high[high > low]
    return len(low) >= 8 and np.mean(high - low >= 0.8 * (high.max() - low.min())) >= 2 / 3


def _medians(ordered: Array) -> Array:
    """Of each sorted line, which ends with its gaps."""
    return ordered[np.arange(len(ordered)), (np.isfinite(ordered).sum(axis=1).clip(1) - 1) // 2]


def _heavy_tails(ordered: Array, median: Array, farthest: Array) -> tuple[Array, Array]:
    """The columns whose farthest value dwarfs the typical deviation from the median, and that deviation."""
    deviations = np.abs(ordered - median[:, np.newaxis])
    deviations[deviations == 0] = np.nan
    typical = _medians(np.sort(deviations))
    heavy = farthest > HEAVY_TAIL * typical
    return np.flatnonzero(heavy), typical[heavy]


def _fill(X: Array, low: Array, high: Array, median: Array) -> Array:
    filled = np.clip(X, -LARGEST, LARGEST)
    if not (finite := np.isfinite(X)).all():
        rows, columns = np.nonzero(~finite)
        values = X[rows, columns]
        filled[rows, columns] = np.select([values > 0, values < 0], [high[columns], low[columns]], median[columns])
    return filled


def _squash(X: Array, columns: Array, median: Array, widths: Array) -> Array:
    with np.errstate(over="ignore"):
        X[:, columns] = np.arcsinh(((X[:, columns] - median[columns]) / widths).clip(-1e300, 1e300))
    return X


def _fit_sparse(X: Matrix, scaled: bool) -> SparseNumbers:
    """Scaled rows get the mean squared length of `DENSE_COLUMNS` standardised columns."""
    sizes = np.where(np.isfinite(X.data), np.abs(X.data, dtype=float), 0).clip(0, LARGEST)
    high = np.zeros(X.shape[1])
    np.maximum.at(high, X.indices, sizes)
    if not scaled:
        return SparseNumbers(high, np.ones_like(high), LARGEST)
    unit = (high > 0) / np.maximum(high, 1e-300)
    length = np.sum((sizes * unit[X.indices]) ** 2) / X.shape[0]
    return SparseNumbers(high, unit * np.sqrt(DENSE_COLUMNS / (length or 1)), FARTHEST)
