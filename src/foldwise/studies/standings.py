"""From held-out predictions to the leaderboard and the winner's own score."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Prediction
from foldwise.engine.runner import class_shares
from foldwise.stats.intervals import HeldOut, Interval, Scored, difference, tied_with_best
from foldwise.stats.metrics import ranking_scores
from foldwise.studies.contest import Contest
from foldwise.studies.nested import Evaluation, training_limit
from foldwise.studies.saving import plain_values


def unscored(name: str, cause: str) -> dict[str, Any]:
    """A failed family's record."""
    scores = dict.fromkeys(["score", "low", "high"]) | {"tied_with_best": False, "settings": {}}
    rest = dict.fromkeys(["fit_seconds", "predict_seconds_per_row", "difference", "note"])
    return {"model": name, **scores, **rest, "failure": cause}


@dataclass(frozen=True)
class Standings:
    contest: Contest
    held_out: HeldOut
    scored: Mapping[str, Scored]  # the families that were asked for and ran, cheapest first
    baseline: Scored

    @cached_property
    def ranking(self) -> list[str]:
        return sorted(self.scored, key=lambda name: -round(self.scored[name].score, 12))

    @cached_property
    def tied(self) -> set[str]:
        return tied_with_best(self.scored)

    def leaderboard(self, failures: Mapping[str, str]) -> list[dict[str, Any]]:
        failed = (unscored(name, cause) for name, cause in failures.items())
        return [*map(self._entry, self.ranking), *failed]

    def _entry(self, name: str) -> dict[str, Any]:
        evaluation, (fit, predict) = self.contest.evaluations[name], self.contest.times[name]
        return {
            "model": name,
            **_bounds(self.scored[name].interval()),
            "tied_with_best": name in self.tied,
            "settings": plain_values(dict(evaluation.setting)),
            "fit_seconds": fit,
            "predict_seconds_per_row": predict,
            "difference": vars(difference(self.scored[name], self.scored[self.ranking[0]])),
            "note": self._cap_note(evaluation),
            "failure": None,
        }

    def _cap_note(self, evaluation: Evaluation) -> str | None:
        family, study = evaluation.candidate.family, self.contest.study
        if family.can.max_rows is None or all(len(split.train) <= family.can.max_rows for split in study.folds.splits):
            return None
        limit = training_limit(family) or 0
        return f"tuned on {family.can.max_rows:,} rows" + (
            f", trained on {limit:,}" if limit < len(study.data.y) else ""
        )

    def winner(self, name: str) -> dict[str, Any]:
        """The top score is lucky. This one is earned by choosing the family too, inside each outer split."""
        evaluations = self.contest.evaluations
        own = self.scored[name] if self.held_out.kind == "single" else chosen_inside(self.scored, evaluations)
        rebalance = evaluations[name].decision.rebalance
        moved = {"rebalance": rebalance} if rebalance and self.scored[name].prediction.probabilities is not None else {}
        return {
            "model": name,
            **_bounds(own.interval()),
            "settings": plain_values(dict(evaluations[name].setting)),
            **moved,
        }

    def against_baseline(self) -> dict[str, Any]:
        rivals = {f"family {name}": each for name, each in self.scored.items() if each is not self.baseline}
        bar = max([self.baseline, *self._constant_answers()], key=lambda each: round(each.score, 12))
        return {**_bounds(bar.interval()), "beaten": "" not in tied_with_best({"": bar, **rivals})}

    def _constant_answers(self) -> Iterator[Scored]:
        """Holding rows out makes their class rarer in training, so the baseline can score far below chance."""
        y, metric = self.held_out.y, self.baseline.metric
        if self.held_out.kind != "single":
            shares = np.broadcast_to(class_shares(y, metric.classes), (len(y), metric.classes))
            for label in {int(shares[0].argmax()), metric.positive}:
                yield replace(self.baseline, prediction=Prediction(np.full(len(y), label), shares))


def chosen_inside(scored: Mapping[str, Scored], evaluations: Mapping[str, Evaluation]) -> Scored:
    """The answers, for each outer split, of the family that did best on its inner splits."""
    picks = np.argmax([[choice.score for choice in evaluations[name].choices] for name in scored], axis=0)
    first = next(iter(scored.values()))
    answers, entries = Prediction.join([*map(_for_metric, scored.values())]), len(first.held_out.y)
    return replace(first, prediction=answers[picks[first.held_out.splits] * entries + np.arange(entries)])


def _for_metric(scored: Scored) -> Prediction:
    """Only what the metric reads, so that different families' answers can be joined."""
    prediction, reads = scored.prediction, scored.metric.reads
    scores = ranking_scores(prediction) if reads == "ranking" else prediction.probabilities
    return Prediction(prediction.labels, None if reads == "labels" else scores)


def _bounds(interval: Interval) -> dict[str, float]:
    return {"score": interval.value, "low": interval.low, "high": interval.high}
