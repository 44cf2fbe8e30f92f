"""A comparison's models as files that open without running code: an index, and one file for each family.

Opening a model imports only what it needs, so nothing here imports scikit-learn.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.data.columns.schema import Schema
from foldwise.errors import InputError
from foldwise.model.trained import Delivered, Trained
from foldwise.runs.folder import MODELS, model_file
from foldwise.runs.foreign import Foreign
from foldwise.stats.blend import Blend


@dataclass(frozen=True)
class Ensemble:
    members: list[str]
    blend: Blend


@dataclass(frozen=True)
class ModelIndex:
    schema: Schema
    classes: list[Any]
    dtype: str  # of the classes
    models: dict[str, int | Ensemble]  # a family has the number of its file


@dataclass(frozen=True)
class Single:
    """One family's file. A model that is not plain data lies with the parameters, and not in `trained`."""

    params: dict[str, Any] | Foreign
    trained: Trained
    blend: Blend


@dataclass(frozen=True)
class Opened:
    """One model of a run."""

    schema: Schema
    labels: Array  # none in a regression
    singles: dict[str, tuple[dict[str, Any], Delivered]]  # its families, each with its estimator's parameters
    ensemble: Blend | None

    @property
    def delivered(self) -> Delivered:
        own = [each for _, each in self.singles.values()]
        return own[0] if self.ensemble is None else Delivered([each.members[0] for each in own], self.ensemble)


def open_model(read: Callable[[str], Any], name: str, trusted: Sequence[Any]) -> Opened:
    """`read` gives the content of one of the run's files."""
    index: ModelIndex = read(MODELS)
    check_held(name, index.models)

    def single(name: str) -> tuple[dict[str, Any], Delivered]:
        number = index.models[name]
        assert isinstance(number, int)
        found: Single = read(model_file(number))
        if not isinstance(found.params, Foreign):
            return found.params, Delivered([found.trained], found.blend)
        params, model = found.params.open(name, trusted)
        return params, Delivered([replace(found.trained, model=model)], found.blend)

    entry, labels = index.models[name], np.array(index.classes, index.dtype)
    if isinstance(entry, Ensemble):
        return Opened(index.schema, labels, {member: single(member) for member in entry.members}, entry.blend)
    return Opened(index.schema, labels, {name: single(name)}, None)


def check_held(name: str, models: Mapping[str, Any]) -> None:
    if name not in models:
        raise InputError(f'This run holds no model "{name}". It holds {", ".join(models)}.')
