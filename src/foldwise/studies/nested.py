"""Nested cross-validation of one candidate: inner splits choose, outer splits score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Array, Prediction
from foldwise.engine.family import Family
from foldwise.engine.folds import Folds, Split, capped
from foldwise.engine.plan import Candidate, Request
from foldwise.engine.runner import Results, Runner, class_shares
from foldwise.engine.sweep import Setting
from foldwise.stats.decisions import Decision, decisions_for

TRAINING_FACTOR = 4  # a capped family's chosen setting trains on this many times the rows that it is tuned on
RESCORED_ROWS = 15_000  # of each inner split: plenty to tell families apart, where labelling a row is costly


class Failed(Exception):
    """No setting of a family could be scored."""


@dataclass(frozen=True)
class Choice:
    setting: int
    decision: int
    score: float  # on the splits that chose it, so it is optimistic


@dataclass(frozen=True)
class Evaluation:
    candidate: Candidate
    results: Results
    choices: list[Choice]  # one for each outer split
    prediction: Prediction | None  # for the outer splits' test rows, in turn
    final: Choice
    decision: Decision
    table: Array  # (settings, final splits) scores, under the final decision
    means: Array  # (settings,) scores over all the final splits together, which is what chose among them
    rounds: dict[int, int]  # the settings that the final splits chose among -> the round of search that added each

    @property
    def setting(self) -> Setting:
        return self.candidate.settings[self.final.setting]


def training_limit(family: Family) -> int | None:
    return family.can.max_rows and TRAINING_FACTOR * family.can.max_rows


class Search:
    """One candidate's work on one runner. Nothing is computed twice."""

    def __init__(self, runner: Runner, candidate: Candidate, results: Results | None = None) -> None:
        self.runner, self.candidate, self.results = runner, candidate, results or Results()
        self.y, self.metric = runner.views.data.y, runner.metric

    def evaluate(self, folds: Folds) -> Evaluation:
        inner = [[self.for_tuning(split) for split in outer.inner] for outer in folds.outer]
        outer = [self.for_training(each.split) for each in folds.outer]
        final = [self.for_tuning(split) for split in folds.final]
        self.run([Request(split) for splits in inner for split in splits])

        # A setting can pass its inner splits and fail on the outer one; then the next best takes its place.
        barred: set[int] = set()
        while True:
            choices = [self.choose(splits, barred) for splits in inner]
            wanted = [Request(split, choice.setting, keep=True) for split, choice in zip(outer, choices, strict=True)]
            self.run(wanted + [Request(split) for split in final if not barred])
            failed = {
                c.setting
                for s, c in zip(outer, choices, strict=True)
                if (s.key, c.setting) not in self.results.predictions
            }
            if not failed:
                break
            barred |= failed

        parts = [self.decided(split, choice) for split, choice in zip(outer, choices, strict=True)]
        best = self.choose(final, barred)
        tallies = np.stack([self.results.tallies[split.key][:, best.decision] for split in final], axis=1)
        table, means = self.metric.value(tallies), self.metric.value(tallies.sum(axis=1))
        if folds.kind == "single":
            [best] = self._at_full_size([(folds.final, best)])
        choices = self._at_full_size([(each.inner, c) for each, c in zip(folds.outer, choices, strict=True)])
        prediction, decision = (
            Prediction.join(parts) if parts else None,
            decisions_for(self.metric)[best.decision],
        )
        rounds = dict.fromkeys(range(len(table)), 0)
        return Evaluation(self.candidate, self.results, choices, prediction, best, decision, table, means, rounds)

    def run(self, requests: Sequence[Request]) -> None:
        self.runner.run(self.candidate, requests, self.results)

    def choose(self, splits: Sequence[Split], barred: set[int]) -> Choice:
        """The best setting and decision over `splits`, and the earliest of equals."""
        tallies = np.sum([self.results.tallies[split.key] for split in splits], axis=0)
        usable = ~np.isnan(tallies[..., 0])
        usable[list(barred)] = False
        if not usable.any():
            raise Failed(self.results.failures[min(self.results.failures)])
        scores = np.nan_to_num(self.metric.value(tallies).round(12), nan=-1e300)  # no split had two classes
        setting, decision = np.unravel_index(np.where(usable, scores, -np.inf).argmax(), usable.shape)
        return Choice(int(setting), int(decision), float(scores[setting, decision]))

    def decided(self, split: Split, choice: Choice) -> Prediction:
        raw = self.results.predictions[split.key, choice.setting]
        return decisions_for(self.metric)[choice.decision](raw, class_shares(self.y[split.train], self.metric.classes))

    def for_tuning(self, split: Split) -> Split:
        limit = self.candidate.family.can.max_rows
        if limit is None or len(split.train) <= limit:
            return split
        return Split(capped(split.train, self.y, limit), capped(split.test, self.y, limit))

    def for_training(self, split: Split) -> Split:
        rows = capped(split.train, self.y, training_limit(self.candidate.family))
        return split if rows is split.train else Split(rows, split.test)

    def _for_rescoring(self, split: Split) -> Split:
        split = self.for_training(split)
        if self.candidate.family.can.max_rows is None or len(split.test) <= RESCORED_ROWS:
            return split
        return Split(split.train, capped(split.test, self.y, RESCORED_ROWS))

    def _at_full_size(self, chosen: Sequence[tuple[Sequence[Split], Choice]]) -> list[Choice]:
        """Score choices again without the tuning cap, which would handicap them against other families."""
        larger = [([self._for_rescoring(split) for split in splits], choice) for splits, choice in chosen]
        self.run([Request(split, choice.setting) for splits, choice in larger for split in splits])

        def rescored(splits: Sequence[Split], choice: Choice) -> Choice:
            tally = np.sum([self.results.tallies[s.key][choice.setting, choice.decision] for s in splits], axis=0)
            return replace(choice, score=float(np.nan_to_num(self.metric.value(tally).round(12), nan=choice.score)))

        return [rescored(*each) for each in larger]
