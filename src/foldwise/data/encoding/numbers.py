"""Number columns: filled, tamed and scaled by what the training rows hold."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Array, Matrix, dense, scipy_sparse
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.block import Origin
from foldwise.data.encoding.choice import DENSE_COLUMNS, cell_weights, commonest, holders, is_wide_sparse, most_telling
from foldwise.data.encoding.outcomes import Outcomes
from foldwise.data.encoding.view import View
from foldwise.data.encoding.weighted import mean_squares, means, medians, some, total, typical_deviations
from foldwise.data.features import Features

LARGEST = 1e30  # keeps values inside float32
FARTHEST = 1e6  # standard deviations; keeps a wild new row's square inside float32
SORTED_ROWS, SORTED_CELLS = (1000, 20_000), 500_000  # enough for a median
HEAVY_TAIL = 12  # median deviations; a million normal values reach about 7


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
        gaps = np.isnan(X.take(self.flagged, axis=1))
        X = _squash(_fill(X, self.low, self.high, self.median), self.squashed, self.median, self.widths)
        X -= self.centre.astype(X.dtype, copy=False)
        with np.errstate(over="ignore"):
            X *= self.scale.astype(X.dtype, copy=False)
        X.clip(-self.limit, self.limit, out=X)
        if not self.keeps_gaps:
            return [X, gaps]
        X[:, self.flagged] = np.where(gaps, np.nan, X[:, self.flagged])
        return [X]

    def origins(self, schema: Schema) -> list[Origin]:
        names = _names(schema, self.kept)
        flags = [] if self.keeps_gaps else [Origin(f"{names[at]} is missing", (names[at],)) for at in self.flagged]
        return [*(Origin(name, (name,)) for name in names), *flags]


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
        return [scipy_sparse().csr_matrix((values, X.indices, X.indptr), X.shape)]

    def origins(self, schema: Schema) -> list[Origin]:
        return [Origin(name, (name,)) for name in _names(schema, self.kept)]


def fit_numbers(X: Matrix, outcomes: Outcomes, view: View) -> Numbers | SparseNumbers:
    weights, scaled, native = outcomes.weights, view.form == "scaled", view.form == "native"
    if is_wide_sparse(X):
        kept = commonest(holders(X, weights), X.shape[1] if view.sparse else DENSE_COLUMNS)
        if view.sparse:
            return replace(_fit_sparse(X[:, kept], weights, scaled), kept=kept)
        return replace(_fit_dense(dense(X[:, kept]), weights, scaled), kept=kept, keeps_gaps=native)
    telling = most_telling(X, outcomes) if view.selects_columns else None
    return replace(_fit_dense(dense(_columns(X, telling)), weights, scaled), kept=telling, keeps_gaps=native)


def _columns(X: Matrix, kept: Array | None) -> Matrix:
    return X if kept is None else X[:, kept]


def _names(schema: Schema, kept: Array | None) -> list[str]:
    names = schema.measured
    return names if kept is None else [names[at] for at in kept]


def _fit_dense(X: Array, weights: Array | None, scaled: bool) -> Numbers:
    gappy = not (finite := np.isfinite(X)).all()
    known = np.where(finite, X, np.nan) if gappy else X
    low, high = (
        np.nan_to_num(end.reduce(known), nan=0).astype(float).clip(-LARGEST, LARGEST) for end in (np.fmin, np.fmax)
    )
    sample = slice(None, None, 1 + len(X) // np.clip(SORTED_CELLS // max(1, X.shape[1]), *SORTED_ROWS))
    lines, line_weights = np.array(known[sample].T, order="C"), some(weights, sample)
    median = np.nan_to_num(medians(lines, line_weights).astype(float)).clip(low, high)
    flagged = np.flatnonzero(np.isnan(X).any(axis=0) & finite.any(axis=0) if gappy else [])
    varies, none = high > low, np.empty(0, np.intp)
    if not scaled:  # an offset far beyond the range, as in a timestamp, would use up float32's digits
        offset = np.where(np.abs(low) > 1000 * (high - low), low, 0)
        return Numbers(low, high, median, offset, varies * 1.0, flagged, none, none, LARGEST)

    one_unit = in_one_unit(low, high)
    farthest = np.maximum(high - median, median - low)
    squashed, widths = (none, none) if one_unit else _heavy_tails(lines, line_weights, median, farthest)
    X = _squash(_fill(X, low, high, median), squashed, median, widths)
    centre = means(X, weights)
    X -= centre.astype(X.dtype)
    variance = mean_squares(X, weights)
    spread = np.sqrt(variance.mean() if one_unit else variance)
    scale = np.minimum(varies / np.maximum(spread, 1e-300), np.finfo(X.dtype).max)
    return Numbers(low, high, median, centre, scale, flagged, squashed, widths, FARTHEST)


def in_one_unit(low: Array, high: Array) -> bool:
    """Whether many columns mostly span one range, as pixels do. Scaling each would magnify the idle ones."""
    low, high = low[high > low], high[high > low]
    return len(low) >= 8 and np.mean(high - low >= 0.8 * (high.max() - low.min())) >= 2 / 3


def _heavy_tails(lines: Array, weights: Array | None, median: Array, farthest: Array) -> tuple[Array, Array]:
    """The columns whose farthest value dwarfs the typical deviation from the median, and that deviation."""
    typical = typical_deviations(lines, median, weights)
    heavy = farthest > HEAVY_TAIL * typical
    return np.flatnonzero(heavy), typical[heavy]


def _fill(X: Array, low: Array, high: Array, median: Array) -> Array:
    filled = X.clip(-LARGEST, LARGEST)
    if not (finite := np.isfinite(X)).all():
        rows, columns = np.nonzero(~finite)
        values = X[rows, columns]
        filled[rows, columns] = np.select([values > 0, values < 0], [high[columns], low[columns]], median[columns])
    return filled


def _squash(X: Array, columns: Array, median: Array, widths: Array) -> Array:
    if not len(columns):
        return X
    with np.errstate(over="ignore"):
        X[:, columns] = np.arcsinh(((X[:, columns] - median[columns]) / widths).clip(-1e300, 1e300))
    return X


def _fit_sparse(X: Matrix, weights: Array | None, scaled: bool) -> SparseNumbers:
    """Scaled rows get the mean squared length of `DENSE_COLUMNS` standardised columns."""
    sizes = np.where(np.isfinite(X.data), np.abs(X.data, dtype=float), 0).clip(0, LARGEST)
    high = np.zeros(X.shape[1])
    np.maximum.at(high, X.indices, sizes)
    if not scaled:
        return SparseNumbers(high, np.ones_like(high), LARGEST)
    unit = (high > 0) / np.maximum(high, 1e-300)
    squares = np.square(sizes * unit[X.indices])
    length = np.sum(squares if weights is None else squares * cell_weights(X, weights)) / total(weights, X.shape[0])
    return SparseNumbers(high, unit * np.sqrt(DENSE_COLUMNS / (length or 1)), FARTHEST)
