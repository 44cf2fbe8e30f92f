"""A finding, which every check and study reports in the same form, and how options are spelled in one."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

_QUOTED = r"""(?:"[^"]*"|'[^']*')+"""
_NUMBER = r"-?\d+(?:\.\d+)?(?![\w,]\w)"
# A word after a flag is its value only if it is one of these, or holds a sign that prose does not.
_CHOICES = {
    "cv": "loo|holdout|shuffle|kfold|stratified|train-val-test",
    "date-order": "dmy|mdy|ymd",
    "decimal": "point|comma",
    "device": "auto|cpu|cuda",
    "groups": "none",
    "metric": "accuracy|f1|mcc|rmse|mae|r2",
    "models": "all",
    "race": "auto|off",
    "separator": "tab|space",
    "task": "classification|regression",
    "time": "none",
}
_COMPOUND = r"\w[\w.]*(?:[_=:,][\w.]*\w)+"
_SWITCHES = {"keep-case", "keep-shared", "keep-synthetic", "zoom", "explain"}
# The user's text stands in double quotes, and a command to run in backticks. Both are passed over.
_PASSED_OVER_OR_FLAG = re.compile(r""""[^"]*"|`[^`]*`|(?<![\w-])--(?P<flag>[a-z]+(?:-[a-z]+)*)""")


@dataclass(frozen=True)
class Finding:
    """Something that the user should know about their data or their result."""

    kind: str
    columns: tuple[str, ...]
    message: str  # what was found, and what foldwise did about it
    remedy: str  # what the user can do

    def summary(self) -> dict[str, Any]:
        return {**vars(self), "columns": list(self.columns)}

    def for_python(self) -> Finding:
        return replace(self, message=in_keywords(self.message), remedy=in_keywords(self.remedy))


def with_columns(flag: str, names: Sequence[str]) -> str:
    """The flag that gives all of these columns to an option, ready for a shell."""
    values = names if any("," in name for name in names) else [",".join(names)]
    return " ".join(f"{flag} {_for_shell(value)}" for value in values)


def in_keywords(text: str) -> str:
    """`text` with each flag spelled as the keyword that Python takes.

    >>> in_keywords('Pass --keep "a,b" or --groups none, or use --drop.')
    'Pass keep="a,b" or groups="none", or use drop=.'
    """
    pieces, done = [], 0
    while match := _PASSED_OVER_OR_FLAG.search(text, done):
        if match["flag"] is None:
            pieces.append(text[done : match.end()])
            done = match.end()
        else:
            keyword, end = _keyword(match["flag"], text, match.end())
            pieces += [text[done : match.start()], keyword]
            done = end
    return "".join([*pieces, text[done:]])


def _keyword(flag: str, text: str, start: int) -> tuple[str, int]:
    """The keyword for a flag that ends at `start`, and where its values end."""
    name = flag.replace("-", "_")
    if flag in _SWITCHES:
        return f"{name}=True", start
    choices = _CHOICES.get(flag, _COMPOUND)
    value = rf" (?:(?P<quoted>{_QUOTED})|(?P<word>{_COMPOUND}|(?:{choices})\b)|(?P<number>{_NUMBER}))"
    values, pattern = [], re.compile(value)
    while match := pattern.match(text, start):
        values.append(match["number"] or json.dumps(match["word"] or _unquoted(match["quoted"]), ensure_ascii=False))
        start, pattern = match.end(), re.compile(f" --{flag}{value}")
    return f"{name}=[{', '.join(values)}]" if len(values) > 1 else f"{name}={''.join(values)}", start


def _for_shell(value: str) -> str:
    return shlex.quote(value) if re.search(r'["$`\\!]', value) else f'"{value}"'


def _unquoted(quoted: str) -> str:
    return "".join(part[1:-1] for part in re.findall(r""""[^"]*"|'[^']*'""", quoted))
