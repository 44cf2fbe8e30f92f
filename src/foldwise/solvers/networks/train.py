"""Train any number of members, in cohorts that take their steps together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import count
from math import inf
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from foldwise.arrays import Array
from foldwise.devices import choose_gpu
from foldwise.solvers.networks.design import Design
from foldwise.solvers.networks.loss import loss_gradient, mean_loss, row_losses, score, targets_for
from foldwise.solvers.networks.member import Member, Outcome, Stream, Validation
from foldwise.solvers.networks.network import Network
from foldwise.solvers.networks.runtime import lean_torch
from foldwise.solvers.networks.sample import Sample
from foldwise.solvers.networks.stack import Adam, Stack
from foldwise.workers import Workers

# The numbers that a cohort may touch in one step. A processor does best while they stay in its cache.
_MOST_VALUES = {"cpu": 3 * 2**19, "cuda": 2**27}
# A lighter step is mostly Python. Two threads that pass the GIL to and fro for such steps take up to twice as
# long as one after the other, so light cohorts take turns by the epoch.
_LIGHT_VALUES = 2**19
_light_turn = Lock()


def train(members: Sequence[Member], workers: Workers, device: str = "cpu") -> list[Outcome]:
    """Each member's outcome, in which the other members have no part."""
    gains = sum(map(_values_per_step, members)) > _MOST_VALUES["cpu"]  # less would wait on the GPU's launches
    place = torch.device(choose_gpu(device, workers.device, gains=gains) or "cpu")
    groups = cohorts(members, place.type)
    results = workers.map(lambda group: _train_cohort([members[at] for at in group], place, workers), groups)
    outcomes = {
        at: outcome
        for group, result in zip(groups, results, strict=True)
        for at, outcome in zip(group, result, strict=True)
    }
    return [outcomes[at] for at in range(len(members))]


def cohorts(members: Sequence[Member], device: str) -> list[list[int]]:
    """The members' positions, in groups that have the same design and the same shape of epoch."""
    alike = defaultdict(list)
    for at in sorted(range(len(members)), key=lambda at: max(members[at].epochs)):
        alike[members[at].design, members[at].batching].append(at)
    groups = []
    for group in alike.values():
        parts = 1  # a power of two, so that the parts spread evenly over the usual numbers of cores
        while _values_per_step(members[group[0]]) * len(group) > _MOST_VALUES[device] * parts:
            parts *= 2
        groups += [part.tolist() for part in np.array_split(group, min(parts, len(group)))]
    return groups


def _values_per_step(member: Member) -> int:
    """A weight counts six times: itself, its gradient, two moments, a rate and a decay."""
    return member.design.values_per_row * member.batching[1] + 6 * member.design.weights


@lean_torch()
def _train_cohort(members: Sequence[Member], device: torch.device, workers: Workers) -> list[Outcome]:
    cohort = Cohort(members, device)
    followers = [_Follower(member) for member in members]
    turn = _light_turn if sum(map(_values_per_step, members)) < _LIGHT_VALUES else nullcontext()
    for epoch in count(1):
        with turn:
            losses = cohort.run_epoch(workers)
        for at, follower in enumerate(followers):
            if follower.member.keep_losses and not follower.done:
                follower.outcome.losses.append(losses[at])
            if follower.needs(epoch):
                follower.see(epoch, Network(cohort.stack.design, cohort.stack.arrays_of(at)), workers)
        if all(follower.done for follower in followers):
            break
    return [follower.outcome for follower in followers]


class Cohort:
    """Members that share every PyTorch call, each with its own rows, weights and optimiser state."""

    def __init__(self, members: Sequence[Member], device: torch.device) -> None:
        self.head = members[0].design.head
        self.keep_losses = any(member.keep_losses for member in members)
        self.feed = _Feed(members, device)
        generators = [Stream.DROPOUT.of(member.seed) for member in members]
        self.stack = Stack([member.start() for member in members], generators, device)
        rates, decays = [member.learning_rate for member in members], [member.decays for member in members]
        self.optimiser = Adam(self.stack, rates, decays)

    def run_epoch(self, workers: Workers) -> list[float]:
        """Each member's mean loss over the epoch, if any member keeps its losses."""
        losses = self.feed.table.new_zeros(self.stack.members)
        for x, targets, weights in self.feed.epoch():
            workers.check()
            logits = self.stack.forward(x)
            if self.keep_losses:
                losses += (row_losses(self.head, logits, targets) * weights[:, 0]).sum(1)
            self.stack.backward(loss_gradient(self.head, logits, targets).mul_(weights).contiguous())
            self.optimiser.step()
        self.stack.end_epoch()
        return (losses / self.feed.steps).tolist() if self.keep_losses else []


class _Feed:
    """Serves each member its batches. Inputs, targets and weights share a table, so a step gathers once."""

    def __init__(self, members: Sequence[Member], device: torch.device) -> None:
        design, (self.steps, self.size) = members[0].design, members[0].batching
        samples = list(dict.fromkeys(member.sample for member in members))
        starts = dict(zip(samples, np.cumsum([0, *map(len, samples[:-1])]), strict=True))
        table = np.concatenate([_table(design, sample, self.size) for sample in samples])
        self.table = torch.from_numpy(table).to(device).contiguous()
        self.widths = [samples[0].X.shape[1], design.outputs, 1]
        # With transposed inputs, MKL rounds a weight gradient by its alignment, and so by the member's place.
        self.aligned = design.blocks[0].outputs * design.blocks[0].fan_in % 4 == 0
        self.starts = np.array([starts[member.sample] for member in members])[:, None]
        self.batches = [member.batches() for member in members]
        self.whole = list(self._gather()) if self.steps == 1 else None

    def epoch(self) -> Iterator[Sequence[Tensor]]:
        """Inputs, targets and weights for each step, each of shape (members, width, rows)."""
        return iter(self.whole or self._gather())

    def _gather(self) -> Iterator[Sequence[Tensor]]:
        rows = np.stack([next(batches) for batches in self.batches], axis=1) + self.starts
        for step in torch.from_numpy(rows.reshape(self.steps, -1)).to(self.table.device):
            batch = self.table.index_select(0, step).view(len(self.batches), self.size, -1).mT
            yield (batch if self.aligned else batch.contiguous()).split_with_sizes(self.widths, 1)


def _table(design: Design, sample: Sample, batch_size: int) -> Array:
    weights = sample.weights / (sample.weights.mean() * batch_size)
    return np.hstack([sample.X, targets_for(design, sample.y), weights[:, None]], dtype=np.float32)


class _Follower:
    """Follows one member from epoch to epoch, and keeps what was asked for."""

    def __init__(self, member: Member) -> None:
        self.member, self.outcome, self.done = member, Outcome(), False
        self.best: Network | None = None
        self.best_loss, self.last_gain = inf, 0

    def needs(self, epoch: int) -> bool:
        member = self.member
        return not self.done and (epoch in member.epochs or member.validation is not None)

    def see(self, epoch: int, network: Network, workers: Workers) -> None:
        validation, finite = self.member.validation, network.finite
        stopped = not finite
        if validation and finite:
            stopped = self._validate(epoch, network, validation, workers)
        if self.best or finite:
            # A training that stops early stands for all the longer ones too.
            due = (each for each in self.member.epochs if each == epoch or (stopped and each > epoch))
            kept = (self.best or network).restored(self.member.sample.unit)
            self.outcome.networks |= dict.fromkeys(due, kept)
        self.done = stopped or epoch == max(self.member.epochs)

    def _validate(self, epoch: int, network: Network, validation: Validation, workers: Workers) -> bool:
        """Score the validation rows, and say whether patience has run out."""
        logits = network.logits(validation.sample.X, workers)
        loss = mean_loss(network.design, logits, validation.sample)
        self.outcome.validation_losses.append(loss)
        self.outcome.validation_scores.append(score(network.design, logits, validation.sample))
        if validation.patience is None:
            return False
        if loss < self.best_loss - validation.tolerance:
            self.last_gain = epoch
        if loss < self.best_loss:
            self.best, self.best_loss = network, loss
        return epoch - self.last_gain >= validation.patience
