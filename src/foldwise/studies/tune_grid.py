"""A grid as it is typed on the command line, and the values that an estimator allows."""

import re
from ast import literal_eval
from collections.abc import Iterable
from typing import Any

from sklearn.base import BaseEstimator

from foldwise.engine.plain import why_invalid
from foldwise.errors import InputError

_WORDS = {"none": None, "true": True, "false": False}
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[{]*[)\]}])")


def parse_grid(lines: Iterable[str]) -> dict[str, list[Any]]:
    """Read lines such as "C=0.1,1,10", "max_depth=4,none" and "hidden_layer_sizes=(64,32),(100,)"."""
    grid: dict[str, list[Any]] = {}
    for line in lines:
        name, _, rest = (part.strip() for part in line.partition("="))
        words = [word.strip() for word in _COMMA_OUTSIDE_BRACKETS.split(rest)]
        if not name or not all(words):
            raise InputError(f'--grid "{line}" is not a parameter with its values. Write it as C=0.1,1,10.')
        if name in grid:
            raise InputError(f'--grid names "{name}" twice. List all its values in one.')
        grid[name] = list({repr(value): value for value in map(_value, words)}.values())
    return grid


def _value(word: str) -> Any:
    try:
        return literal_eval(word)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(word.lower(), word)


def owner(estimator: BaseEstimator, name: str) -> tuple[Any, str]:
    """The estimator that a name such as "svc__C" leads to, and the parameter's name there."""
    path, _, leaf = name.rpartition("__")
    return (estimator.get_params().get(path) if path else estimator), leaf


def refusal(estimator: BaseEstimator, name: str, value: Any) -> str | None:
    """Why the estimator's declared constraints rule this value out, if they do."""
    holder, leaf = owner(estimator, name)
    return why_invalid(holder, {leaf: value})
