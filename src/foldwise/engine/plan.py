"""The plan: which sweeps to run for the scores and predictions that a study asks for. It is plain data."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from foldwise.arrays import chunks
from foldwise.engine.family import Family
from foldwise.engine.folds import Split
from foldwise.engine.sweep import Setting, group_settings


@dataclass(frozen=True)
class Candidate:
    """A family, and the settings to try."""

    name: str
    family: Family
    settings: tuple[Setting, ...]

    @property
    def recipe(self) -> tuple[object, ...]:
        """Everything about the candidate that its results depend on."""
        return self.family.name, self.family.can.max_rows, self.family.estimator, self.settings


@dataclass(frozen=True)
class Request:
    split: Split
    setting: int | None = None  # the one setting wanted, or None for all
    keep: bool = False  # whether that setting's predictions are wanted, and not only their score


@dataclass(frozen=True)
class Task:
    """One call of a sweep."""

    fits: tuple[tuple[Split, ...], ...]  # each is some splits with the same training rows
    settings: tuple[int, ...]
    keep: frozenset[tuple[str, int]]  # split keys and settings


def plan(candidate: Candidate, requests: Iterable[Request]) -> list[Task]:
    """Merge requests with the same training rows, and cut the rest as small as the family's sharing allows."""
    splits: dict[str, dict[str, Split]] = defaultdict(dict)
    wanted: dict[str, set[int | None]] = defaultdict(set)
    keep = set()
    for request in requests:
        splits[request.split.train_key][request.split.key] = request.split
        wanted[request.split.train_key].add(request.setting)
        if request.keep and request.setting is not None:
            keep.add((request.split.key, request.setting))

    paths = group_settings(candidate.settings, candidate.family.solver.shared)
    fits_for = defaultdict(list)
    for train, settings in wanted.items():
        for path in paths:
            if chosen := tuple(setting for setting in path if None in settings or setting in settings):
                fits_for[chosen].append(tuple(splits[train].values()))
    return [
        Task(tuple(fits[part]), chosen, _within(keep, fits[part], chosen))
        for chosen, fits in fits_for.items()
        for part in chunks(len(fits), candidate.family.solver.batch)
    ]


def _within(
    keep: set[tuple[str, int]], fits: Sequence[Sequence[Split]], settings: Sequence[int]
) -> frozenset[tuple[str, int]]:
    return frozenset(keep.intersection((split.key, setting) for fit in fits for split in fit for setting in settings))
