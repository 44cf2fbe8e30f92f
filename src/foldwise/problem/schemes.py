"""Validation schemes: from `--cv` to the outer splits, and the inner splits of each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from foldwise.arrays import Rows
from foldwise.errors import InputError
from foldwise.problem.dealing import Dealer
from foldwise.problem.folds import Folds, Outer, Split

INNER = 5
SHARED = range(4, 12)  # with fewer folds the others are too few to tune on; with more, five new ones cost less
MOST_SPLITS = 2000
PLENTY = 20_000  # rows, from which a single test part gives a score to about a point
PLENTY_OF_A_CLASS = 2000  # shared among the classes, since a mean over many needs fewer rows of each
SCHEMES = {
    "stratified": ("FOLDS", (5,)),
    "kfold": ("FOLDS", (5,)),
    "loo": ("", ()),
    "holdout": ("TEST", (0.25,)),
    "train-val-test": ("VALIDATION,TEST", (0.2, 0.2)),
    "shuffle": ("SPLITS,TRAIN,TEST", (10, 0.8, 0.2)),
}


class SplitsGroups(InputError):
    """The user's splitter puts one group on both sides of a split."""


class IgnoresTime(InputError):
    """The user's scheme trains on rows that come after those that it holds out."""


def fewer_splits(dealer: Dealer) -> str | None:
    """One validation part and one test part, where the rows, the groups and every class are plenty."""
    rows, sizes = len(dealer.strata), np.bincount(dealer.strata)
    units = rows if dealer.groups is None else len(np.unique(dealer.groups))
    if rows < PLENTY or units < PLENTY // 10 or sizes.min() < PLENTY_OF_A_CLASS / len(sizes):
        return None
    return f"train-val-test:{min(round(0.15 * rows), 10_000)},{min(round(0.2 * rows), 20_000)}"


def make_folds(dealer: Dealer, cv: Any = None, repeats: int | None = None, X: Any = None) -> Folds:
    """`cv` is a number of folds, a scheme such as "holdout:0.3", a splitter of `X`, or (train, test) pairs."""
    if repeats is not None and not (isinstance(repeats, int | np.integer) and repeats > 0):
        raise InputError(f"--repeats must be a whole number from 1 up, not {repeats}.")
    if not isinstance(cv, str | Real | None):
        _once(repeats, "A splitter")
        return _given(dealer, cv, X)
    name, numbers = _parse(cv)
    if name in ("stratified", "kfold"):
        return _k_fold(dealer, _count(numbers[0], "folds"), repeats, stratified=name == "stratified")
    _once(repeats, f"--cv {name}")
    if name in ("holdout", "train-val-test"):
        return _single(dealer, numbers)
    if dealer.time is not None:
        raise IgnoresTime(f"--cv {name} would train on the future. With --time use folds, holdout or train-val-test.")
    return _leave_one_out(dealer) if name == "loo" else _shuffle(dealer, *numbers)


def _parse(cv: Any) -> tuple[str, list[float]]:
    text = "stratified" if cv is None else str(cv).strip().lower()
    name, _, rest = (f"stratified:{text}" if text.lstrip("-").isdigit() else text).partition(":")
    forms = ", ".join(f"{scheme}[:{usage}]" if usage else scheme for scheme, (usage, _) in SCHEMES.items())
    refusal = f'--cv "{cv}" is not a scheme. Use a number of folds, or one of {forms}.'
    try:
        defaults = SCHEMES[name][1]
        numbers = [float(number) for number in rest.split(",") if rest]
    except KeyError, ValueError:
        raise InputError(refusal) from None
    if len(numbers) > len(defaults) or not all(0 < n < 1 or (n >= 1 and n.is_integer()) for n in numbers):
        raise InputError(refusal)
    if name == "shuffle" and len(numbers) == 2:  # the test part is then all that training leaves
        return name, numbers
    return name, [*numbers, *defaults[len(numbers) :]]


def _count(number: float, things: str) -> int:
    if not (2 <= number <= MOST_SPLITS and number == int(number)):
        raise InputError(f"A study takes 2 to {MOST_SPLITS:,} {things}, not {number:,g}. Change --cv or --repeats.")
    return int(number)


def _once(repeats: int | None, what: str) -> None:
    if repeats not in (None, 1):
        raise InputError(f"{what} cannot be repeated. Leave out --repeats, or use k-fold.")


def _rows(dealer: Dealer) -> Rows:
    return np.arange(len(dealer.strata))


def _manner(dealer: Dealer, otherwise: str = "stratified") -> str:
    return "forward-only" if dealer.time is not None else "grouped" if dealer.groups is not None else otherwise


def _nested(dealer: Dealer, splits: Iterable[Split], repeats: Iterable[int]) -> tuple[Outer, ...]:
    pairs = zip(splits, repeats, strict=True)
    return tuple(Outer(split, tuple(dealer.folds(np.unique(split.train), INNER)), repeat) for split, repeat in pairs)


def _k_fold(dealer: Dealer, count: int, repeats: int | None, *, stratified: bool) -> Folds:
    rows, outer = _rows(dealer), list[Outer]()
    if count > max(len(rows), INNER):
        raise InputError(f"{count:,} folds cannot be made of {len(rows):,} rows. Use fewer, or --cv loo.")
    if dealer.time is not None:
        _once(repeats, "Time order")
        repeats = 1
    elif repeats is None:
        repeats = 5 if len(rows) <= 250 else 3 if len(rows) <= 1100 else 1
    _count(count * repeats, "splits")
    for repeat in range(repeats):
        splits = dealer.folds(rows, count, stratified=stratified)
        if dealer.time is not None:
            splits = _with_a_past(dealer, splits)
        if dealer.time is None and len(splits) in SHARED:
            outer += [Outer(split, _other_folds(split, splits), repeat) for split in splits]
        else:
            outer += _nested(dealer, splits, [repeat] * len(splits))
    text = f"{len(splits)} {_manner(dealer, 'stratified' if stratified else 'shuffled')} folds"
    text += f", repeated {repeats} times" if repeats > 1 else ""
    return Folds(tuple(outer), tuple(each.split for each in outer), "folds", text)


def _with_a_past(dealer: Dealer, splits: list[Split]) -> list[Split]:
    """The first training rows may all be of one time, which leaves nothing to tune on. They then only train."""
    while len(splits) > 1 and not dealer.can_fold(splits[0].train, INNER):
        splits = splits[1:]
    return splits


def _other_folds(outer: Split, folds: Sequence[Split]) -> tuple[Split, ...]:
    """The fit without folds i and j then serves outer i and outer j alike."""
    others = (fold.test for fold in folds if fold is not outer)
    return tuple(Split(np.setdiff1d(outer.train, test, assume_unique=True), test) for test in others)


def _cut(dealer: Dealer, sizes: Sequence[float]) -> list[Rows]:
    """What is left over, then a part of each size: a share if below 1, and otherwise a number of rows."""
    total = len(dealer.strata)
    shares = [size if size < 1 else size / total for size in sizes]
    if (rest := 1 - sum(shares)) < -1e-9:
        raise InputError(f"The sizes in --cv add up to more than the {total:,} rows. Make them smaller.")
    used = dealer.parts(_rows(dealer), [rest, *shares] if rest > 1e-9 else shares)
    if not all(len(part) for part in used[-len(sizes) :]):
        raise InputError(dealer.too_few())
    return used if rest > 1e-9 else [np.empty(0, np.intp), *used]


def _single(dealer: Dealer, sizes: Sequence[float]) -> Folds:
    train, *validation, test = _cut(dealer, sizes)
    if not len(train):
        raise InputError(f"--cv leaves none of the {len(dealer.strata):,} rows to train on. Hold out fewer.")
    split = dealer.split(np.concatenate([train, *validation]), test)
    inner = [dealer.split(train, *validation)] if validation else dealer.folds(train, INNER)
    if not all(len(each.train) and len(each.test) for each in (split, *inner)):
        raise InputError(dealer.too_few())
    text = f"a {_manner(dealer)} hold-out of {len(split.test):,} rows"
    text += f", after {len(inner[0].test):,} for validation" if validation else ""
    return Folds((Outer(split, tuple(inner)),), tuple(inner), "single", text)


def _leave_one_out(dealer: Dealer) -> Folds:
    units, unit = (_rows(dealer), "row") if dealer.groups is None else (dealer.groups, "group")
    count = _count(len(np.unique(units)), f"{unit}s to leave out")
    splits = [Split(np.flatnonzero(units != each), np.flatnonzero(units == each)) for each in np.unique(units)]
    outer = _nested(dealer, splits, [0] * count)
    return Folds(outer, tuple(dealer.folds(_rows(dealer), INNER)), "leave-one-out", f"leaving one {unit} out")


def _shuffle(dealer: Dealer, count: float, train: float, test: float | None = None) -> Folds:
    if test is None:
        test = 1 - train if train < 1 else max(1, len(dealer.strata) - train)
    splits = [Split(*_cut(dealer, [train, test])[1:]) for _ in range(_count(count, "splits"))]
    text = f"{len(splits)} {_manner(dealer)} shuffles of {len(splits[0].train):,} rows against {len(splits[0].test):,}"
    return Folds(_nested(dealer, splits, range(len(splits))), tuple(splits), "folds", text)


def _given(dealer: Dealer, cv: Any, X: Any) -> Folds:
    """The user's splits as they are. Their inner splits run forward if they do."""
    rows = _rows(dealer)
    try:
        groups = dealer.groups if _takes_groups(cv) else None
        pairs = cv.split(X, dealer.strata, groups) if hasattr(cv, "split") else cv
        splits = [Split(rows[train], rows[test]) for train, test in pairs]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"The splitter cannot split these {len(rows):,} rows: {error}") from error
    _check_given(dealer, splits)
    if dealer.time is None and runs_forward(splits):
        dealer = replace(dealer, time=rows)
    outer = _nested(dealer, splits, _repeats(splits, len(rows)))
    text = f"{len(splits)} splits from {type(cv).__name__ if hasattr(cv, 'split') else 'the caller'}"
    if len(splits) == 1:
        return Folds(outer, outer[0].inner, "single", text)
    if all(len(split.test) == 1 for split in splits):
        return Folds(outer, tuple(dealer.folds(rows, INNER)), "leave-one-out", text)
    return Folds(outer, tuple(splits), "folds", text)


def _takes_groups(splitter: Any) -> bool:
    """scikit-learn's splitters say whether they do, and warn of groups that they ignore. Any other is given them."""
    if not hasattr(splitter, "get_metadata_routing"):
        return True
    return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))


def runs_forward(splits: Sequence[Split]) -> bool:
    """Whether the splits treat the order of the rows as time."""
    return len(splits) > 1 and all(split.train.max() < split.test.min() for split in splits)


def _check_given(dealer: Dealer, splits: Sequence[Split]) -> None:
    if not 0 < len(splits) <= MOST_SPLITS:
        raise InputError(f"The splitter gave {len(splits):,} splits, and a study takes 1 to {MOST_SPLITS:,}.")
    for number, split in enumerate(splits):
        if not len(split.train) or not len(split.test) or np.isin(split.test, split.train).any():
            raise InputError(f"Split {number} must have training rows and test rows, and no row in both.")
        if dealer.time is not None and dealer.time[split.train].max() > dealer.time[split.test].min():
            raise IgnoresTime(f"Split {number} trains on the future. Sort the rows by time, or leave out cv.")
        if dealer.groups is not None and np.isin(dealer.groups[split.test], dealer.groups[split.train]).any():
            raise SplitsGroups(f"Split {number} has rows of one group on both sides. Use a splitter that takes groups.")


def _repeats(splits: Sequence[Split], rows: int) -> list[int]:
    """A new repeat begins whenever a row is held out again."""
    repeats, seen, repeat = [], np.zeros(rows, bool), 0
    for split in splits:
        if seen[split.test].any():
            seen[:], repeat = False, repeat + 1
        seen[split.test] = True
        repeats.append(repeat)
    return repeats


def search_only(dealer: Dealer, cv: Any = None, repeats: int | None = None, X: Any = None) -> Folds:
    """For a study that is scored on separate rows: the scheme's outer splits only choose the settings."""
    folds = make_folds(dealer, cv, repeats, X)
    final = tuple(each.split for each in folds.outer) if folds.kind == "single" else folds.final
    return Folds((), final, "single", f"separate test rows, after tuning by {folds.description}")
