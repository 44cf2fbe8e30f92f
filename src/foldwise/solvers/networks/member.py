"""One network's training: what is asked for, and what comes of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from foldwise.arrays import Rows
from foldwise.solvers.networks.design import Design
from foldwise.solvers.networks.network import Network
from foldwise.solvers.networks.sample import Sample


class Stream(IntEnum):
    """Each use of chance has its own stream, so that adding dropout, say, leaves the batches as they were."""

    WEIGHTS = 0
    BATCHES = 1
    DROPOUT = 2
    VALIDATION = 3

    def of(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value])


@dataclass(frozen=True)
class Validation:
    """Rows that are scored after every epoch and never trained on."""

    sample: Sample
    patience: int | None = None  # stop after this many epochs without a gain, and keep the best epoch
    tolerance: float = 0.0  # the least fall in loss that counts as a gain


@dataclass(frozen=True, kw_only=True)
class Member:
    design: Design
    sample: Sample
    epochs: tuple[int, ...]  # the network is kept after each of these
    batch_size: int
    learning_rate: float
    decays: tuple[float, ...]  # for each block: the loss gains decay / 2 times its squared weights
    seed: int
    validation: Validation | None = None
    keep_losses: bool = False

    @property
    def batching(self) -> tuple[int, int]:
        """The steps in an epoch, and the rows in a step."""
        size = min(self.batch_size, len(self.sample))
        return -(-len(self.sample) // size), size

    def start(self) -> Network:
        return Network.untrained(self.design, Stream.WEIGHTS.of(self.seed))

    def batches(self) -> Iterator[Rows]:
        """The rows of one epoch after another, each of shape (steps, batch size).

        The last batch is filled up from the first. So folds of unequal size need no padding to share a step,
        and batch norm never meets a batch of one row.
        """
        steps, size = self.batching
        count, random = len(self.sample), Stream.BATCHES.of(self.seed)
        places = np.arange(steps * size).reshape(steps, size) % count
        while True:
            yield random.permutation(count)[places] if steps > 1 else places


@dataclass
class Outcome:
    networks: dict[int, Network] = field(default_factory=dict)  # by epoch count; absent once it has diverged
    # One entry for each epoch. Losses leave out the penalty on weights.
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
