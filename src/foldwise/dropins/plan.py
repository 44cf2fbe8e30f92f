"""Sort a request's settings by the work that they can share. No model is fitted here."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.class_weight import compute_class_weight

from foldwise.dropins.checks import check_parameters, has_callbacks
from foldwise.dropins.known import Known, known
from foldwise.dropins.request import Labels, Request
from foldwise.dropins.route import Declined
from foldwise.engine.family import Family
from foldwise.engine.plain import why_invalid
from foldwise.engine.sweep import Setting
from foldwise.families import built_in
from foldwise.families._estimator import class_weights


@dataclass
class Group:
    """Settings of one last step that a single sweep serves, or, without a family, a single fit."""

    estimator: Any
    facts: Known
    settings: dict[int, Setting] = field(default_factory=dict)  # by position in the request

    @property
    def family(self) -> Family | None:
        return _family(self.facts)

    @property
    def path(self) -> str:
        """What a route calls this work."""
        if self.facts.family:
            return f"{self.facts.family} sweep"
        return "shared trees" if self.facts.prefix and len(self.settings) > 1 else "shared steps"


@dataclass
class Branch:
    """The groups that share one setting of a pipeline's earlier steps. A bare estimator has one, with none."""

    earlier: Setting | None
    groups: dict[Hashable, Group] = field(default_factory=dict)

    @property
    def positions(self) -> list[int]:
        return [position for group in self.groups.values() for position in group.settings]


def plan(request: Request, settings: Sequence[Setting]) -> tuple[list[Branch], dict[int, Declined]]:
    """The branches, and the settings that must be fitted one by one."""
    branches: dict[Hashable, Branch] = {}
    declined: dict[int, Declined] = {}
    judges: dict[int, _Judge] = {}
    for position, setting in enumerate(settings):
        try:
            earlier, last, own = _divide(request.estimator, setting)
            judge = judges.setdefault(id(last), _Judge(last, request.labels))
            own = judge.admit(own)
        except Declined as why:
            declined[position] = why
            continue
        groups = branches.setdefault(_key(earlier or {}), Branch(earlier)).groups
        group = groups.setdefault((id(last), judge.group_key(own)), Group(last, judge.facts))
        group.settings[position] = own
    for branch in branches.values():
        declined |= dict.fromkeys(_drop_lone_fits(branch), Declined("there is no work to share"))
    return [branch for branch in branches.values() if branch.groups], declined


def _divide(estimator: Any, setting: Setting) -> tuple[Setting | None, Any, Setting]:
    """The earlier steps' setting if there are any, the last step, and its own setting."""
    if type(estimator) is not Pipeline:
        return None, estimator, setting
    *names, last = (name for name, _ in estimator.steps)
    if stray := [name for name in setting if name.partition("__")[0] not in (*names, last)]:
        raise Declined(f"{stray[0]} is not a parameter of a step")
    own = {name.removeprefix(f"{last}__"): value for name, value in setting.items() if name.startswith(f"{last}__")}
    earlier = {name: value for name, value in setting.items() if name.partition("__")[0] != last}
    return earlier if names else None, setting.get(last, estimator.steps[-1][1]), own


def _drop_lone_fits(branch: Branch) -> list[int]:
    """Remove the fits that would serve one setting and share no earlier step, and return those settings."""
    if branch.earlier is not None and len(branch.groups) > 1:
        return []
    lone = [key for key, group in branch.groups.items() if group.family is None and len(group.settings) == 1]
    return [position for key in lone for position in branch.groups.pop(key).settings]


def _family(facts: Known) -> Family | None:
    return built_in(facts.task)[facts.family] if facts.family else None


def _key(setting: Setting) -> Hashable:
    return frozenset((name, _identity(value)) for name, value in setting.items())


def _identity(value: Any) -> Hashable:
    """1 and 1.0 are different settings, and other objects are alike only if they are the same one."""
    return (type(value), value) if isinstance(value, str | Number) else id(value)


@dataclass
class _Judge:
    """Decides which settings of one last step can be shared."""

    estimator: Any
    labels: Labels
    _valid: set[tuple[str, Hashable]] = field(default_factory=set)

    @cached_property
    def facts(self) -> Known:
        facts = known(self.estimator)
        if facts is None or has_callbacks(self.estimator):
            raise Declined(f"{type(self.estimator).__name__} has no fast sweep")
        if facts.task != self.labels.task:
            raise Declined(f"{type(self.estimator).__name__} takes the place of a step for {self.labels.task}")
        return facts

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return self.estimator.get_params(deep=False)

    def admit(self, setting: Setting) -> Setting:
        """`setting` as its sweep takes it."""
        family, params = _family(self.facts), self._defaults | dict(setting)
        for name, value in params.items():
            self._validate(name, value)
        if self.facts.understood is not None:
            check_parameters(type(self.estimator), params, self.facts.understood.split())
        if odd := self.facts.odd_parameter(params):
            raise Declined(f"{odd}={params[odd]!r} has no fast sweep")
        if family and (why := family.solver.why_plain(params)):
            raise Declined(why)
        if family and isinstance(params.get("class_weight"), dict):
            return {**setting, "class_weight": self._by_class_number(params["class_weight"])}
        return setting

    def group_key(self, setting: Setting) -> Hashable:
        if self.facts.family:
            return None
        count = self.facts.prefix.parameter if self.facts.prefix else None
        return _key({name: value for name, value in setting.items() if name != count})

    def _validate(self, name: str, value: Any) -> None:
        """scikit-learn has its own words for what is invalid, and its own way to score it."""
        if (name, _identity(value)) in self._valid:
            return
        if name not in self._defaults and (self.facts.family or name not in self.estimator.get_params()):
            raise Declined(f"the parameter {name} is not known to foldwise")
        if why_invalid(self.estimator, {name: value}):
            raise Declined(f"{name}={value!r} is not valid")
        self._valid.add((name, _identity(value)))

    def _by_class_number(self, weights: dict[Any, float]) -> dict[int, float]:
        classes, numbers = self.labels.classes, self.labels.numbers
        try:
            ours = class_weights(weights, numbers, classes)
            usable = np.array_equal(ours, compute_class_weight(weights, classes=classes, y=classes))
        except TypeError, ValueError:
            usable = False
        if not (usable and np.all((ours > 0) & np.isfinite(ours))):
            raise Declined("class_weight does not give each class a positive weight")
        return dict(enumerate(ours.tolist()))
