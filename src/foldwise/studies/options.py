"""The options that every study takes."""

import re
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any, Literal

from foldwise.data.options import Reading, Selection
from foldwise.devices import check_name, choose_gpu
from foldwise.engine.progress import Progress
from foldwise.errors import InputError
from foldwise.studies.board import notebook_board

MOST_PERMUTATIONS = 100_000


@dataclass(frozen=True)
class Protocol:
    """How models are scored."""

    metric: Any = None
    """One or several, as auc,recall; the first is tuned on. Also accuracy, f1, mcc, log_loss, r2, rmse and more."""
    positive: Any = None
    """The positive class of two. By default 1, true or yes, and otherwise the rarer."""
    cost: Sequence[str] = ()
    """What it costs to miss a row of a class, as yes=5. Other mistakes cost 1."""
    at_least: Sequence[str] = ()
    """A floor that the decision must keep, as recall=0.9. Also precision, specificity or npv."""
    cv: Any = None
    """Stratified folds (5), kfold:FOLDS, loo, holdout:TEST, train-val-test:VAL,TEST or shuffle:SPLITS,TRAIN,TEST."""
    repeats: int | None = None
    """How often k-fold is repeated. By default 5 up to 250 rows, 3 up to 1,100, then 1."""
    trials: int | None = None
    """Try at most this many settings of each grid, drawn at random. By default all, or 20 of distributions."""
    race: Literal["auto", "off"] = "auto"
    """auto drops hopeless families early on a large table, and uses fewer splits. off runs everything in full."""
    permutations: int = 0
    """Repeat the whole study on this many shuffles of the target, to test whether it found anything."""
    seed: int = 0
    """Fixes the folds and every model's randomness."""


@dataclass(frozen=True)
class Running:
    """How a study runs. Only a budget that runs out changes a score, or a GPU's rounding."""

    jobs: int = -1
    """Threads to use; -1 is every core."""
    budget: Any = None
    """A time limit, such as 90s, 5m or 1h. The answer is the best that the time allows."""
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
        if protocol.race not in ("auto", "off"):
            raise InputError(f"--race is auto or off, not {protocol.race!r}.")
        if not 0 <= protocol.permutations <= MOST_PERMUTATIONS:
            raise InputError(f"--permutations must be from 0 to {MOST_PERMUTATIONS:,}, not {protocol.permutations:,}.")
        if isinstance(self.test, str | Path) and not Path(self.test).expanduser().is_file():
            raise InputError(f'There is no test file "{self.test}". Check the path given to --test.')
        check_name(running.device)
        if running.scheduler is None:  # else the GPUs that matter are the workers'
            choose_gpu(running.device)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], command: str = "") -> Options:
        """Sort a Python call's keywords into their groups."""
        groups = {group: [each.name for each in fields(group)] for group in (Protocol, Running, Selection, Reading)}
        parts: list[Any] = [group(**_only(keywords, names)) for group, names in groups.items()]
        progress = keywords.get("progress") or notebook_board()
        return replace(cls(*parts), test=keywords.get("test"), progress=progress, command=command, from_python=True)

    def refuse(self, study: str, *names: str) -> None:
        """Options that this study has no use for."""
        given = vars(self.protocol) | vars(self.selection)
        for name in names:
            if len(given[name]) if isinstance(given[name], Sized) else given[name]:
                raise InputError(f"{study} has no use for --{name.replace('_', '-')}. Leave it out.")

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
