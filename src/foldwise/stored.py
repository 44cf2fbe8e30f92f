"""Save plain data as JSON and arrays, and open it without running code."""

import io
import json
from dataclasses import fields, is_dataclass
from math import prod
from pkgutil import resolve_name
from typing import Any
from zipfile import BadZipFile

import numpy as np

from foldwise.stored_classes import STORED_CLASSES

DAMAGED = (BadZipFile, EOFError, ValueError, KeyError, TypeError, NotImplementedError)  # what `loads` may raise
_SMALL = 1 << 17  # bytes
_NAMES = {f"foldwise.{home}": name for name, home in STORED_CLASSES.items()}


def _name_of(value: Any) -> str | None:
    return _NAMES.get(f"{type(value).__module__}:{type(value).__qualname__}")


def is_stored(value: Any) -> bool:
    return _name_of(value) is not None


def dumps(value: Any) -> bytes:
    """An npz archive that holds `value`'s arrays, and its structure as JSON."""
    arrays = _Arrays()
    structure = json.dumps(_flatten(value, arrays)).encode()
    named = {"structure": np.frombuffer(structure, np.uint8), "pool": np.frombuffer(arrays.pool, np.uint8)}
    buffer = io.BytesIO()
    np.savez(buffer, *arrays.large, **named)  # type: ignore[arg-type]
    return buffer.getvalue()


def loads(content: bytes) -> Any:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = dict(archive)
    return _restore(json.loads(arrays["structure"].tobytes()), arrays)


class _Arrays:
    """An archive spends far longer on a small array's entry than on its bytes, so small ones share one entry."""

    def __init__(self) -> None:
        self.large: list[Any] = []
        self.pool = bytearray()

    def add(self, array: Any) -> dict[str, Any]:
        if array.dtype.hasobject:
            raise TypeError("An array of objects cannot be stored.")
        if array.nbytes > _SMALL or not array.flags.c_contiguous or array.dtype.kind not in "biuf":
            self.large.append(array)
            return {"array": len(self.large) - 1}
        self.pool += bytes(-len(self.pool) % 16)  # compiled code needs aligned arrays
        place = [array.shape, array.dtype.str, len(self.pool)]
        self.pool += array.tobytes()
        return {"pooled": place}


def _flatten(value: Any, arrays: _Arrays) -> Any:
    if isinstance(value, np.ndarray):
        return arrays.add(value)
    if hasattr(type(value), "tocsr"):
        return {"csr": _flatten([(value.data, value.indices, value.indptr), value.shape], arrays)}
    if is_dataclass(value) and (name := _name_of(value)):
        parts = {field.name: _flatten(getattr(value, field.name), arrays) for field in fields(value)}
        return {"class": name, "fields": parts}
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
        case {"pooled": [shape, dtype, start]}:
            return np.frombuffer(archive["pool"], dtype, prod(shape), start).reshape(shape)
        case {"csr": parts}:
            from scipy.sparse import csr_array  # which a model of dense rows need not wait for

            matrix = csr_array(*_restore(parts, archive))
            matrix.check_format()
            return matrix
        case {"class": name, "fields": parts}:
            build = resolve_name(f"foldwise.{STORED_CLASSES[name]}")
            return build(**{key: _restore(part, archive) for key, part in parts.items()})
        case {"dict": parts}:
            return {key: _restore(part, archive) for key, part in parts.items()}
        case {"tuple": parts}:
            return tuple(_restore(parts, archive))
    return node


def plain_values(value: Any) -> Any:
    """`value` in JSON's terms, with anything else as its text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain_values(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain_values(each) for each in value]
    is_json = isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value))
    return value if is_json else str(value)
