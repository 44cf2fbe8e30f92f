"""Coarse-to-fine search: each round tries the values between the best setting and its neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import isfinite, sqrt
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from foldwise.engine.plain import owner, why_refused
from foldwise.engine.plan import Candidate
from foldwise.engine.policy import Policy, fill
from foldwise.engine.sweep import Setting
from foldwise.problem.problem import Problem
from foldwise.selection.search import Search, choose, requests_of, whole_grid
from foldwise.selection.settings import position_in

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
        return (
            why_refused(estimator, name, values[-1] - 0.5) is not None or why_refused(estimator, name, 1.5) is not None
        )
    return not isinstance(getattr(holder, leaf, None), float)


def neighbours(
    estimator: BaseEstimator, axes: Sequence[Axis], best: Setting, tried: Sequence[Setting]
) -> Iterator[Setting]:
    """The settings around `best` that the estimator allows."""
    moves = {}
    for axis in axes:
        if is_number(best.get(axis.name)):
            values = axis.around(best[axis.name], numbers_of(axis.name, tried))
            moves[axis.name] = [value for value in values if not why_refused(estimator, axis.name, value)]
    if len(moves) > MOST_CROSSED:
        yield from ({**best, name: value} for name, values in moves.items() for value in values)
    else:
        for crossed in product(*([best[name], *values] for name, values in moves.items())):
            yield {**best, **dict(zip(moves, crossed, strict=True))}


def zoom_search(problem: Problem, candidate: Candidate, *, rounds: int) -> Policy[Search]:
    """Each nest of splits zooms by itself.

    The candidate grows to hold every setting that any nest tries, but a nest's shortlist holds only its own. A
    setting that another found, with the help of this one's held-out rows, is never on offer.
    """
    axes, search = axes_of(candidate), whole_grid(problem, candidate)
    table = yield from fill(requests_of(problem, search))
    for number in range(1, rounds + 1):
        settings, shortlists = list(search.candidate.settings), []
        for shortlist in search.shortlists:
            added = dict(shortlist.rounds)
            if best := choose(table, search.candidate, shortlist, problem.target.metric):
                tried = [settings[at] for at in added]
                for setting in neighbours(candidate.family.estimator, axes, settings[best.setting], tried):
                    added.setdefault(position_in(settings, setting), number)
            shortlists.append(replace(shortlist, rounds=added))
        search = Search(replace(candidate, settings=tuple(settings)), shortlists)
        yield from fill(requests_of(problem, search))
    return search
