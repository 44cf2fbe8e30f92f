"""From the `models` that a user names to families with their settings."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVC, NuSVC

from foldwise.data.encoding.view import View
from foldwise.engine.family import Family, Grid, Shape
from foldwise.engine.plan import Candidate
from foldwise.errors import InputError
from foldwise.families import built_in
from foldwise.solvers.svm.training import iteration_cap

MOST_SETTINGS = 100_000


def choose_candidates(models: Any, shape: Shape, seed: int) -> tuple[list[Candidate], dict[str, str]]:
    """The candidates, cheapest first, and why any that were asked for cannot run on this table."""
    candidates, skipped = [], {}
    for name, spec in _named(models).items():
        candidate = make_candidate(name, spec, shape, seed)
        if reason := candidate.family.can.why_unsuitable(shape):
            skipped[name] = reason
        else:
            candidates.append(candidate)
    return sorted(candidates, key=lambda candidate: candidate.family.cost), skipped


def _named(models: Any) -> dict[str, Any]:
    if models is None:
        return {name: name for name, family in built_in().items() if family.default}
    if isinstance(models, Mapping):
        named = {str(name): spec for name, spec in models.items()}
    else:
        named = {}
        for spec in models.split(",") if isinstance(models, str) else [models] if hasattr(models, "fit") else models:
            if isinstance(spec, str):
                named |= {name: name for name in (built_in() if spec.strip() == "all" else [family_named(spec).name])}
            else:
                name = type(spec[0] if isinstance(spec, tuple) else spec).__name__
                named[f"{name}-{len(named) + 1}" if name in named else name] = spec
    if not named:
        raise InputError("No model was named. Leave --models out for the default families.")
    return named


def family_named(name: str) -> Family:
    key, known = name.strip().lower().replace("_", "-"), built_in()
    if key not in known:
        hint = "".join(f' Did you mean "{close}"?' for close in get_close_matches(key, known, 1))
        raise InputError(f'There is no family "{name}".{hint} The families are {", ".join(sorted(known))}.')
    return known[key]


def make_candidate(name: str, spec: Any, shape: Shape, seed: int) -> Candidate:
    """`spec` is a family's name or an estimator, alone or in a pair with its grid."""
    model, grid = spec if isinstance(spec, tuple) and len(spec) == 2 else (spec, None)
    family = resolve_family(model, seed)
    _cap_libsvm(family.estimator, shape.rows)
    return Candidate(name, family, _settings(name, family, family.grid(shape) if grid is None else grid))


def resolve_family(model: Any, seed: int) -> Family:
    """A built-in family by name, or one made of the user's estimator; either way with its randomness fixed."""
    if isinstance(model, str):
        family = family_named(model)
    elif isinstance(model, type) or not hasattr(model, "get_params") or not hasattr(model, "predict"):
        raise InputError(f"{model!r} is neither a family's name nor an instance of a scikit-learn classifier.")
    elif hasattr(model, "__sklearn_tags__") and is_regressor(model):
        raise InputError(f"{type(model).__name__} is a regressor, and foldwise compares classifiers.")
    else:
        name = type(model).__name__
        family = Family(name, name, model, view=View("raw"))
    return replace(family, estimator=_seeded(family.estimator, seed))


def _seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    unset = (name for name, value in estimator.get_params().items() if value is None)
    return clone(estimator).set_params(**{name: seed for name in unset if name.split("__")[-1] == "random_state"})


def _cap_libsvm(estimator: BaseEstimator, rows: int) -> None:
    """Left to itself, libsvm may never end on unscaled columns."""
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, SVC | NuSVC) and part.max_iter == -1:
            part.set_params(max_iter=iteration_cap(rows))


def _settings(name: str, family: Family, grid: Grid) -> tuple[dict[str, Any], ...]:
    try:
        settings = ParameterGrid(grid)
    except (TypeError, ValueError) as error:
        raise InputError(f'The grid of "{name}" must map parameters to lists of values: {error}') from error
    count = sum(np.prod([len(values) for values in part.values()], dtype=float) for part in settings.param_grid)
    if not 0 < count <= MOST_SETTINGS:
        raise InputError(f'The grid of "{name}" has {count:,.0f} settings, and a study takes 1 to {MOST_SETTINGS:,}.')
    known = family.estimator.get_params()
    for parameter in {parameter for part in settings.param_grid for parameter in part}:
        if parameter.split("__")[0] not in known:
            raise InputError(f'"{name}" has no parameter "{parameter}". It has {", ".join(sorted(known))}.')
    return tuple(settings)
