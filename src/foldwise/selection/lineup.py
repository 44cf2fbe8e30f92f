"""From the `models` that a user names to the candidates of a study."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from foldwise.engine.family import Family, Grid, Shape
from foldwise.engine.labels import LOG_TARGET
from foldwise.engine.plan import Candidate
from foldwise.engine.sweep import Setting
from foldwise.errors import InputError
from foldwise.families import built_in
from foldwise.model.resolve import families_for, family_key, family_named
from foldwise.model.trained import ENSEMBLE
from foldwise.selection.settings import settings_of


@dataclass(frozen=True)
class Entry:
    """One line of the leaderboard, before it has run."""

    name: str
    model: Any  # as the user gave it: a family's name, a `Family` or an estimator
    candidates: list[Candidate]  # the ways to run it; a later one is for when the earlier ones fail
    settings_for: Callable[[int], tuple[Setting, ...]]  # a table of so many rows, which a race's sample is

    @property
    def family(self) -> Family:
        return self.candidates[0].family

    @property
    def contents(self) -> object:
        """What its results depend on."""
        return self.family.identity, self.candidates[0].settings


@dataclass(frozen=True)
class Lineup:
    entries: list[Entry]  # cheapest first
    ensemble: str | None  # its name, if there is to be one
    skipped: dict[str, str]  # why those that were asked for cannot run on this table

    @property
    def contents(self) -> dict[str, object]:
        contents = {entry.name: entry.contents for entry in self.entries}
        return contents if self.ensemble is None else contents | {self.ensemble: ENSEMBLE}


def line_up(models: Any, shape: Shape, seed: int, trials: int | None = None) -> Lineup:
    named = _named(models, shape)
    ensembles = [name for name, spec in named.items() if _is_ensemble(spec)]
    if len(ensembles) > 1:
        raise InputError(f"A study has one ensemble, and {' and '.join(ensembles)} are both one. Leave one out.")
    others = {name: spec for name, spec in named.items() if name not in ensembles} or _defaults(shape)
    entries, skipped = [], {}
    for name, spec in others.items():
        entry = make_entry(name, spec, shape, seed, trials)
        if shape.weighted and not entry.family.can.weights:
            skipped[name] = "it cannot take row weights"
        elif reason := entry.family.can.why_unsuitable(shape):
            skipped[name] = reason
        else:
            entries.append(entry)
    return Lineup(sorted(entries, key=lambda entry: entry.family.cost), next(iter(ensembles), None), skipped)


def make_entry(name: str, spec: Any, shape: Shape, seed: int, trials: int | None = None) -> Entry:
    """`spec` is a family, its name or an estimator, alone or in a pair with its grid."""
    model, grid = spec if isinstance(spec, tuple) and len(spec) == 2 else (spec, None)
    if _is_ensemble(model):
        raise InputError("The ensemble has no settings to tune. Name it among the --models of compare, with no grid.")
    families = families_for(model, seed, shape.rows, shape.task)

    def settings_for(rows: int) -> tuple[Setting, ...]:
        own = default_grid(families[0], replace(shape, rows=rows)) if grid is None else grid
        return settings_of(name, families[0], own, trials, seed, strict=isinstance(model, str))

    settings = settings_for(shape.rows)
    candidates = [Candidate(name, family, settings) for family in families]
    return Entry(name, family_key(model) if isinstance(model, str) else model, candidates, settings_for)


def default_grid(family: Family, shape: Shape) -> Grid:
    """The family's own, on both scales if the target is skewed. A user's estimator is tried only as it was given."""
    grid = family.grid(shape)
    if not shape.skewed or family.baseline or family.can.labels != "numbers":
        return grid
    return [
        {**part, LOG_TARGET: [log]} for log in (False, True) for part in ([grid] if isinstance(grid, Mapping) else grid)
    ]


def uncapped(entry: Entry) -> Entry:
    """The entry with no cap on its training rows."""
    families = (replace(each.family, can=replace(each.family.can, max_rows=None)) for each in entry.candidates)
    return replace(entry, candidates=[replace(entry.candidates[0], family=family) for family in families])


def name_of(model: Any) -> str:
    if isinstance(model, str):
        return family_key(model)
    return model.name if isinstance(model, Family) else type(model).__name__


def _is_ensemble(spec: Any) -> bool:
    return isinstance(spec, str) and family_key(spec) == ENSEMBLE


def _defaults(shape: Shape) -> dict[str, Any]:
    return {name: name for name, family in built_in(shape.task).items() if family.is_default(shape)}


def _named(models: Any, shape: Shape) -> dict[str, Any]:
    if models is None:
        return _defaults(shape) | {ENSEMBLE: ENSEMBLE}
    named = (
        {str(name): spec for name, spec in models.items()} if isinstance(models, Mapping) else _listed(models, shape)
    )
    if not named:
        raise InputError("No model was named. Leave --models out for the default families.")
    return named


def _listed(models: Any, shape: Shape) -> dict[str, Any]:
    if isinstance(models, str):
        models = models.split(",")
    elif isinstance(models, Family) or hasattr(models, "fit"):
        models = [models]
    named: dict[str, Any] = {}
    for spec in models:
        if isinstance(spec, str) and family_key(spec) == "all":
            named |= {name: name for name, family in built_in(shape.task).items() if not family.extra}
            named[ENSEMBLE] = ENSEMBLE
        elif isinstance(spec, str):
            named[ENSEMBLE if _is_ensemble(spec) else family_named(spec, shape.task).name] = spec
        else:
            name = name_of(spec[0] if isinstance(spec, tuple) else spec)
            named[f"{name}-{len(named) + 1}" if name in named else name] = spec
    return named
