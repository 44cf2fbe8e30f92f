"""Objects that are not foldwise's own, stored by skops so that only trusted code runs on opening."""

from annotationlib import Format
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from foldwise.engine.model import Fitted, Model
from foldwise.errors import InputError


@dataclass(frozen=True)
class Foreign:
    """A model with its classifier's parameters, or the reason that they could not be saved."""

    archive: Any
    failure: str | None = None
    estimator: bool = True  # whether the archive holds a fitted estimator, and not an outside family's own model

    @classmethod
    def of(cls, params: dict[str, Any], model: Model) -> Foreign:
        skops = import_module("skops.io")
        try:
            archive = skops.dumps((params, model.estimator if isinstance(model, Fitted) else model))
            skops.loads(archive, trusted=skops.get_untrusted_types(data=archive))  # a lambda saves, and never loads
        except Exception as error:
            return cls(None, str(error))
        return cls(np.frombuffer(archive, np.uint8), estimator=isinstance(model, Fitted))

    def open(self, name: str, trusted: Sequence[Any]) -> tuple[dict[str, Any], Model]:
        if self.failure is not None:
            raise InputError(f'"{name}" could not be saved ({self.failure}). Fit it again from its settings.')
        skops, archive = import_module("skops.io"), self.archive.tobytes()
        names = [each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in trusted]
        if unknown := [each for each in skops.get_untrusted_types(data=archive) if each not in names]:
            raise InputError(
                f'"{name}" uses {", ".join(unknown)}, and loading that can run its code. '
                "If you trust it, name each with --trust, or in trusted=[...]."
            )
        try:
            params, model = skops.loads(archive, trusted=names)
        except Exception as error:
            raise InputError(
                f'"{name}" cannot be loaded by the libraries installed here ({error}). '
                "Install the versions that the run's summary.json lists, or fit it again from its settings."
            ) from error
        _add_new_parameters((params, model), set())
        return params, Fitted(model) if self.estimator else model


def _add_new_parameters(value: Any, seen: set[int]) -> None:
    """Give each estimator within `value` the defaults of any parameters that its class gained since it was saved."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if hasattr(type(value), "get_params") and hasattr(value, "__dict__"):
        for name, parameter in signature(type(value), annotation_format=Format.STRING).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(value, name):
                setattr(value, name, parameter.default)
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _add_new_parameters(part, seen)
