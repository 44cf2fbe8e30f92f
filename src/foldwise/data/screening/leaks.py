"""Find the columns that give the target away."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows, chunks, dense, is_sparse
from foldwise.data.columns.coded import Coded
from foldwise.data.features import GAP
from foldwise.data.screening.drift import is_date
from foldwise.data.screening.targets import Targets

_SAMPLE_CELLS = 2_000_000
_STRONG = 0.2  # of the mixing that chance would give; a copy with one cell in 20 changed is about here
_WORTH_A_LOOK = 0.7  # a copy with half of its cells blank is under this
_EVIDENCE = np.log(200)  # so that chance alone names a column in about one table of 200
_FEWEST_BLANK = 10
_FEW_VALUES = 10
_MANY_VALUES = 30  # fewer may keep the target's order by a large effect alone
_THINNING = 1.5
_OUT_OF_ORDER = 0.01  # of the steps from one value to the next, for typing errors


def find_leaks(coded: Coded, names: Sequence[str], targets: Targets) -> tuple[list[str], list[str]]:
    """The columns that restate the target, and those that nearly predict it alone."""
    y = targets.strata
    rows = _balanced_sample(y, int(np.clip(_SAMPLE_CELLS // max(1, len(names)), 200, 1000)))
    needed = _EVIDENCE + np.log(max(1, len(names)))
    mixing = _mixing_by_column(coded, rows, y[rows])
    suspects = [name for name in names if mixing.get(name, 1) <= _WORTH_A_LOOK]
    leaks = [name for name in suspects if _restates(coded, name, targets, rows, needed)]
    gappy = _often_blank(coded, rows, targets).difference(leaks)
    leaks += [name for name in names if name in gappy and _blank_by_target(_with_gaps(coded, name), targets, needed)]
    enough_rows = _information(y[rows]) / 2 > needed
    return leaks, [name for name in suspects if enough_rows and mixing[name] <= _STRONG and name not in leaks]


def _balanced_sample(y: Array, size: int) -> Rows:
    """Shuffled, so that a file sorted by class does not make equal cells look sorted by class too."""
    generator = np.random.default_rng(0)
    sizes = np.bincount(y)
    chance = np.minimum(1, max(10, size / len(sizes)) / sizes)
    run = max(1, int(0.02 / chance.max()))  # in a long table, only one row of each run enters the draw
    rows = run * np.arange(len(y) // run) + generator.integers(run, size=len(y) // run)
    return generator.permutation(rows[generator.random(len(rows)) < run * chance[y[rows]]])


def _mixing_by_column(coded: Coded, rows: Rows, y: Array) -> dict[str, float]:
    names, sample = list(coded.measured), coded.numbers(rows)
    if is_sparse(sample):  # to tell a class apart, a column must be filled in much of it
        enough = max(3, np.bincount(y).min() / 2)
        busy = np.flatnonzero(np.bincount(sample.indices, minlength=len(names)) >= enough)
        names, sample = [names[at] for at in busy], sample[:, busy]
    shares = [share for part in chunks(len(names), 1000) for share in _mixing(dense(sample[:, part]).T, y).tolist()]
    categories = {name: column.values for name, column in coded.special.items() if column.levels is not None}
    mixing = {name: float(_mixing(codes[None, rows], y)[0]) for name, codes in categories.items()}
    return mixing | dict(zip(names, shares, strict=True))


def _mixing(columns: Array, y: Array) -> Array:
    """How often the class changes along each sorted column: 0 is as seldom as can be, 1 is as by chance."""
    sizes = np.bincount(y)
    labels = y[np.argsort(columns, axis=1)]
    changes = np.count_nonzero(labels[:, 1:] != labels[:, :-1], axis=1)
    fewest, by_chance = np.count_nonzero(sizes) - 1, len(y) - (sizes**2).sum() / len(y)
    return (changes - fewest) / max(by_chance - fewest, 1e-9)


def _with_gaps(coded: Coded, name: str) -> Array:
    column = coded[name]
    return np.where(column.values == GAP, np.nan, column.values) if column.levels is not None else column.values


def _often_blank(coded: Coded, rows: Rows, targets: Targets) -> set[str]:
    """The columns that are blank in nearly all of some class's `rows`, and seldom in some other's."""
    y = targets.strata[rows]
    if targets.continuous:  # the rows at each end stand for classes
        ordered = np.argsort(targets.values[rows], kind="stable")
        y[ordered[:_FEWEST_BLANK]], y[ordered[-_FEWEST_BLANK:]] = -1, -2
    labelled = [name for name, column in coded.special.items() if column.levels is not None]
    blanks = [coded[name].values[rows] == GAP for name in labelled]
    if not is_sparse(coded.source):
        labelled, blanks = [*labelled, *coded.measured], [*blanks, np.isnan(coded.numbers(rows))]
    if not labelled:
        return set()
    blank = np.column_stack(blanks)
    gappy = np.flatnonzero(blank.any(axis=0))
    shares = pd.DataFrame(blank[:, gappy]).groupby(y).mean().to_numpy()
    return {labelled[at] for at in gappy[(shares >= 0.8).any(axis=0) & (shares <= 0.3).any(axis=0)]}


def _blank_by_target(values: Array, targets: Targets, needed: float) -> bool:
    """For a continuous target, the rows beyond those that have a value are a class."""
    blank, y = np.isnan(values), targets.values
    if not targets.continuous:
        return _blank_by_class(blank, y, needed)
    beyond = (y < y[~blank].min()) | (y > y[~blank].max())
    return beyond.sum() >= _FEWEST_BLANK and _blank_by_class(blank, beyond.astype(np.intp), needed)


def _blank_by_class(blank: Array, y: Array, needed: float) -> bool:
    """Whether a column is blank for whole classes, and filled for the others but for a few gaps."""
    shares = np.bincount(y, blank) / np.bincount(y).clip(1)
    lacking = shares >= 0.99
    return bool(lacking.any() and (lacking | (shares <= 0.1)).all()) and _information(lacking[y]) > needed


def _restates(coded: Coded, name: str, targets: Targets, sample: Rows, needed: float) -> bool:
    """Whether values and targets pair off one to one, or the values are a function of a continuous target."""
    values, y = _with_gaps(coded, name), targets.codes
    known = ~np.isnan(values)
    if known.mean() < 0.5:
        return False
    trials = (sample[known[sample]], known)
    # Where targets seldom recur but in copies or in one subject's rows, any measurement pairs off with them.
    recurring = not targets.continuous or y.max() < _FEW_VALUES
    if recurring and all(_pair_off(values[rows], y[rows]) for rows in trials) and _information(y[known]) > needed:
        return True
    if not targets.continuous or is_date(coded, name):  # a running total rises with the date
        return False
    if name in coded.measured and all(_in_step(values[rows], y[rows]) for rows in trials):
        return True
    return all(_cut_from(values[rows], targets.values[rows], needed) for rows in trials)


def _cut_from(values: Array, y: Array, needed: float) -> bool:
    """Whether the values name ranges of the target.

    A cause with a huge effect parts the targets as cleanly, but they thin out towards its borders.
    """
    order = np.argsort(y, kind="stable")
    y, levels = y[order], pd.factorize(values[order])[0]
    starts = np.flatnonzero(np.diff(levels, prepend=-1, append=-1))
    if len(starts) - 2 != levels.max(initial=0) or _information(levels) <= needed:
        return False
    thinning = []
    for low, border, high in zip(starts, starts[1:], starts[2:], strict=False):
        if (reach := min(border - low, high - border) // 5) >= 2:
            below, across, above = (
                y[at + reach] - y[at - reach] for at in ((low + border) // 2, border, (border + high) // 2)
            )
            thinning += [across / max(below, above)] if max(below, above) else []
    return bool(thinning) and bool(np.median(thinning) <= _THINNING)


def _in_step(values: Array, y: Array) -> bool:
    """Whether one is a rising or a falling function of the other. Rounding makes ties, and never swaps two rows."""
    if min(len(np.unique(values)), len(np.unique(y))) < _MANY_VALUES:
        return False
    for signed in (values, -values):
        ordered = signed[np.lexsort((signed, y))]
        falls, rises = (ordered[1:] < ordered[:-1]).sum(), (ordered[1:] > ordered[:-1]).sum()
        if falls <= _OUT_OF_ORDER * rises:
            return True
    return False


def _pair_off(values: Array, y: Array) -> bool:
    value_of = np.full(y.max(initial=0) + 1, np.nan)
    value_of[y] = values
    used = value_of[~np.isnan(value_of)]
    return bool((value_of[y] == values).all()) and len(np.unique(used)) == len(used)


def _information(y: Array) -> float:
    """Minus the log of the chance that an unrelated column matches these labels. One row a class is free."""
    sizes = np.bincount(y)
    sizes = sizes[sizes > 0]
    return float(-((sizes - 1) * np.log(sizes / len(y))).sum())
