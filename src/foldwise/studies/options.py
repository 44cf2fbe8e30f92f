"""The options that every study takes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from time import monotonic
from typing import Any

from foldwise.data.options import Reading, Selection
from foldwise.devices import check_name, choose_gpu
from foldwise.engine.progress import Progress
from foldwise.errors import InputError

SCIKIT_LEARNS_WORDS = {"scoring": "metric", "random_state": "seed", "n_jobs": "jobs", "n_iter": "trials"}


@dataclass(frozen=True)
class Protocol:
    """How models are scored."""

    metric: Any = None
    """accuracy, balanced_accuracy, f1, f1_macro, mcc, kappa, auc, average_precision, log_loss, brier and more."""
    positive: Any = None
    """The positive class of two. By default 1, true or yes, and otherwise the rarer."""
    cv: Any = None
    """Stratified folds (5), kfold:FOLDS, loo, holdout:TEST, train-val-test:VAL,TEST or shuffle:SPLITS,TRAIN,TEST."""
    repeats: int | None = None
    """How often k-fold is repeated. By default 5 up to 250 rows, 3 up to 1,100, then 1."""
    trials: int | None = None
    """Try at most this many settings of each grid, drawn at random. By default all, or 20 of distributions."""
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
    protocol: Protocol = Protocol()
    running: Running = Running()
    selection: Selection = Selection()
    reading: Reading = Reading()
    test: Any = None  # separate rows to score on, which stay unread until every choice is made
    progress: Progress = field(default_factory=Progress)
    command: str = ""  # the command or call that repeats the study
    from_python: bool = False
    started: float = field(default_factory=monotonic)  # when the budget began

    def __post_init__(self) -> None:
        protocol, running = self.protocol, self.running
        if running.jobs == 0:
            raise InputError("--jobs 0 would run nothing. Give a number of threads, or -1 for every core.")
        if not 0 <= protocol.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}, not {protocol.seed}.")
        if protocol.trials is not None and protocol.trials < 1:
            raise InputError(f"--trials must be at least 1, not {protocol.trials}.")
        if isinstance(self.test, str | Path) and not Path(self.test).expanduser().is_file():
            raise InputError(f'There is no test file "{self.test}". Check the path given to --test.')
        check_name(running.device)
        if running.scheduler is None:  # else the GPUs that matter are the workers'
            choose_gpu(running.device)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], command: str = "") -> "Options":
        """Sort a Python call's keywords into their groups."""
        groups = {group: [each.name for each in fields(group)] for group in (Protocol, Running, Selection, Reading)}
        known = [*(name for names in groups.values() for name in names), "test", "progress"]
        for name in keywords.keys() - known:
            meant = SCIKIT_LEARNS_WORDS.get(name) or get_close_matches(name, known, 1, 0)[0]
            raise TypeError(f'There is no option "{name}". Did you mean "{meant}"?')
        parts: list[Any] = [group(**_only(keywords, names)) for group, names in groups.items()]
        options = cls(*parts, **_only(keywords, ["test", "progress"]))
        return replace(options, command=command, from_python=True)

    def deadline(self, share: float) -> float | None:
        """When this share of the budget will be spent."""
        budget = self.running.budget
        return None if budget is None else self.started + share * seconds(budget)


def _only(keywords: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: keywords[name] for name in names if name in keywords}


def seconds(budget: Any) -> float:
    """A number of seconds, a `timedelta`, or text such as "5m" or "1h30m"."""
    text = str(budget.total_seconds() if isinstance(budget, timedelta) else budget).lower().replace(" ", "")
    span = r"(\d+\.?\d*|\.\d+)(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)"
    if not re.fullmatch(f"(?:{span})+", text):
        raise InputError(f'--budget "{budget}" is not a time. Write it as 90s, 5m or 1h.')
    return sum(float(number) * {"h": 3600, "m": 60}.get(unit[:1], 1) for number, unit in re.findall(span, text))
