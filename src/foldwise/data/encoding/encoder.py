"""Turn coded columns into a model's matrix, by rules learned from one split's training rows."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Rows, chunks, dense
from foldwise.data.encoding.view import View
from foldwise.data.features import UNSEEN, Features
from foldwise.stored import stored

MOST_LEVELS = 48  # of one category; rarer levels share the code of all zeros
MOST_CELLS = 100_000_000  # in the one-hot columns, which get fewer levels beyond it
DENSE_COLUMNS = 1000  # a wider sparse table stays sparse, or is cut to this many of its fullest columns
LARGEST = 1e30  # keeps values inside float32
FARTHEST = 1e6  # standard deviations; keeps a wild new row's square inside float32
SORTED_ROWS, SORTED_CELLS = (1000, 20_000), 500_000  # enough for a median
BAND_CELLS = 500_000  # encoded at a time: few enough to stay in the cache, and enough that threads seldom swap the GIL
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
    flagged: Array  # positions of columns
    squashed: Array  # positions of columns with heavy tails, which pass through asinh
    widths: Array  # (squashed,)
    limit: float

    def __call__(self, X: Array) -> list[Array]:
        flags = np.isnan(X[:, self.flagged])
        X = _squash(_fill(X, self.low, self.high, self.median), self.squashed, self.median, self.widths)
        X -= self.centre.astype(X.dtype)
        with np.errstate(over="ignore"):
            X *= self.scale.astype(X.dtype)
        return [np.clip(X, -self.limit, self.limit, out=X), flags]


def _fit_numbers(X: Array, scaled: bool) -> Numbers:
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


@stored("sparse-numbers")
@dataclass(frozen=True)
class SparseNumbers:
    """Scaled but never centred, so zeros stay zeros. Gaps become zeros too."""

    high: Array  # (columns,) greatest magnitudes, which infinities become
    scale: Array
    limit: float

    def __call__(self, X: Matrix) -> list[Matrix]:
        values = np.where(np.isinf(X.data), np.sign(X.data) * self.high[X.indices], np.nan_to_num(X.data))
        values = (values.clip(-LARGEST, LARGEST) * self.scale[X.indices]).clip(-self.limit, self.limit)
        return [sp.csr_matrix((values, X.indices, X.indptr), X.shape)]


def _fit_sparse(X: Matrix, scaled: bool) -> SparseNumbers:
    """Scaled rows get the mean squared length of `DENSE_COLUMNS` standardised columns."""
    sizes, high = (
        np.where(np.isfinite(X.data), np.abs(X.data, dtype=float), 0).clip(0, LARGEST),
        np.zeros(X.shape[1]),
    )
    np.maximum.at(high, X.indices, sizes)
    if not scaled:
        return SparseNumbers(high, np.ones_like(high), LARGEST)
    unit = (high > 0) / np.maximum(high, 1e-300)
    length = np.sum((sizes * unit[X.indices]) ** 2) / X.shape[0]
    return SparseNumbers(high, unit * np.sqrt(DENSE_COLUMNS / (length or 1)), FARTHEST)


@stored("encoder")
@dataclass(frozen=True)
class Encoder:
    kept: Array | None  # the number columns in use, if not all
    numbers: Numbers | SparseNumbers
    levels: list[Array]  # for each category, the codes that get a column; a gap is a level like any other

    def __call__(self, features: Features, rows: Rows | None = None) -> Matrix:
        """A float32 matrix with no gaps: the numbers in their order, flags for gaps, then one-hot columns."""
        rows = np.arange(len(features)) if rows is None else rows
        if isinstance(self.numbers, SparseNumbers):
            return sp.hstack(self._parts(features[rows]), format="csr", dtype=np.float32)
        width = len(self.numbers.low) + len(self.numbers.flagged) + sum(map(len, self.levels))
        out = np.empty((len(rows), width), np.float32)
        at_a_time = max(BAND_CELLS // max(1, width), 1000 if self.levels or sp.issparse(features.numbers) else 1)
        for band in chunks(len(rows), at_a_time):
            np.concatenate(self._parts(features[rows[band]]), axis=1, out=out[band], casting="same_kind")
        return out

    @property
    def categories(self) -> tuple[int, ...]:
        """The columns of the matrix that hold category codes."""
        return ()

    def _parts(self, features: Features) -> list[Matrix]:
        X = features.numbers if self.kept is None else features.numbers[:, self.kept]
        hot = [codes[:, np.newaxis] == levels for codes, levels in zip(features.codes.T, self.levels, strict=True)]
        return [*self.numbers(X if isinstance(self.numbers, SparseNumbers) else dense(X)), *hot]


def fit_encoder(features: Features, y: Array, view: View) -> tuple[Encoder, Matrix]:
    """What is learned from these training rows, and their own matrix."""
    encoder = _fit(features, view.form == "scaled", view.sparse, y if view.selects_columns else None)
    return encoder, encoder(features)


def _fit(features: Features, scaled: bool, sparse: bool, sift_by: Array | None) -> Encoder:
    levels, X = fit_levels(features.codes), features.numbers
    if not is_wide_sparse(X):
        most = max(DENSE_COLUMNS, 2 * X.shape[0])
        kept = None if sift_by is None or X.shape[1] <= most else _greatest(between_classes(X, sift_by), most)
        return Encoder(kept, _fit_numbers(dense(X if kept is None else X[:, kept]), scaled), levels)
    kept = _commonest(np.bincount(X.indices, minlength=1), X.shape[1] if sparse else DENSE_COLUMNS)
    return Encoder(kept, _fit_sparse(X[:, kept], scaled) if sparse else _fit_numbers(dense(X[:, kept]), scaled), levels)


def fit_levels(codes: Array) -> list[Array]:
    most = int(np.clip(MOST_CELLS // max(1, codes.size), 4, MOST_LEVELS))
    return [_commonest(np.bincount(column - UNSEEN), most) + UNSEEN for column in codes.T]


def between_classes(X: Matrix, y: Array) -> Array:
    """The share of each column's variance that lies between the classes. Gaps are passed over, unless sparse."""
    members = (np.unique(y)[:, np.newaxis] == y).astype(float)
    with np.errstate(all="ignore"):
        if sp.issparse(X):
            X, counts = sp.csr_array(X, dtype=float, copy=True), members.sum(axis=1, keepdims=True)
            X.data[~np.isfinite(X.data)] = 0
        else:
            known = np.isfinite(X)
            means = np.sum(X, axis=0, dtype=float, where=known) / known.sum(axis=0)
            X, counts = np.where(known, X - means, 0), members @ known
        sums = members @ X
        centre = sums.sum(axis=0) ** 2 / counts.sum(axis=0)
        between, total = (sums**2 / np.maximum(counts, 1)).sum(axis=0) - centre, (X * X).sum(axis=0) - centre
        return np.nan_to_num(np.where(total > 1e-12 * centre, between / total, 0))


def is_wide_sparse(X: Matrix) -> bool:
    return sp.issparse(X) and X.shape[1] > DENSE_COLUMNS


def _commonest(counts: Array, most: int) -> Array:
    return _greatest(counts, min(most, max(1, int(np.count_nonzero(counts)))))


def _greatest(values: Array, count: int) -> Array:
    return np.sort(np.argsort(-values, kind="stable")[:count])
