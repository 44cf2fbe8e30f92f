"""A comparison's models as files that open without running code: an index, and one file for each family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.data.columns.schema import Schema
from foldwise.engine.family import Family
from foldwise.errors import InputError
from foldwise.model.estimators import estimator_for
from foldwise.model.table_model import TableModel
from foldwise.model.trained import Delivered, Trained
from foldwise.runs.folder import MODELS, model_file
from foldwise.runs.foreign import Foreign
from foldwise.stats.blend import Blend
from foldwise.stored import dumps, is_stored, plain_values, stored


@stored("ensemble")
@dataclass(frozen=True)
class Ensemble:
    members: list[str]
    blend: Blend


@stored("model-index")
@dataclass(frozen=True)
class ModelIndex:
    schema: Schema
    classes: list[Any]
    dtype: str  # of the classes
    models: dict[str, int | Ensemble]  # a family has the number of its file


@stored("single")
@dataclass(frozen=True)
class Single:
    """One family's file. A model that is not plain data lies with the parameters, and not in `trained`."""

    params: dict[str, Any] | Foreign
    trained: Trained
    blend: Blend


@dataclass(frozen=True)
class Dumped:
    files: dict[str, bytes]
    unsaved: dict[str, str]  # the families that cannot be saved without code, and why


def dump_models(singles: Mapping[str, TableModel], ensembles: Mapping[str, Ensemble]) -> Dumped:
    files, unsaved = {}, {}
    for number, (name, estimator) in enumerate(singles.items()):
        single = _single(estimator)
        files[model_file(number)] = dumps(single)
        if isinstance(single.params, Foreign) and single.params.failure is not None:
            unsaved[name] = single.params.failure
    first, numbers = next(iter(singles.values())), {name: number for number, name in enumerate(singles)}
    index = ModelIndex(first.schema_, plain_values(first.labels_), first.labels_.dtype.str, {**numbers, **ensembles})
    return Dumped(files | {MODELS: dumps(index)}, unsaved)


def _single(estimator: TableModel) -> Single:
    params, [trained] = estimator.get_params(deep=False) | {"blend": None}, estimator.delivered_.members
    if isinstance(params["model"], Family):
        params["model"] = params["model"].name
    if isinstance(params["model"], str) and is_stored(trained.model):
        return Single(params | {"settings": _storable(params["settings"])}, trained, estimator.delivered_.blend)
    empty = replace(trained, model=None)  # type: ignore[arg-type]
    return Single(Foreign.of(params, trained.model), empty, estimator.delivered_.blend)


def _storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Tuples stay tuples, and anything else becomes plain. A label in a `class_weight` means the same as text."""
    return {name: tuple(plain_values(v)) if isinstance(v, tuple) else plain_values(v) for name, v in settings.items()}


def load_model(read: Callable[[str], Any], name: str, trusted: Sequence[Any]) -> TableModel:
    """`read` gives the content of one of the run's files."""
    index: ModelIndex = read(MODELS)

    def loaded(name: str) -> TableModel:
        entry = index.models[name]
        if isinstance(entry, Ensemble):
            return TableModel.ensemble_of({member: loaded(member) for member in entry.members}, entry.blend)
        single: Single = read(model_file(entry))
        params, trained = single.params, single.trained
        if isinstance(params, Foreign):
            params, model = params.open(name, trusted)
            trained = replace(trained, model=model)
        estimator = estimator_for(index.classes)(**params).set_params(n_jobs=-1).keep_decision(single.blend)
        return estimator.adopt(index.schema, np.array(index.classes, index.dtype), Delivered([trained], single.blend))

    check_held(name, index.models)
    return loaded(name)


def check_held(name: str, models: Mapping[str, Any]) -> None:
    if name not in models:
        raise InputError(f'This run holds no model "{name}". It holds {", ".join(models)}.')
