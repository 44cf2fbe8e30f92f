"""The networks' sweep: every split and setting in one call of the trainer, every epoch count from one run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from foldwise.arrays import dense
from foldwise.engine.family import Abilities, Family, Shape, Solver
from foldwise.engine.plain import configured
from foldwise.engine.sweep import EncodedSplit, Job, Record
from foldwise.families._estimator import solve
from foldwise.families._network import DIVERGED, NetworkEstimator, Watched, train_members
from foldwise.solvers.networks.design import Design
from foldwise.solvers.networks.member import Member, Outcome
from foldwise.solvers.networks.network import Network, missing_torch, predict_together
from foldwise.solvers.networks.sample import Sample
from foldwise.workers import Workers

_SAMPLE_PARAMETERS = ("class_weight", "early_stopping", "validation_fraction", "random_state")


@dataclass(frozen=True)
class _Training:
    """One member, and the settings that are read from it."""

    split: int
    epochs: dict[int, int]  # setting -> its epoch count
    member: Member
    device: str


def sweep(job: Job) -> Iterator[Record]:
    by_device = defaultdict(list)
    for training in _plan(job):
        by_device[training.device].append(training)
    for device, trainings in by_device.items():
        outcomes = train_members([training.member for training in trainings], job.workers, device)
        yield from _read(job, trainings, outcomes)


def _plan(job: Job) -> Iterator[_Training]:
    """A training for each split and path along `max_iter`. Those that would hold the same rows share one copy."""
    paths = job.paths("max_iter")
    for at, split in enumerate(job.splits):
        X, y, weights = split.X_train, split.y_train, split.weights_train
        samples: dict[str, tuple[Sample, Sample | None]] = {}
        for path in paths:
            estimator = configured(job.estimator, job.settings[path[0]])
            key = repr([getattr(estimator, name, None) for name in _SAMPLE_PARAMETERS])
            # A RandomState must make the same draws as in a plain fit, so its rows are never reused.
            if key not in samples or not isinstance(estimator.random_state, int):
                samples[key] = estimator.samples(X, y, split.classes, weights=weights)
            epochs = {setting: int(job.params[setting]["max_iter"]) for setting in path}
            member = replace(estimator.member(*samples[key]), epochs=tuple(epochs.values()))
            yield _Training(at, epochs, member, estimator.device)


def _read(job: Job, trainings: Sequence[_Training], outcomes: Sequence[Outcome]) -> Iterator[Record]:
    alike: dict[tuple[int, Design], dict[int, Network]] = defaultdict(dict)
    for training, outcome in zip(trainings, outcomes, strict=True):
        for position, epochs in training.epochs.items():
            if epochs in outcome.networks:
                alike[training.split, training.member.design][position] = outcome.networks[epochs]
            else:
                yield Record(training.split, position, failure=DIVERGED)
    for (split, _), networks in alike.items():
        predictions = predict_together(list(networks.values()), job.splits[split].X_test, job.workers)
        yield from (Record(split, position, each) for position, each in zip(networks, predictions, strict=True))


def losses_by_epoch(
    estimator: NetworkEstimator, split: EncodedSplit, workers: Workers
) -> tuple[list[float], list[float]]:
    """The mean loss in each epoch on the training rows, and on the test rows whose class is among theirs."""
    samples = estimator.samples(split.X_train, split.y_train, split.classes, watched_rows(split), split.weights_train)
    [outcome] = train_members([estimator.member(*samples, keep_losses=True)], workers, estimator.device)
    return outcome.losses, outcome.validation_losses


def watched_rows(split: EncodedSplit) -> Watched:
    """The test rows that have a loss, which among classes are those whose class was trained on."""
    y = split.y[split.test]
    known = np.full(len(y), True) if split.is_regression else np.isin(y, split.classes)
    y = y if split.is_regression else np.searchsorted(split.classes, y[known])
    return Watched(dense(split.X_test)[known], y, None if split.weights is None else split.weights[split.test][known])


ABILITIES = Abilities(weights=True, gpu=True, why_unsuitable=lambda shape: missing_torch())

network_family = partial(
    Family,
    solver=Solver(
        sweep,
        solve,
        shared=("max_iter", "learning_rate_init", "alpha"),
        batch=15,
        sklearn_equivalent=lambda estimator: None,
        losses_by_epoch=losses_by_epoch,
    ),
    can=ABILITIES,
    default=False,
)


def batch_size_for(shape: Shape) -> int:
    """Larger tables take larger batches, which cost less for each row."""
    return 32 if shape.rows < 1_500 else 64 if shape.rows < 8_000 else 128


def epochs_for(shape: Shape, *, visits: float, least: int, most: int) -> Sequence[int]:
    """Four epoch counts, the last of which passes over about `visits` rows."""
    last = min(max(round(visits / shape.rows), least), most)
    return sorted({ceil(last * share) for share in (0.25, 0.5, 0.75, 1)})
