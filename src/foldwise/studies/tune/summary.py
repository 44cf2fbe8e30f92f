"""The `tuning` part of a summary: every setting's score, and the same scores as curves and as a heat map."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from foldwise.selection.evaluation import Evaluation
from foldwise.selection.zoom import is_number
from foldwise.stored import plain_values

type Entry = dict[str, Any]


def tuning_summary(evaluation: Evaluation) -> dict[str, Any]:
    settings, final = evaluation.candidate.settings, evaluation.final.choice
    entries = [_entry(evaluation, at) for at in evaluation.tried]
    coarse = [entry for entry in entries if not entry["round"]]
    names = dict.fromkeys(name for entry in coarse for name in entry["setting"])
    varied = [name for name in names if len(_values(coarse, name)) > 1]
    return {
        "parameters": varied,
        "settings": entries,
        "best": list(evaluation.tried).index(final.setting),
        "optimistic": final.score,
        "chosen_in_splits": [plain_values(dict(settings[pick.choice.setting])) for pick in evaluation.picks[:-1]],
        "curves": {name: _curve(entries, name) for name in varied},
        "heat_map": _heat_map(coarse, varied),
    }


def _entry(evaluation: Evaluation, at: int) -> Entry:
    tried = evaluation.tried[at]
    return {
        "setting": plain_values(dict(evaluation.candidate.settings[at])),
        "mean": None if tried.mean is None else round(tried.mean, 12),
        "std": None if tried.by_split is None else float(np.nanstd(tried.by_split)),
        "round": tried.round,
        "failure": evaluation.failures.get(at),
    }


def _values(entries: Iterable[Entry], name: str) -> list[Any]:
    """A parameter's values: the numbers in order, then the rest as they came."""
    values = {repr(each["setting"][name]): each["setting"][name] for each in entries if name in each["setting"]}
    return sorted(values.values(), key=lambda value: value if is_number(value) else np.inf)


def _best(entries: Iterable[Entry], fixed: dict[str, Any]) -> dict[str, float | None]:
    """The score of the best setting that has these values."""
    matching = (each for each in entries if each["mean"] is not None and _has(each["setting"], fixed))
    best: Entry = max(matching, key=lambda entry: entry["mean"], default={})
    return {"mean": best.get("mean"), "std": best.get("std")}


def _has(setting: dict[str, Any], fixed: dict[str, Any]) -> bool:
    """Values are compared as text, since 1 and 1.0 are equal in Python and differ to an estimator."""
    return all(name in setting and repr(setting[name]) == repr(value) for name, value in fixed.items())


def _curve(entries: list[Entry], name: str) -> list[Entry]:
    return [{"value": value, **_best(entries, {name: value})} for value in _values(entries, name)]


def _heat_map(entries: list[Entry], varied: list[str]) -> dict[str, Any] | None:
    """The two parameters with most values, each cell at the best of the others."""
    if len(varied) < 2:
        return None
    down, across = sorted(varied, key=lambda name: -len(_values(entries, name)))[:2]
    rows, columns = _values(entries, down), _values(entries, across)
    cells = [[_best(entries, {down: row, across: column}) for column in columns] for row in rows]
    return {"down": down, "across": across, "rows": rows, "columns": columns, "cells": cells}
