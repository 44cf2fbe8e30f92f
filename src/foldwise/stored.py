"""Plain-data classes that can be saved as JSON and arrays, and opened without running code.

A class's name and its fields are part of the run format: changing either needs a migration.
"""

import io
import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

Class = TypeVar("Class", bound=type)
Upgrade = TypeVar("Upgrade", bound=Callable[..., Any])

_CLASSES: dict[str, Callable[..., Any]] = {}
_NAMES: dict[type, str] = {}


def stored(name: str) -> Callable[[Class], Class]:
    """Let a dataclass be saved under `name`.

    Its fields may hold JSON scalars, numeric arrays, CSR matrices, other stored classes, and tuples, lists
    and string-keyed dicts of those.
    """

    def register(cls: Class) -> Class:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


def formerly(name: str) -> Callable[[Upgrade], Upgrade]:
    """Open what a class that is gone saved under `name`: the function takes its fields, and gives today's value."""

    def register(upgrade: Upgrade) -> Upgrade:
        _CLASSES[name] = upgrade
        return upgrade

    return register


def dumps(value: Any) -> bytes:
    """An npz archive that holds `value`'s arrays, and its structure as JSON."""
    arrays: list[Any] = []
    structure = json.dumps(_flatten(value, arrays)).encode()
    buffer = io.BytesIO()
    np.savez(buffer, *arrays, structure=np.frombuffer(structure, np.uint8), allow_pickle=False)
    return buffer.getvalue()


def loads(content: bytes) -> Any:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        return _restore(json.loads(archive["structure"].tobytes()), archive)


def _flatten(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sp.issparse(value):
        return {"csr": _flatten([(value.data, value.indices, value.indptr), value.shape], arrays)}
    if type(value) in _NAMES:
        parts = {field.name: _flatten(getattr(value, field.name), arrays) for field in fields(value)}
        return {"class": _NAMES[type(value)], "fields": parts}
    if isinstance(value, dict):
        return {"dict": {key: _flatten(part, arrays) for key, part in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays)}
    if isinstance(value, list):
        return [_flatten(part, arrays) for part in value]
    return value.item() if isinstance(value, np.generic) else value


def _restore(node: Any, archive: Any) -> Any:
    match node:
        case list():
            return [_restore(part, archive) for part in node]
        case {"array": number}:
            return archive[f"arr_{number}"]
        case {"csr": parts}:
            matrix = sp.csr_array(*_restore(parts, archive))
            matrix.check_format()
            return matrix
        case {"class": name, "fields": parts}:
            return _CLASSES[name](**{key: _restore(part, archive) for key, part in parts.items()})
        case {"dict": parts}:
            return {key: _restore(part, archive) for key, part in parts.items()}
        case {"tuple": parts}:
            return tuple(_restore(parts, archive))
    return node
