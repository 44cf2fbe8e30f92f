"""The Python call that made a result, as text that repeats it."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

DATA = {"X", "y", "groups", "time", "weights", "test"}  # they may hold the user's rows, which must not be spelt out
LONGEST = 100


def call_text(function: str, X: Any, y: Any, keywords: Mapping[str, Any]) -> str:
    """An argument that cannot be written down stands under its parameter's name."""
    return written_call(function, [("X", X)] if y is None else [("X", X), ("y", y)], keywords)


def written_call(function: str, arguments: Sequence[tuple[str, Any]], keywords: Mapping[str, Any]) -> str:
    given = [_argument(name, value) for name, value in arguments]
    for name, value in keywords.items():
        if value is not None and name != "progress":
            given.append(f"{name}={_argument(name, value)}")
    return f"foldwise.{function}({', '.join(given)})"


def _argument(name: str, value: Any) -> str:
    if isinstance(value, PurePath):
        return repr(str(value))
    if name in DATA and not isinstance(value, str | None):
        return name
    return " ".join(map(str.strip, repr(value).splitlines())) if _is_brief(value) else name


def _is_brief(value: Any) -> bool:
    if isinstance(value, Mapping):
        return _is_brief(list(value.values()))
    if isinstance(value, list | tuple):
        return len(value) <= LONGEST and all(map(_is_brief, value))
    if hasattr(value, "shape"):
        return len(value.shape) < 2 and value.size <= LONGEST
    return isinstance(value, str | int | float | range | None) or any(hasattr(value, way) for way in ("fit", "split"))
