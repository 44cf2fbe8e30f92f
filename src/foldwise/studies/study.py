"""What every study sets up: the data, the metric, the folds, the run folder and the workers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from time import monotonic
from typing import Any, TypeVar

import joblib
import numpy as np

from foldwise import __version__
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.data.load import load, load_test
from foldwise.devices import arithmetic
from foldwise.engine.cluster import Cluster, connect
from foldwise.engine.dealing import Dealer
from foldwise.engine.family import Shape
from foldwise.engine.folds import Folds
from foldwise.engine.runner import Runner, identity
from foldwise.engine.schemes import SplitsGroups, make_folds, search_only
from foldwise.engine.views import Views, shape_of
from foldwise.errors import InputError
from foldwise.stats.metrics import Metric, choose_metric
from foldwise.studies.folder import FORMAT, RunFolder, claim
from foldwise.studies.held_out import layout
from foldwise.studies.options import Options, seconds
from foldwise.workers import open_workers

Value = TypeVar("Value")
LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "lightgbm")


class Progress:
    """Told of a study's work, counted in sweeps of a family's grid over one split. This one ignores it."""

    def expect(self, costs: dict[str, float], sweeps: float) -> None:
        """Each family's rough cost for a sweep, and how many sweeps each will make."""

    def advance(self, name: str, sweeps: float) -> None: ...

    def finish(self, name: str) -> None: ...


@dataclass
class Study:
    kind: str
    data: Dataset
    options: Options
    test: Any = None  # separate rows to score on, unread until `read_test`
    progress: Progress = field(default_factory=Progress)
    started: float = field(default_factory=monotonic)
    folder: RunFolder | None = None
    cluster: Cluster | None = None

    @classmethod
    def of(cls, kind: str, X: Any, y: Any, given: dict[str, Any]) -> "Study":
        """`given` holds the keyword arguments of a public study function."""
        started, given = monotonic(), dict(given)
        test, progress = given.pop("test", None), given.pop("progress", Progress())
        options = Options.of(given)
        if isinstance(test, str | Path) and not Path(test).is_file():
            raise InputError(f'There is no test file "{test}". Check the path given to --test.')
        data = load(X, y, options.selection, options.reading, options.protocol.seed)
        return cls(kind, data, options, test, progress, started)

    @property
    def seed(self) -> int:
        return self.options.protocol.seed

    @cached_property
    def metric(self) -> Metric:
        protocol = self.options.protocol
        return choose_metric(protocol.metric, self.data.y, self.data.classes, protocol.positive)

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.data, rebalance=self.metric.rebalances)

    @cached_property
    def folds(self) -> Folds:
        data, protocol = self.data, self.options.protocol
        dealer = Dealer(data.y, data.groups, data.time, np.random.default_rng(self.seed))
        make = make_folds if self.test is None else search_only
        X = data.raw if not isinstance(protocol.cv, str | int | None) else None
        try:
            return make(dealer, protocol.cv, protocol.repeats, X)
        except SplitsGroups:
            if self.options.selection.groups is not None or self.options.selection.group_pattern:
                raise
            self.data = _overruled(data)  # the user chose the splitter, where foldwise only inferred the groups
            return make(replace(dealer, groups=None), protocol.cv, protocol.repeats, X)

    @cached_property
    def views(self) -> Views:
        return Views(self.data)

    def deadline(self, share: float) -> float | None:
        """When this share of the budget will be spent."""
        budget = self.options.running.budget
        return None if budget is None else self.started + share * seconds(budget)

    def run(self, work: Callable[[Runner], Value], deadline: float | None = None) -> Value:
        """Call `work` with a runner. Ctrl-C ends it at once, and so does the deadline, by `Cancelled`."""
        jobs, device = self.options.running.jobs, self.options.running.device
        own_device = "auto" if self.cluster and device != "cpu" else device  # a login node has no GPU
        with (
            open_workers(jobs, own_device) as workers,
            self.cluster.session(device) if self.cluster else nullcontext() as session,
        ):
            store = self.folder.store if self.folder else None
            runner = Runner(self.views, self.metric, workers, store, self.progress.advance, session)
            return workers.watch(lambda: work(runner), deadline)

    def read_test(self) -> Dataset:
        source, y = self.test if isinstance(self.test, tuple) else (self.test, None)
        return load_test(source, y, self.data, self.options.reading)

    @contextmanager
    def stored(self, contents: dict[str, Any]) -> Iterator[None]:
        """Hold the run folder and the cluster, if asked for. A later run may add to `contents`, but not change them."""
        with ExitStack() as stack:
            if (scheduler := self.options.running.scheduler) is not None:
                self.cluster = stack.enter_context(connect(scheduler))
            if (out := self.options.running.out) is not None:
                hashes = {name: identity(value) for name, value in contents.items()}
                self.folder = stack.enter_context(claim(out, self._fingerprint(), hashes))
            yield

    def summary(self) -> dict[str, Any]:
        """The part of a summary that every study has."""
        metric, folds = self.metric, self.folds
        return {
            "format": FORMAT,
            "study": self.kind,
            "data": self.data.summary(),
            "metric": metric.name,
            "positive": str(self.data.classes[metric.positive]) if metric.classes == 2 else None,
            "validation": {
                "scheme": folds.description,
                "splits": len(folds.outer) or 1,
                "seed": self.seed,
                "layout": layout(folds, len(self.data.y)),
            },
            "versions": {
                "foldwise": __version__,
                "python": python_version(),
                **{n: version(n) for n in LIBRARIES},
            },
        }

    def _fingerprint(self) -> dict[str, str]:
        data, test = self.data, self.test
        if isinstance(test, str | Path):  # which must not be opened yet
            test = (Path(test).name, Path(test).stat().st_size, Path(test).stat().st_mtime_ns)
        parts = {
            "study": self.kind,
            "data": (data.features, data.y, data.classes.tolist(), data.groups, data.time, repr(data.schema)),
            "metric": (self.metric.name, self.metric.positive),
            "seed": self.seed,
            "folds": [split.key for split in self.folds.splits],
            "test rows": test,
            "device": arithmetic(self.options.running.device),
            "version": __version__,
        }
        return {name: joblib.hash(part) for name, part in parts.items()}


def _overruled(data: Dataset) -> Dataset:
    cause = f'rows that share a "{data.groups_column}"' if data.groups_column else "copies of one row"
    finding = Finding(
        "split-groups",
        (data.groups_column,) if data.groups_column else (),
        f"Your splitter was used as given, and it puts {cause} on both sides, so the scores may be too high.",
        "Leave cv out, or use a splitter that takes groups, such as StratifiedGroupKFold.",
    )
    others = (each for each in data.findings if each.kind not in ("groups", "copied-rows"))
    return replace(data, groups=None, groups_column=None, group_pattern=None, findings=(*others, finding))
