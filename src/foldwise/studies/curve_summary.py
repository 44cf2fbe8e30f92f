"""From a learning curve's points to its records, and to where one family overtakes another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from foldwise.arrays import Prediction
from foldwise.stats.intervals import ALPHA, HeldOut, Scored, beats, difference, tied_with_best
from foldwise.stats.metrics import Metric
from foldwise.studies.curve_points import Point
from foldwise.studies.standings import unscored

TIMES = ("fit_seconds", "predict_seconds_per_row")


@dataclass(frozen=True)
class Points:
    held_out: HeldOut  # the test rows, once
    metric: Metric
    points: Mapping[int, Mapping[str, Sequence[Point | str]]]  # size -> family -> each repeat's point or failure

    @cached_property
    def scored(self) -> dict[int, dict[str, Scored]]:
        return {
            size: {name: self._scored(each) for name, each in families.items() if not _failure(each)}
            for size, families in self.points.items()
        }

    def _scored(self, points: Sequence[Any]) -> Scored:
        once, count = self.held_out, len(points)
        repeats = np.repeat(np.arange(count), len(once.y))
        rows, y, units = (np.tile(part, count) for part in (once.rows, once.y, once.units))
        held_out = replace(once, rows=rows, y=y, units=units, splits=repeats, repeats=repeats)
        return Scored(held_out, self.metric, Prediction.join([point.prediction for point in points]))

    def records(self) -> Iterator[dict[str, Any]]:
        """By size, best first. Settings and their effects are the first repeat's, and times are medians."""
        for size, scored in self.scored.items():
            ranking, tied = sorted(scored, key=lambda name: -round(scored[name].score, 12)), tied_with_best(scored)
            for name in ranking:
                facts = [point.facts for point in self.points[size][name] if isinstance(point, Point)]
                interval = scored[name].interval()
                yield {
                    "model": name,
                    "rows": size,
                    "score": interval.value,
                    "low": interval.low,
                    "high": interval.high,
                    "tied_with_best": name in tied,
                    **facts[0],
                    **{time: float(np.median([each[time] for each in facts])) for time in TIMES},
                    "difference": vars(difference(scored[name], scored[ranking[0]])),
                    "gain": self._gain(name, size),
                    "failure": None,
                }
            for name, points in self.points[size].items():
                if failure := _failure(points):
                    yield {"rows": size, **unscored(name, failure)}

    def _gain(self, name: str, size: int) -> dict[str, float] | None:
        """What the family gained over its next smaller size."""
        earlier = [each for each, scored in self.scored.items() if each < size and name in scored]
        return vars(difference(self.scored[size][name], self.scored[earlier[-1]][name])) if earlier else None

    def overtakings(self) -> Iterator[dict[str, Any]]:
        """Pairs in which one family was clearly behind at one size and clearly ahead at a later one."""
        for name, rival in permutations(dict.fromkeys(name for each in self.scored.values() for name in each), 2):
            behind = None
            for size, scored in self.scored.items():
                if name not in scored or rival not in scored:
                    continue
                if beats(scored[rival], scored[name], ALPHA / 2):
                    behind = size
                elif behind and beats(scored[name], scored[rival], ALPHA / 2):
                    yield {"model": name, "overtakes": rival, "after": behind, "by": size}
                    behind = None


def _failure(points: Sequence[Point | str]) -> str | None:
    return next((point for point in points if isinstance(point, str)), None)
