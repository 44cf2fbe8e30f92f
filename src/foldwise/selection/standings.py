"""From held-out predictions to the ranking, the winner's own score, and whether its lead is real."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Prediction
from foldwise.problem.target import Target, Truth
from foldwise.stats.bounds import ALPHA
from foldwise.stats.intervals import Interval, Scored, beats, difference, tied_with_best


@dataclass(frozen=True)
class Standing:
    name: str
    interval: Interval
    tied_with_best: bool
    difference: Interval | None  # from the best; None for a model of fewer rows, which is neither tied nor beaten


@dataclass(frozen=True)
class Lead:
    """The ensemble's, over the best single family."""

    over: str
    difference: Interval
    real: bool


@dataclass(frozen=True)
class Bar:
    """What a model must beat to be of any use."""

    interval: Interval
    beaten: bool


def best_first(scored: Mapping[str, Scored]) -> list[str]:
    return sorted(scored, key=lambda name: -round(scored[name].score, 12))


def rank_scores(scored: Mapping[str, Scored], dropped: Collection[str] = ()) -> list[Standing]:
    in_full = {name: each for name, each in scored.items() if name not in dropped}
    tied, best = tied_with_best(in_full), in_full[best_first(in_full)[0]]
    gaps = {name: difference(each, best) for name, each in in_full.items()}
    return [Standing(name, scored[name].interval(), name in tied, gaps.get(name)) for name in best_first(scored)]


def lead_of(ensemble: Scored, singles: Mapping[str, Scored]) -> Lead:
    """The best single family is picked by these same rows, which errs on its side."""
    best = best_first(singles)[0]
    return Lead(best, difference(ensemble, singles[best]), bool(beats(ensemble, singles[best], ALPHA / 2)))


def bar_of(baseline: Scored, rivals: Sequence[Scored], target: Target) -> Bar:
    """Holding rows out makes their class rarer in training, so the baseline alone can score far below chance."""
    options = [baseline]
    if baseline.held_out.kind != "single":
        truth = Truth(baseline.held_out.y, baseline.held_out.weights)
        options += [replace(baseline, prediction=each) for each in target.constant_answers(truth)]
    bar = max(options, key=lambda each: round(each.score, 12))
    level = ALPHA / max(1, len(rivals))
    return Bar(bar.interval(), any(beats(rival, bar, level) for rival in rivals))


def chosen_inside(scored: Sequence[Scored], inner_scores: Sequence[Sequence[float]]) -> Scored:
    """The answers, for each outer split, of the family that did best on its inner splits.

    The top of a leaderboard is lucky. This score is earned by choosing the family too without the held-out rows.
    """
    first, picks = scored[0], np.argmax(inner_scores, axis=0)
    answers, entries = Prediction.join([each.prediction for each in scored]), len(first.held_out.y)
    return replace(first, prediction=answers[picks[first.held_out.splits] * entries + np.arange(entries)])
