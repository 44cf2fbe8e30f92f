"""Find a continuous target that is a plain sum, mean or product of some columns, as a total is of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, is_sparse
from foldwise.data.columns.coded import Coded
from foldwise.data.screening.likeness import drawn, numbers_of

_SEARCHED_ROWS = 400
_CHECKED_ROWS = 5000
_MOST_COLUMNS = 3000
_MOST_TERMS = 40
_FEWEST_ROWS = 10  # beyond two for each term
_HOLDS = 0.95  # of the rows; the rest may be typing errors
_MOST_FORMULAS = 3


@dataclass(frozen=True)
class Formula:
    """Up to a constant or a mean's divisor, the target is the sum of `plus` less that of `minus`, or so in logs."""

    plus: tuple[str, ...]
    minus: tuple[str, ...]
    product: bool

    @property
    def culprits(self) -> tuple[str, ...]:
        """In target = total - tax, the total holds the target, and the tax may well be known beforehand."""
        return self.plus or self.minus

    def __str__(self) -> str:
        times, over = (" * ", " / ") if self.product else (" + ", " - ")
        first = times.join(f'"{name}"' for name in self.plus) or "a constant"
        return over.join([first, *(f'"{name}"' for name in self.minus)])


def find_formulas(coded: Coded, names: Sequence[str], y: Array) -> list[Formula]:
    """Each is sought without the culprits of those before it, since a target may add up in several ways."""
    names = [name for name in names if name in coded.measured]
    if is_sparse(coded.source) and len(names) > _MOST_COLUMNS:
        return []
    formulas: list[Formula] = []
    while names and len(formulas) < _MOST_FORMULAS:
        found = _formula(coded, names[:_MOST_COLUMNS], y, product=False)
        if (found := found or _formula(coded, names[:_MOST_COLUMNS], y, product=True)) is None:
            break
        formulas.append(found)
        names = [name for name in names if name not in found.culprits]
    return formulas


def _formula(coded: Coded, names: list[str], y: Array, *, product: bool) -> Formula | None:
    rows = drawn(len(y), _CHECKED_ROWS)
    rows = rows[y[rows] > 0] if product else rows
    # Where most targets are 0, so are most of their terms, and those rows would bear out any sum.
    rows = rows[y[rows] != np.median(y[rows])] if len(rows) else rows
    if len(rows) < _FEWEST_ROWS:
        return None
    searched = rows[:_SEARCHED_ROWS]
    sample = _scaled(numbers_of(coded, names, searched), product)
    for chosen, factors in _candidates(sample, _scaled(y[searched], product), blank_is_zero=not product):
        terms = [names[at] for at in chosen]
        if _holds(numbers_of(coded, terms, rows), _plain(factors, product), y[rows], product):
            signed = list(zip(terms, factors > 0, strict=True))
            return Formula(tuple(n for n, up in signed if up), tuple(n for n, up in signed if not up), product)
    return None


def _plain(factors: Array, product: bool) -> Array:
    """The nearest factors of a sum, of a mean, or of one column in other units."""
    if len(factors) == 1 and not product:
        return factors
    is_mean = not product and abs(factors.sum() - 1) < 0.1 and factors.min() > 0
    return np.sign(factors) / (len(factors) if is_mean else 1)


def _scaled(numbers: Array, product: bool) -> Array:
    """As float64 with NaN for what cannot be a term; logarithms for a product."""
    numbers = np.where(np.isfinite(numbers) & (abs(numbers) < 1e30), numbers, np.nan).astype(np.float64)
    return np.log(np.where(numbers > 0, numbers, np.nan)) if product else numbers


def _candidates(sample: Array, y: Array, *, blank_is_zero: bool) -> list[tuple[Array, Array]]:
    """Columns and their factors: from the rows without gaps, and from all rows with a gap as nothing to add."""
    sample, y = sample[~np.isnan(y)], y[~np.isnan(y)]
    gaps = np.isnan(sample)
    usable = np.flatnonzero(gaps.sum(axis=0) <= 0.25 * len(y))
    whole = ~gaps[:, usable].any(axis=1)
    chosen, factors = _fit(sample[whole][:, usable], y[whole])
    found = [(usable[chosen], factors)]
    if blank_is_zero and gaps.any():
        found.append(_fit(np.nan_to_num(sample), y))
    return [each for each in found if len(each[0])]


def _fit(sample: Array, y: Array) -> tuple[Array, Array]:
    """The few columns of which `y` is all but exactly a weighted sum, and their factors; none if there are none."""
    nothing = np.empty(0, np.intp), np.empty(0)
    if len(y) < _FEWEST_ROWS or not y.std() or not len(varied := np.flatnonzero(sample.std(axis=0) > 0)):
        return nothing
    spreads = sample[:, varied].std(axis=0)
    columns, target = (sample[:, varied] - sample[:, varied].mean(axis=0)) / spreads, (y - y.mean()) / y.std()
    chosen = _most_telling(columns, target, min(_MOST_TERMS, len(y) // 3))
    for _ in range(2):  # the second time without the columns that only fitted the rounding
        factors, error = _robust_fit(columns[:, chosen], target)
        telling = abs(factors) > max(error, 1e-6)
        if error > 0.05 or not telling.any():
            return nothing
        chosen, factors = chosen[telling], factors[telling]
    return varied[chosen], factors * y.std() / spreads[chosen]


def _most_telling(columns: Array, target: Array, most: int) -> Array:
    """Forward selection: each step takes the column that best explains what the earlier ones leave."""
    chosen: list[int] = []
    while len(chosen) < most and (target**2).mean() > 1e-14:
        sizes = np.einsum("ij,ij->j", columns, columns)
        fresh = sizes > 1e-10 * len(target)
        if not fresh.any():
            break
        chosen.append(int(np.where(fresh, (target @ columns) ** 2 / (sizes + 1e-300), -1).argmax()))
        direction = columns[:, chosen[-1]] / np.sqrt(sizes[chosen[-1]])
        columns, target = columns - np.outer(direction, direction @ columns), target - direction * (direction @ target)
    return np.sort(chosen)


def _robust_fit(columns: Array, target: Array) -> tuple[Array, float]:
    """Reweighted least squares, which a few wrong rows do not sway. Returns the factors and the median error."""
    design = np.column_stack([columns, np.ones(len(target))])
    weights = restraint = 1 / np.maximum(1, abs(design).max(axis=1) / 2) ** 2
    for step in range(8):
        factors = np.linalg.lstsq(design * weights[:, None], target * weights, rcond=None)[0]
        errors = abs(target - design @ factors)
        error = float(np.median(errors))
        if error < 1e-9 or (step >= 2 and error > 0.05):
            break
        weights = restraint / np.maximum(1, errors / error / 2)
    return factors[:-1], error


def _holds(terms: Array, factors: Array, y: Array, product: bool) -> bool:
    """Whether the formula is as exact as rounding allows, in nearly all the rows that have its terms."""
    cells, target = _scaled(terms, product), _scaled(y, product)
    whole = ~np.isnan(cells).any(axis=1)
    rows = (whole if product or whole.mean() >= 0.5 else np.ones(len(y), bool)) & ~np.isnan(target)
    if rows.sum() < max(_FEWEST_ROWS + 2 * len(factors), len(y) / 2):
        return False
    terms, y, target = terms[rows], y[rows], target[rows]
    errors = target - np.nan_to_num(cells[rows]) @ factors
    own = _last_digit(y) / (y if product else 1) + np.zeros(len(y))
    steps = abs(factors) * np.array([_last_digit(column) for column in terms.T]) / (terms if product else 1)
    # A term that is far coarser than the target, such as a count, is exact and was not rounded.
    steps = np.minimum(steps, np.maximum(own, 0.002 * target.std())[:, None])
    allowed = np.minimum(0.51 * (own + steps.sum(axis=1)), 0.1 * target.std()) + 1e-5 * target.std()
    return bool((abs(errors - np.median(errors)) <= allowed).mean() >= _HOLDS)


def _last_digit(values: Array) -> float:
    """The worth of the last decimal that the values are written to."""
    values = values[np.isfinite(values)].astype(np.float64)
    for decimals in range(7):
        if (abs(values - values.round(decimals)) <= 2e-7 * abs(values)).all():
            return 10.0**-decimals
    return 0.0
