"""What the user wants of the answers: costs for the mistakes, and floors under some metrics."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Array
from foldwise.data.columns.labels import find_class
from foldwise.errors import InputError
from foldwise.problem.target import Truth
from foldwise.stats.decisions import Decision
from foldwise.stats.metrics import Metric, cost_metric
from foldwise.stats.metrics.counts import CountMetric
from foldwise.stats.metrics.losses import Cost
from foldwise.stats.thresholds import thresholds

FLOORED = ("recall", "precision", "specificity", "npv")


@dataclass(frozen=True)
class Goal:
    cost: Cost | None = None
    floors: tuple[tuple[Metric, float], ...] = ()

    def __bool__(self) -> bool:
        return self.cost is not None or bool(self.floors)

    def decide(self, truth: Truth, probabilities: Array, metric: Metric) -> Decision:
        """From calibrated held-out probabilities. For costs alone, the best decision needs no rows to find it."""
        if not self.floors:
            return Decision(costs=None if self.cost is None else self.cost.costs)
        positive = metric.positive
        table = thresholds(truth.y == positive, probabilities[:, positive], truth.weights)
        tallies = table.tallies(positive)
        # One more mistake than was seen, since the threshold that just keeps a floor here is a lucky one.
        wary = table.with_another_mistake().tallies(positive)
        shortfall = np.max([floor - each.value(wary) for each, floor in self.floors], axis=0).clip(min=0)
        floored = {each.name for each, _ in self.floors}
        if self.cost is not None:
            worth = -table.costs(np.array(self.cost.costs), positive)
        elif isinstance(metric, CountMetric) and metric.name not in floored:
            worth = np.nan_to_num(metric.value(tallies))
        elif floored <= {"recall", "npv"}:  # flagging more rows keeps these, so as few as may be are flagged
            worth = -table.false_alarms
        else:
            worth = table.found - 1e-9 * table.false_alarms
        best = np.lexsort([-worth, shortfall])[0]  # the least shortfall, and then the most worth
        return Decision.at_threshold(float(table.thresholds[best]), positive)

    def summary(self) -> dict[str, Any]:
        costs = None if self.cost is None else [list(row) for row in self.cost.costs]
        return {"costs": costs, "at_least": {metric.name: floor for metric, floor in self.floors}}


def read_costs(given: Any, labels: Array, positive: int) -> Cost | None:
    """What it costs to miss a row of each class, or a frame of true classes down and answers across."""
    if isinstance(given, pd.DataFrame):
        down, across = ([find_class(labels, each, "cost") for each in axis] for axis in (given.index, given.columns))
        if not sorted(down) == sorted(across) == list(range(len(labels))):
            raise InputError(f"A frame of costs needs one row and one column for each of the {len(labels)} classes.")
        matrix = np.empty(given.shape)
        matrix[np.ix_(down, across)] = given.apply(pd.to_numeric, errors="coerce")
        return cost_metric(matrix, positive)
    misses = np.ones(len(labels))
    for label, cost in (pairs := read_pairs(given, "--cost", "yes=5")):
        if cost < 0:
            raise InputError(f'The cost of missing "{label}" is {cost:g}. Give --cost a number from 0 up.')
        misses[find_class(labels, label, "--cost")] = cost
    return cost_metric(misses[:, np.newaxis] * (1 - np.eye(len(labels))), positive) if pairs else None


def checked_floor(metric: Metric, floor: float) -> tuple[Metric, float]:
    if metric.name not in FLOORED:
        raise InputError(f"--at-least takes {', '.join(FLOORED)}, and not {metric.label}.")
    if not 0 < floor <= 1:
        raise InputError(f"A floor on {metric.label} is a share, such as 0.9, and not {floor:g}. Change --at-least.")
    return metric, floor


def read_pairs(given: Any, option: str, example: str) -> list[tuple[Any, float]]:
    """A mapping of names to numbers, or texts such as "a=1,b=2". A name may itself hold "," or "="."""
    refusal = f"{option} takes a name and a number, as in {option} {example}, and not {given!r}."
    try:
        if isinstance(given, Mapping | pd.Series):
            pairs = [(name, float(value)) for name, value in given.items()]
        else:
            texts = [given] if isinstance(given, str) else () if given is None else given
            pairs = [pair for text in texts for pair in _pairs_in(text)]
    except TypeError, ValueError, AttributeError:
        raise InputError(refusal) from None
    if not all(isfinite(value) for _, value in pairs):
        raise InputError(refusal)
    return pairs


def _pairs_in(text: str) -> list[tuple[str, float]]:
    parts = text.split(",")
    split = (part.rpartition("=") for part in (parts if all("=" in part for part in parts) else [text]))
    return [(name.strip(), float(value if name else "nan")) for name, _, value in split]
