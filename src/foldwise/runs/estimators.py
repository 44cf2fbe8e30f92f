"""Between a comparison's estimators and its files of models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from foldwise.model.estimators import estimator_for
from foldwise.model.table_model import TableModel
from foldwise.runs.folder import MODELS, model_file
from foldwise.runs.foreign import Foreign
from foldwise.runs.models import Ensemble, ModelIndex, Opened, Single
from foldwise.stored import dumps, is_stored, plain_values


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
    if not hasattr(params["model"], "get_params"):  # a family, or its name
        params["model"] = getattr(params["model"], "name", params["model"])
    if isinstance(params["model"], str) and is_stored(trained.model):
        return Single(params | {"settings": _storable(params["settings"])}, trained, estimator.delivered_.blend)
    empty = replace(trained, model=None)  # type: ignore[arg-type]
    return Single(Foreign.of(params, trained.model), empty, estimator.delivered_.blend)


def _storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Tuples stay tuples, and anything else becomes plain. A label in a `class_weight` means the same as text."""
    return {name: tuple(plain_values(v)) if isinstance(v, tuple) else plain_values(v) for name, v in settings.items()}


def as_estimator(opened: Opened) -> TableModel:
    singles = {}
    for name, (params, delivered) in opened.singles.items():
        estimator = estimator_for(opened.labels)(**params).set_params(n_jobs=-1).keep_decision(delivered.blend)
        singles[name] = estimator.adopt(opened.schema, opened.labels, delivered)
    return next(iter(singles.values())) if opened.ensemble is None else TableModel.ensemble_of(singles, opened.ensemble)
