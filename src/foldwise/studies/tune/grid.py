"""A grid as it is typed on the command line."""

import re
from ast import literal_eval
from collections.abc import Iterable
from typing import Any

import scipy.stats

from foldwise.errors import InputError

_WORDS = {"none": None, "true": True, "false": False}
_DISTRIBUTION = re.compile(r"(?P<name>uniform|loguniform|randint)\((?P<arguments>.*)\)")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[{]*[)\]}])")


def read_grid(grid: Any) -> Any:
    """A grid that was given as lines of text is parsed, and any other is left as it is."""
    lines = [grid] if isinstance(grid, str) else grid
    if isinstance(lines, list | tuple) and all(isinstance(line, str) for line in lines):
        return parse_grid(lines) or None
    return grid


def parse_grid(lines: Iterable[str]) -> dict[str, Any]:
    """Read lines such as "C=0.1,1,10", "max_depth=4,none", "sizes=(64,32),(100,)" and "C=loguniform(0.1,100)"."""
    grid: dict[str, Any] = {}
    for line in lines:
        name, _, rest = (part.strip() for part in line.partition("="))
        words = [word.strip() for word in _COMMA_OUTSIDE_BRACKETS.split(rest)]
        if not name or not all(words):
            raise InputError(f'--grid "{line}" is not a parameter with its values. Write it as C=0.1,1,10.')
        if name in grid:
            raise InputError(f'--grid names "{name}" twice. List all its values in one.')
        grid[name] = _distribution(rest) or list({repr(value): value for value in map(_value, words)}.values())
    return grid


def _distribution(text: str) -> Any:
    """SciPy's, with its own arguments."""
    if (found := _DISTRIBUTION.fullmatch(text)) is None:
        return None
    try:
        return getattr(scipy.stats, found["name"])(*literal_eval(found["arguments"] + ","))
    except (ValueError, SyntaxError, TypeError) as error:
        raise InputError(f'--grid "{text}" needs two numbers, as in {found["name"]}(1,100).') from error


def _value(word: str) -> Any:
    try:
        return literal_eval(word)
    except ValueError, SyntaxError, TypeError:
        return _WORDS.get(word.lower(), word)
