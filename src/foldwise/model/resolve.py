"""From what a user gives for a model, be it a name, an estimator or a `Family`, to families that can run it."""

from dataclasses import replace
from difflib import get_close_matches
from importlib.metadata import entry_points
from itertools import product
from typing import Any, Literal

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from foldwise.arrays import TaskKind
from foldwise.data.encoding.view import View
from foldwise.dropins.solver import solver_for
from foldwise.engine.family import Abilities, Family
from foldwise.engine.plain import weights_keyword
from foldwise.errors import InputError
from foldwise.families import built_in
from foldwise.model.trained import ENSEMBLE
from foldwise.solvers.svm.training import iteration_cap

ENTRY_POINT = "foldwise.families"


def family_key(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def installed_families() -> list[str]:
    """The names of those that other packages bring."""
    return sorted(
        each.name for each in entry_points(group=ENTRY_POINT) if each.name not in built_in() | built_in("regression")
    )


def family_named(name: str, task: TaskKind = "classification") -> Family:
    """The family for this task, or else the one for the other."""
    key = family_key(name)
    if family := (built_in() | built_in("regression") | built_in(task)).get(key):
        return family
    for entry in entry_points(group=ENTRY_POINT, name=key):
        if not isinstance(family := entry.load(), Family):
            raise InputError(f'The entry point "{key}" gives {entry.value}, which is not a foldwise.Family.')
        return family
    known = sorted([*built_in(task), ENSEMBLE, *installed_families()])
    hint = "".join(f' Did you mean "{close}"?' for close in get_close_matches(key, known, 1))
    raise InputError(f'There is no family "{name}".{hint} The families are {", ".join(known)}.')


def families_for(model: Any, seed: int, rows: int, task: TaskKind = "classification") -> list[Family]:
    """The ways to run `model`, with its randomness fixed. A later one is for when the earlier ones fail."""
    if isinstance(model, str):
        families = [family_named(model, task)]
    elif isinstance(model, Family):
        families = [model]
    else:
        families = _around(model, task)
    if families[0].task != task:
        raise InputError(
            f"{families[0].name} is for {families[0].task}, and this target is taken for {task}. "
            f"Choose another model, or set --task {families[0].task}."
        )
    estimator = _bounded(_seeded(families[0].estimator, seed), rows)
    return [replace(family, estimator=estimator) for family in families]


def _around(estimator: Any, task: TaskKind) -> list[Family]:
    """A user's estimator gets the rows and labels as they were given, or else with foldwise's help."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params") or not hasattr(estimator, "predict"):
        raise InputError(f"{estimator!r} is neither a family's name nor an instance of a scikit-learn estimator.")
    name = type(estimator).__name__
    if hasattr(estimator, "__sklearn_tags__"):
        task = "regression" if is_regressor(estimator) else "classification" if is_classifier(estimator) else task
    views = [View("raw")] if isinstance(estimator, Pipeline) else [View("raw"), View("scaled")]
    labellings: list[Literal["given", "positions"]] = ["given"] if task == "regression" else ["given", "positions"]
    weights = weights_keyword(estimator) is not None
    can = Abilities(probabilities=hasattr(estimator, "predict_proba"), weights=weights, own_threads=True)
    return [
        Family(
            name, name, estimator, solver=solver_for(estimator), view=view, can=replace(can, labels=labels), task=task
        )
        for view, labels in product(views, labellings)
    ]


def _seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    unset = (name for name, value in estimator.get_params().items() if value is None)
    return clone(estimator).set_params(**{name: seed for name in unset if name.split("__")[-1] == "random_state"})


def _bounded(estimator: BaseEstimator, rows: int) -> BaseEstimator:
    """Left to itself, libsvm may never end on unscaled columns."""
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, SVC | NuSVC | SVR | NuSVR) and part.max_iter == -1:
            part.set_params(max_iter=iteration_cap(rows if is_classifier(part) else 2 * rows))
    return estimator
