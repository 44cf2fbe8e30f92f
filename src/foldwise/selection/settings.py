"""From a grid to the settings that a study tries."""

from collections.abc import Mapping
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise.engine.family import Family, Grid
from foldwise.engine.labels import LOG_TARGET
from foldwise.engine.sweep import Setting
from foldwise.errors import InputError

MOST_SETTINGS = 100_000
DEFAULT_TRIALS = 20  # of a grid that holds distributions


def settings_of(
    name: str, family: Family, grid: Grid, trials: int | None, seed: int, *, strict: bool
) -> tuple[Setting, ...]:
    """Every setting of the grid, or `trials` of them. `strict` allows only the parameters that the estimator lists."""
    try:
        settings = _drawn(grid, trials, seed) if _has_distributions(grid) else _listed(name, grid, trials, seed)
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        advice = "must map parameters to lists of values or to SciPy distributions"
        raise InputError(f'The grid of "{name}" {advice}: {error}') from error
    estimator, task = family.estimator, family.task
    known = [*estimator.get_params(), *([LOG_TARGET] if task == "regression" else [])]
    for parameter, value in {key: value for setting in settings for key, value in setting.items()}.items():
        if parameter.split("__")[0] not in known and (strict or not _takes(estimator, parameter, value)):
            raise InputError(f'"{name}" has no parameter "{parameter}". It has {", ".join(sorted(known))}.')
    return tuple(settings)


def _has_distributions(grid: Grid) -> bool:
    parts = [grid] if isinstance(grid, Mapping) else grid
    return any(hasattr(values, "rvs") for part in parts for values in part.values())


def _drawn(grid: Grid, trials: int | None, seed: int) -> list[Setting]:
    drawn = ParameterSampler(grid, trials or DEFAULT_TRIALS, random_state=seed)
    plain = [{name: _as_python(value) for name, value in setting.items()} for setting in drawn]
    return list({repr(setting): setting for setting in plain}.values())


def _as_python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _listed(name: str, grid: Grid, trials: int | None, seed: int) -> list[Setting]:
    """A sample keeps the grid's order, since ties go to the earlier setting."""
    settings = ParameterGrid(grid)
    count = sum(prod(len(values) for values in part.values()) for part in settings.param_grid)
    if trials is not None and trials < count < 2**63:
        return [settings[int(at)] for at in np.sort(np.random.default_rng(seed).choice(count, trials, replace=False))]
    if not 0 < count <= MOST_SETTINGS:
        raise InputError(
            f'The grid of "{name}" has {count:,} settings, and a study takes 1 to {MOST_SETTINGS:,}. '
            "Make it smaller, or sample it with --trials."
        )
    return list(settings)


def _takes(estimator: BaseEstimator, parameter: str, value: Any) -> bool:
    """LightGBM and CatBoost list some of their parameters only once they are set."""
    try:
        clone(estimator).set_params(**{parameter: value})
    except TypeError, ValueError:
        return False
    return True


def position_in(settings: list[Setting], setting: Setting) -> int:
    """Where the list holds `setting`, which is added if it is new."""
    for at, known in enumerate(settings):
        if known.keys() == setting.keys() and all(_same(known[name], setting[name]) for name in known):
            return at
    settings.append(setting)
    return len(settings) - 1


def _same(first: Any, second: Any) -> bool:
    return first is second or (isinstance(first, Real | str) and isinstance(second, Real | str) and first == second)
