"""Coarse-to-fine search: each round tries the values between the best setting and its neighbours."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import isfinite, sqrt
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from foldwise.engine.folds import Folds, Split
from foldwise.engine.plan import Candidate, Request
from foldwise.engine.runner import Runner
from foldwise.engine.sweep import Setting
from foldwise.studies.nested import Choice, Evaluation, Search
from foldwise.studies.tune_grid import owner, refusal

MOST_CROSSED = 3  # with more axes than this a round moves along one at a time, since crossing costs 3^axes


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def numbers_of(name: str, settings: Sequence[Setting]) -> list[float]:
    return sorted({setting[name] for setting in settings if is_number(setting.get(name))})


@dataclass(frozen=True)
class Axis:
    """A parameter whose values lie on a line."""

    name: str
    coarse: list[float]  # ascending
    whole: bool

    @property
    def geometric(self) -> bool:
        """Whether the coarse values go by ratios rather than by differences."""
        if self.coarse[0] <= 0:
            return False
        gaps, ratios = np.diff(self.coarse), np.diff(np.log(self.coarse))
        return bool(ratios.max() / ratios.min() <= gaps.max() / gaps.min())

    def around(self, best: float, tried: Sequence[float]) -> list[float]:
        """Half way to the neighbour on each side of `best`, or a coarse step where there is none."""
        below, above = [each for each in tried if each < best], [each for each in tried if each > best]
        lower = self._between(max(below), best) if below else self._past(best, *self.coarse[:2])
        upper = self._between(best, min(above)) if above else self._past(best, *self.coarse[:-3:-1])
        return [round(value) if self.whole else float(f"{value:.4g}") for value in (lower, upper)]

    def _between(self, low: float, high: float) -> float:
        return sqrt(low * high) if self.geometric and low > 0 else (low + high) / 2

    def _past(self, best: float, edge: float, inner: float) -> float:
        value = best * edge / inner if self.geometric else best + edge - inner
        # A count, as of trees, is a cost too, so it at most doubles.
        return min(value, 2 * best) if self.whole and best > 0 else value


def axes_of(candidate: Candidate) -> list[Axis]:
    names = dict.fromkeys(name for setting in candidate.settings for name in setting)
    values = {name: numbers_of(name, candidate.settings) for name in names if not name.endswith("random_state")}
    estimator = candidate.family.estimator
    return [Axis(name, each, _is_whole(estimator, name, each)) for name, each in values.items() if len(each) > 1]


def _is_whole(estimator: BaseEstimator, name: str, values: Sequence[float]) -> bool:
    """C=1,10 is written in whole numbers and is not a count, so the estimator is asked too."""
    holder, leaf = owner(estimator, name)
    if not all(isinstance(value, Integral) for value in values):
        return False
    if leaf in getattr(holder, "_parameter_constraints", {}):
        return refusal(estimator, name, values[-1] - 0.5) is not None or refusal(estimator, name, 1.5) is not None
    return not isinstance(getattr(holder, leaf, None), float)


def neighbours(
    estimator: BaseEstimator, axes: Sequence[Axis], best: Setting, tried: Sequence[Setting]
) -> Iterator[Setting]:
    """The settings around `best` that the estimator allows."""
    moves = {}
    for axis in axes:
        if is_number(best.get(axis.name)):
            values = axis.around(best[axis.name], numbers_of(axis.name, tried))
            moves[axis.name] = [value for value in values if not refusal(estimator, axis.name, value)]
    if len(moves) > MOST_CROSSED:
        yield from ({**best, name: value} for name, values in moves.items() for value in values)
    else:
        for crossed in product(*([best[name], *values] for name, values in moves.items())):
            yield {**best, **dict(zip(moves, crossed, strict=True))}


class Zoom(Search):
    """A search in which the inner splits of each outer split zoom by themselves, as do the final splits.

    The candidate grows to hold every setting that any of them tries, but each sees its own trail alone. A
    setting that another found, with the help of this one's held-out rows, is never on offer.
    """

    def __init__(self, runner: Runner, candidate: Candidate, *, rounds: int) -> None:
        super().__init__(runner, candidate)
        self.rounds, self.axes = rounds, axes_of(candidate)
        self._coarse = len(candidate.settings)
        self._trails: dict[tuple[str, ...], dict[int, int]] = {}  # splits -> setting -> the round that added it

    def evaluate(self, folds: Folds) -> Evaluation:
        nests = [*(outer.inner for outer in folds.outer), folds.final]
        choosers = [[self.for_tuning(split) for split in splits] for splits in nests]
        self._trails = {_keys(splits): dict.fromkeys(range(self._coarse), 0) for splits in choosers}
        for number in range(1, self.rounds + 1):
            self.run([Request(split) for splits in choosers for split in splits])
            for splits in {_keys(splits): splits for splits in choosers}.values():
                self._extend(splits, number)
        evaluation = super().evaluate(folds)
        return replace(evaluation, rounds=self._trails[_keys(choosers[-1])])

    def run(self, requests: Sequence[Request]) -> None:
        """A request for every setting means every setting on the split's trail."""
        wanted: dict[str, set[int]] = defaultdict(set)
        for keys, trail in self._trails.items():
            for key in keys:
                wanted[key].update(trail)
        every = (Request(r.split, at) for r in requests if r.setting is None for at in sorted(wanted[r.split.key]))
        super().run([*every, *(request for request in requests if request.setting is not None)])

    def choose(self, splits: Sequence[Split], barred: set[int]) -> Choice:
        unseen = set(range(len(self.candidate.settings))) - self._trails[_keys(splits)].keys()
        return super().choose(splits, barred | unseen)

    def _extend(self, splits: Sequence[Split], number: int) -> None:
        trail, settings = self._trails[_keys(splits)], self.candidate.settings
        best, tried = settings[self.choose(splits, set()).setting], [settings[at] for at in trail]
        for setting in neighbours(self.candidate.family.estimator, self.axes, best, tried):
            trail.setdefault(self._position(setting), number)

    def _position(self, setting: Setting) -> int:
        """Where the candidate holds `setting`, which is added if it is new."""
        for at, known in enumerate(self.candidate.settings):
            if known.keys() == setting.keys() and all(_same(known[name], setting[name]) for name in known):
                return at
        self.candidate = replace(self.candidate, settings=(*self.candidate.settings, setting))
        for key, table in self.results.tallies.items():
            self.results.tallies[key] = np.concatenate([table, np.full_like(table[:1], np.nan)])
        return len(self.candidate.settings) - 1


def _keys(splits: Sequence[Split]) -> tuple[str, ...]:
    return tuple(split.key for split in splits)


def _same(first: Any, second: Any) -> bool:
    return first is second or (isinstance(first, Real | str) and isinstance(second, Real | str) and first == second)
