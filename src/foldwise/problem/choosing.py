"""From a data set and the user's wishes to its target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from foldwise.data.columns.labels import find_class
from foldwise.data.dataset import Dataset
from foldwise.errors import InputError
from foldwise.problem.classes import Classes
from foldwise.problem.goal import Goal, checked_floor, read_costs, read_pairs
from foldwise.problem.numbers import Numbers
from foldwise.problem.target import Target
from foldwise.stats.metrics import VALUE_METRICS, Metric, choose_metric, choose_value_metric
from foldwise.stats.metrics.scorers import ScorerMetric

COST = ("cost", "neg_cost")
WITH_A_GOAL = ("recall", "precision", "specificity")  # of two classes, these tell what a threshold does


@dataclass(frozen=True)
class Wishes:
    """The options of these names, as they were given."""

    metric: Any = None
    positive: Any = None
    cost: Any = None
    at_least: Any = None


def choose_target(data: Dataset, wishes: Wishes) -> Target:
    return _numbers(data, wishes) if data.task == "regression" else _classes(data, wishes)


def _classes(data: Dataset, wishes: Wishes) -> Classes:
    positive = None if wishes.positive is None else find_class(data.classes, wishes.positive, "--positive")

    def chosen(name: Any) -> Metric:
        return choose_metric(name, data.y, data.classes, positive)

    cost = read_costs(wishes.cost, data.classes, chosen(None).positive)
    floors = read_pairs(wishes.at_least, "--at-least", "recall=0.9")
    if floors and len(data.classes) != 2:
        raise InputError(f"--at-least needs two classes, and there are {len(data.classes)}. Use --cost.")
    goal = Goal(cost, tuple(checked_floor(chosen(name), floor) for name, floor in floors))

    def with_cost(name: Any) -> Metric:
        if name not in COST:
            return chosen(name)
        if cost is None:
            raise InputError("The metric cost needs the costs. Give them with --cost.")
        return cost

    # A floor fixes one point of the ROC curve, and the area under it is the steadier guide to the best model.
    default = "cost" if cost is not None else "roc_auc" if floors else None
    metrics = [_renamed(with_cost(each), name) for name, each in _listed(wishes.metric, default)]
    metrics += [each for each in (cost, *(metric for metric, _ in goal.floors)) if each is not None]
    if goal and len(data.classes) == 2:
        metrics += map(chosen, WITH_A_GOAL)
    return Classes(data.classes, tuple(_under_floors(each, goal) for each in _distinct(metrics)), goal)


def _under_floors(metric: Metric, goal: Goal) -> Metric:
    others = tuple(floor for floor, _ in goal.floors if floor.name != metric.name)
    return replace(metric, floors=others) if metric.reads == "labels" else metric


def _numbers(data: Dataset, wishes: Wishes) -> Numbers:
    for option in ("positive", "cost", "at_least"):
        given = getattr(wishes, option)
        if given is not None and not (isinstance(given, tuple | list) and not given):
            raise InputError(
                f'--{option.replace("_", "-")} is about classes, and "{data.target}" holds numbers. '
                "Leave it out, or set --task classification."
            )
    metrics = [_renamed(choose_value_metric(each, data.y), name) for name, each in _listed(wishes.metric, None)]
    return Numbers(_distinct([*metrics, *(choose_value_metric(name, data.y) for name in VALUE_METRICS)]))


def _listed(given: Any, default: str | None) -> list[tuple[str | None, Any]]:
    """Each metric that was asked for, with the user's own name for it, if any."""
    listed: list[tuple[str | None, Any]]
    if isinstance(given, Mapping):
        listed = [(str(name), each) for name, each in given.items()]
    elif isinstance(given, str):
        listed = [(None, each.strip()) for each in given.split(",") if each.strip()]
    else:
        listed = [(None, each) for each in (given if isinstance(given, list | tuple) else [given]) if each is not None]
    return listed or [(None, default)]


def _renamed(metric: Metric, name: str | None) -> Metric:
    """Only a scorer takes the user's name. Foldwise's own metrics are known by theirs."""
    return replace(metric, name=name, label=name) if name and isinstance(metric, ScorerMetric) else metric


def _distinct(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """Each once, in order. Two scorers of one name, such as F2 and F0.5, are told apart by a number."""
    by_name: dict[str, Metric] = {}
    for metric in {each.key: each for each in metrics}.values():
        if metric.name in by_name:
            number = len(by_name) + 1
            metric = replace(metric, name=f"{metric.name}_{number}", label=f"{metric.label} {number}")
        by_name[metric.name] = metric
    return tuple(by_name.values())
