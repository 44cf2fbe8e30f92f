"""The options of the Python functions: typed for editors, spelt out in signatures, and checked when called."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, fields
from difflib import get_close_matches
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from foldwise.data.options import Reading, Selection
from foldwise.engine.progress import Progress
from foldwise.studies.heads.options import HeadsOptions
from foldwise.studies.options import Protocol, Running

Columns = str | int | Sequence[str | int]
SCIKIT_LEARNS_WORDS = {
    "scoring": "metric",
    "random_state": "seed",
    "n_jobs": "jobs",
    "n_iter": "trials",
    "sample_weight": "weights",
    "class_weight": "cost",
    "pos_label": "positive",
    "param_grid": "grid",
    "param_distributions": "grid",
    "estimator": "model",
    "train_sizes": "sizes",
}
DEFAULTS = {
    each.name: None if each.default is MISSING else each.default
    for group in (Reading, Selection, Protocol, Running, HeadsOptions)
    for each in fields(group)
}


class DataKeywords(TypedDict, total=False):
    target: str | int | None
    task: Literal["classification", "regression"] | None
    features: Columns
    drop: Columns
    keep: Columns
    categories: Columns
    text: Columns
    groups: Any
    group_pattern: str | None
    time: Any
    weights: Any
    by: Columns
    against: Columns
    rows: int | None
    keep_synthetic: bool
    keep_shared: bool
    sheet: str | int | None
    encoding: str | None
    separator: str | None
    header: int | None
    decimal: Literal["point", "comma"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    gaps: str | float | Sequence[str | float]
    keep_case: bool
    seed: int


class StudyKeywords(DataKeywords, total=False):
    metric: Any
    positive: Any
    cost: Any
    at_least: Mapping[str, float] | str | None
    cv: Any
    repeats: int | None
    trials: int | None
    race: Literal["auto", "off"]
    permutations: int
    test: Any
    jobs: int
    budget: Any
    out: str | Path | None
    device: str
    scheduler: Any
    progress: Progress | None


class HeadsKeywords(StudyKeywords, total=False):
    outputs: Any
    activations: Any
    losses: Any
    seeds: int
    hidden: Any
    epochs: int
    learning_rate: float
    train_rows: int


def spelt_out[**Given, Value](function: Callable[Given, Value]) -> Callable[Given, Value]:
    """Put the keywords of `**options: Unpack[...]` in the function's signature, and refuse any other with a hint."""
    *own, options = signature(function).parameters.values()
    keywords = get_args(options.annotation)[0].__annotations__.items()
    more = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=DEFAULTS.get(name), annotation=kind) for name, kind in keywords
    ]
    whole = signature(function).replace(parameters=[*own, *more])

    @wraps(function)
    def checked(*arguments: Given.args, **given: Given.kwargs) -> Value:
        for name in given.keys() - whole.parameters.keys():
            word = SCIKIT_LEARNS_WORDS.get(name, name)
            meant = get_close_matches(word, whole.parameters, 1, 0)[0]
            raise TypeError(f'There is no option "{name}". Did you mean "{meant}"?')
        return function(*arguments, **given)

    checked.__signature__ = whole  # type: ignore[attr-defined]
    return checked
