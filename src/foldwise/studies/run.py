"""A run: a study under way, with its scheduler and, if it is stored, its folder."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any

import joblib

from foldwise.devices import arithmetic
from foldwise.engine.cluster import connect
from foldwise.engine.policy import Policy
from foldwise.engine.scheduler import Scheduler, identity
from foldwise.engine.views import Views
from foldwise.problem.problem import Problem
from foldwise.runs.folder import Manifest, RunFolder, claim
from foldwise.studies.options import Options
from foldwise.version import __version__

SEARCH_SHARE = 0.88  # of a budget; the rest is for the ensemble, the statistics and saving
LATE = "the budget ran out"


@dataclass(frozen=True)
class Run:
    scheduler: Scheduler
    options: Options
    folder: RunFolder | None
    finished: set[str] = field(default_factory=set)
    late: set[str] = field(default_factory=set)  # the work that the budget cut short

    @property
    def path(self) -> Path | None:
        return None if self.folder is None else self.folder.path

    def each[Value](self, policies: Mapping[str, Policy[Value]], needed: Collection[str] = ()) -> dict[str, Value]:
        """The results of those that end within the budget, in the order given.

        The budget does not cut those that are `needed`, nor those that the folder's result holds: their work is
        stored, and a result without them would be a poorer one.
        """
        safe = {*needed, *(self.folder.manifest.finished if self.folder else ())} if self.has_budget else set()
        results = self.scheduler.run_each({name: each for name, each in policies.items() if name in safe})
        results |= self.within({name: each for name, each in policies.items() if name not in safe})
        self.finished.update(results)
        return {name: results[name] for name in policies if name in results}

    def within[Value](self, policies: Mapping[str, Policy[Value]], share: float = 1.0) -> dict[str, Value]:
        """The results of those that end within this share of the time that is left."""
        deadline = monotonic() + share * self.seconds_left() if self.has_budget else None
        results = self.scheduler.run_each(policies, deadline)
        self.late.update(policies.keys() - results.keys())
        return results

    @property
    def has_budget(self) -> bool:
        return self.options.running.budget is not None

    def seconds_left(self) -> float:
        deadline = self.options.deadline(SEARCH_SHARE)
        return inf if deadline is None else deadline - monotonic()

    def save(self, summary: dict[str, Any], files: Mapping[str, bytes] | None = None) -> None:
        if self.folder is not None:
            self.folder.save(summary, self.options.command, files or {}, sorted(self.finished))


@contextmanager
def open_run(study: str, problem: Problem, contents: Mapping[str, Any], options: Options) -> Iterator[Run]:
    """Hold the run folder and the cluster, if asked for. A later run may add to `contents`, but not change them."""
    running, cluster, folder = options.running, None, None
    with ExitStack() as stack:
        if running.scheduler is not None:
            cluster = stack.enter_context(connect(running.scheduler))
        if running.out is not None:
            hashes = {name: identity(value) for name, value in contents.items()}
            folder = stack.enter_context(claim(running.out, Manifest(_fingerprint(study, problem, options), hashes)))
        store = None if folder is None else folder.store
        views = Views(problem.data)
        scheduler = Scheduler(views, problem.target, running.jobs, running.device, cluster, store, options.progress)
        options.progress.begin(problem.target.metric.name)
        yield Run(scheduler, options, folder)
    options.progress.end()


def _fingerprint(study: str, problem: Problem, options: Options) -> dict[str, str]:
    data, test = problem.data, options.test
    if isinstance(test, str | Path):  # which must not be opened yet
        path = Path(test).expanduser()
        test = (path.name, path.stat().st_size, path.stat().st_mtime_ns)
    parts = {
        "study": study,
        "data": (data.features, data.y, data.classes.tolist(), data.groups, data.time, repr(data.schema)),
        "weights": data.weights,
        "metric or decision": problem.target.key,
        "racing": options.protocol.race,
        "seed": problem.seed,
        "folds": [split.key for split in problem.folds.splits],
        "test rows": test,
        "device": arithmetic(options.running.device),
        "version": __version__,
    }
    return {name: joblib.hash(part) for name, part in parts.items()}
