"""The plan: which sweeps to run for the cells that a policy asks for. It is plain data."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from foldwise.arrays import chunks
from foldwise.engine.family import Family
from foldwise.engine.sweep import Setting, group_settings
from foldwise.problem.folds import Split


@dataclass(frozen=True, eq=False)
class Candidate:
    """A family under the name that it has in a study, and the settings to try."""

    name: str
    family: Family
    settings: tuple[Setting, ...]

    @property
    def key(self) -> Hashable:
        """Its place in the results table. Adding settings keeps it."""
        return self.name, self.family.view, self.family.can.labels

    @cached_property
    def paths(self) -> list[list[int]]:
        """The settings' positions, in the groups that gain from being in one task."""
        return group_settings(self.settings, self.family.solver.shared)


@dataclass(frozen=True)
class Request:
    """A policy's wish for some cells of the results table."""

    candidate: Candidate
    split: Split
    settings: Sequence[int]  # positions in the candidate's
    keep: bool = False  # whether their predictions are wanted, and not only their scores


@dataclass(frozen=True)
class Task:
    """One call of a sweep."""

    candidate: Candidate
    fits: tuple[tuple[Split, ...], ...]  # each is some splits with the same training rows
    settings: tuple[int, ...]
    keep: frozenset[tuple[str, int]]  # split keys and settings


def plan(requests: Iterable[Request]) -> list[Task]:
    """Merge requests with the same training rows, and cut the rest as small as each family's sharing allows."""
    by_candidate = defaultdict(list)
    for request in requests:
        by_candidate[request.candidate].append(request)
    return [task for candidate, own in by_candidate.items() for task in _tasks(candidate, own)]


def _tasks(candidate: Candidate, requests: Sequence[Request]) -> list[Task]:
    splits: dict[str, dict[str, Split]] = defaultdict(dict)
    wanted: dict[str, set[int]] = defaultdict(set)
    keep: dict[str, set[int]] = defaultdict(set)
    for request in requests:
        splits[request.split.train_key][request.split.key] = request.split
        wanted[request.split.train_key].update(request.settings)
        if request.keep:
            keep[request.split.key].update(request.settings)

    fits_for = defaultdict(list)
    for train, settings in wanted.items():
        for path in candidate.paths:
            if chosen := tuple(setting for setting in path if setting in settings):
                fits_for[chosen].append(tuple(splits[train].values()))
    return [
        Task(candidate, tuple(fits[part]), chosen, _within(keep, fits[part], chosen))
        for chosen, fits in fits_for.items()
        for part in chunks(len(fits), candidate.family.solver.batch)
    ]


def _within(
    keep: dict[str, set[int]], fits: Sequence[Sequence[Split]], settings: Sequence[int]
) -> frozenset[tuple[str, int]]:
    return frozenset((split.key, at) for fit in fits for split in fit for at in keep[split.key].intersection(settings))
