"""The options that every study takes."""

import re
from dataclasses import dataclass, fields
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from foldwise.data.options import Reading, Selection
from foldwise.devices import check_name, choose_gpu
from foldwise.errors import InputError


@dataclass(frozen=True)
class Protocol:
    """How models are scored."""

    metric: str | None = None
    """accuracy, balanced_accuracy, roc_auc, average_precision, f1, f1_macro, log_loss or mcc."""
    positive: Any = None
    """The positive class of two. By default 1, true or yes, and otherwise the rarer."""
    cv: Any = None
    """Stratified folds (5), kfold:FOLDS, loo, holdout:TEST, train-val-test:VAL,TEST or shuffle:SPLITS,TRAIN,TEST."""
    repeats: int | None = None
    """How often k-fold is repeated. By default 5 up to 250 rows, 3 up to 1,100, then 1."""
    seed: int = 0
    """Fixes the folds and every model's randomness."""


@dataclass(frozen=True)
class Running:
    """How a study runs. None of this changes a score, except that a GPU rounds differently."""

    jobs: int = -1
    """Threads to use; -1 is every core."""
    budget: Any = None
    """A time limit, such as 90s, 5m or 1h. Cheap families run first."""
    out: Path | None = None
    """The run folder. The same command goes on from what is stored there."""
    device: str = "auto"
    """auto, cpu, cuda or cuda:N. auto takes a GPU for large networks only; cuda also for the SVM and kNN."""
    scheduler: Any = None
    """The address of a Dask scheduler whose workers run the tasks, such as tcp://host:8786."""


@dataclass(frozen=True)
class Options:
    protocol: Protocol
    running: Running
    selection: Selection
    reading: Reading

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        """Sort keyword arguments into their groups."""
        groups = {group: [each.name for each in fields(group)] for group in (Protocol, Running, Selection, Reading)}
        known = [name for names in groups.values() for name in names]
        for name in given.keys() - known:
            raise TypeError(f'There is no option "{name}". Did you mean "{get_close_matches(name, known, 1, 0)[0]}"?')
        parts: list[Any] = [group(**{n: given[n] for n in names if n in given}) for group, names in groups.items()]
        options = cls(*parts)
        if options.running.jobs == 0:
            raise InputError("--jobs 0 would run nothing. Give a number of threads, or -1 for every core.")
        if not 0 <= options.protocol.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}, not {options.protocol.seed}.")
        check_name(options.running.device)
        if options.running.scheduler is None:  # else the GPUs that matter are the workers'
            choose_gpu(options.running.device)
        return options


def seconds(budget: Any) -> float:
    """A number of seconds, a `timedelta`, or text such as "5m" or "1h30m"."""
    text = str(budget.total_seconds() if isinstance(budget, timedelta) else budget).lower().replace(" ", "")
    span = r"(\d+\.?\d*|\.\d+)(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)"
    if not re.fullmatch(f"(?:{span})+", text):
        raise InputError(f'--budget "{budget}" is not a time. Write it as 90s, 5m or 1h.')
    return sum(float(number) * {"h": 3600, "m": 60}.get(unit[:1], 1) for number, unit in re.findall(span, text))
