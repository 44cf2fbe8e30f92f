"""One network's training, which can be read after any epoch and then taken further."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, chunks
from foldwise.solvers.networks.unit import Unit
from foldwise.solvers.table_network.inputs import BINS, Inputs, fit_preparation
from foldwise.solvers.table_network.model import TableNetwork
from foldwise.solvers.table_network.steps import (
    MASK_OFFSETS,
    Adam,
    Batches,
    Curves,
    Layer,
    Scaling,
    Targets,
    take_steps,
)
from foldwise.workers import Workers

WAVES, WAVE_FALL = 16, 1.5  # cosines in a curve, and the power by which their heights fall
CURVE_RATE, SCALE_RATE, BIAS_RATE = 0.3, 1.2, 0.1  # multiples of the learning rate
CURVE_DECAY, SCALE_DECAY = 24, 3  # multiples of the weight decay
WORK_PER_CALL = 2e9  # rows times parameters between looks at whether the study was cancelled
ROWS_AT_A_TIME = 4096
LEAST_WEIGHT = 1e-12  # beside a mean of 1; less would vanish in float32, and leave a class with no prior


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    curves: int  # for each ranked column
    dropout: float
    weight_decay: float
    learning_rate: float
    batch_size: int
    seed: int


class _Parameter(NamedTuple):
    start: Array
    rate: float
    decay: float


class Training:
    """A constant rate with averaged weights, so a short training is the start of a longer one.

    `y` holds class numbers, or floats for a regression.
    """

    def __init__(self, X: Array, y: Array, recipe: Recipe, weights: Array | None = None) -> None:
        self.preparation = fit_preparation(X, weights)
        bands = [self.preparation(X[rows], np.float32) for rows in chunks(len(X), ROWS_AT_A_TIME)]
        self.inputs = Inputs(*map(np.vstack, zip(*bands, strict=True)))
        self.unit = Unit.of(y, weights) if y.dtype.kind == "f" else None
        self.targets = _targets(y, weights, self.unit)
        self.batch_size = min(recipe.batch_size, len(y))
        self.steps_per_epoch = -(-len(y) // self.batch_size)
        self.epochs = 0

        self._random = np.random.default_rng(recipe.seed)
        self._parameters = _parameters(self.inputs, self.targets, recipe, self._random)
        self.adam = _adam(self._parameters, recipe.learning_rate)
        self._curves, self._scaling, self._layers = _lay_out(
            self.split(self.adam.values), self.split(self.adam.gradient), self.batch_size
        )
        draws = self._random.random(self.batch_size * max(recipe.hidden, default=0) + MASK_OFFSETS)
        self._mask = ((draws >= recipe.dropout) / (1 - recipe.dropout)).astype(np.float32)

    def run_to(self, epochs: int, workers: Workers) -> TableNetwork:
        """The network once it has had this many epochs in all."""
        epoch_work = len(self.targets.values) * len(self.adam.values)
        while self.epochs < epochs:
            count = min(epochs - self.epochs, max(1, int(WORK_PER_CALL / epoch_work)))
            self._run(self.draw_batches(count), self.epochs * self.steps_per_epoch, workers)
            self.epochs += count
        coefficients, scales, *dense = self.split(self.adam.average.copy())
        if self.unit:
            dense[-2:] = self.unit.restore(*dense[-2:])
        weights = (scales[:, np.newaxis] * dense[0], *dense[2::2])
        return TableNetwork(self.preparation, self._curves.basis @ coefficients, weights, tuple(dense[1::2]))

    def draw_batches(self, epochs: int) -> Batches:
        """An epoch's last batch is filled up from its first."""
        rows, offsets = [], []
        for _ in range(epochs):
            order = self._random.permutation(len(self.targets.values))
            rows.append(np.resize(order, (self.steps_per_epoch, self.batch_size)))
            offsets.append(self._random.integers(MASK_OFFSETS, size=(self.steps_per_epoch, len(self._layers))))
        return Batches(np.vstack(rows), np.vstack(offsets), self._mask)

    def split(self, vector: Array) -> list[Array]:
        """Views of the curves' coefficients, the inputs' scales, and each layer's weights and bias."""
        ends = np.cumsum([each.start.size for each in self._parameters])
        parts = np.split(vector, ends[:-1])
        return [part.reshape(each.start.shape) for part, each in zip(parts, self._parameters, strict=True)]

    def _run(self, batches: Batches, steps_before: int, workers: Workers) -> None:
        state = self._curves, self._scaling, self._layers, self.adam
        for steps in chunks(len(batches.rows), int(WORK_PER_CALL / (self.batch_size * len(self.adam.values)))):
            workers.check()
            part = Batches(batches.rows[steps], batches.offsets[steps], batches.mask)
            take_steps(self.inputs, self.targets, part, *state, steps_before + steps.start)


def _targets(y: Array, weights: Array | None, unit: Unit | None) -> Targets:
    values = unit.standardise(y)[:, np.newaxis] if unit else np.equal.outer(y, np.arange(y.max() + 1))
    weights = np.ones(len(y)) if weights is None else (weights / weights.mean()).clip(LEAST_WEIGHT)
    return Targets(values.astype(np.float32), weights.astype(np.float32))


def _parameters(inputs: Inputs, targets: Targets, recipe: Recipe, random: np.random.Generator) -> list[_Parameter]:
    """A layer's rate falls with its inputs' number as its weights do, so one learning rate suits any width."""
    curves = recipe.curves * inputs.bins.shape[1]
    widths, outputs = [curves + inputs.values.shape[1], *recipe.hidden], targets.values.shape[1]
    parameters = [
        _Parameter(random.normal(0, 0.05, (WAVES, curves)), CURVE_RATE, CURVE_DECAY * recipe.weight_decay),
        _Parameter(np.ones(widths[0]), SCALE_RATE, SCALE_DECAY * recipe.weight_decay),
    ]
    for fan_in, units in pairwise(widths):
        size = fan_in**-0.5
        parameters.append(_Parameter(random.normal(0, size, (fan_in, units)), size, recipe.weight_decay))
        parameters.append(_Parameter(random.normal(0, 0.3, units), BIAS_RATE, 0))
    size = widths[-1] ** -0.5  # the last layer starts near the baseline's answer
    parameters.append(_Parameter(random.normal(0, size / 10, (widths[-1], outputs)), size, recipe.weight_decay))
    means = np.average(targets.values, axis=0, weights=targets.weights.astype(float))
    parameters.append(_Parameter(np.log(means) if outputs > 1 else np.zeros(1), BIAS_RATE, 0))
    return parameters


def _adam(parameters: Sequence[_Parameter], learning_rate: float) -> Adam:
    values = np.concatenate([each.start.ravel() for each in parameters], dtype=np.float32)
    sizes = [each.start.size for each in parameters]
    rates = np.repeat([learning_rate * each.rate for each in parameters], sizes).astype(np.float32)
    decays = np.repeat([min(1, learning_rate * each.decay) for each in parameters], sizes).astype(np.float32)
    gradient, mean, square, average = np.zeros((4, len(values)), np.float32)
    return Adam(values, gradient, mean, square, average, rates, decays)


def _lay_out(values: list[Array], gradients: list[Array], batch: int) -> tuple[Curves, Scaling, tuple[Layer, ...]]:
    """The parameters as the compiled loop takes them, with room for a batch."""

    def room(rows: int, columns: int) -> Array:
        return np.ones((rows, columns), np.float32)

    count = values[0].shape[1]
    curves = Curves(_cosines(), values[0], gradients[0], room(BINS, count), room(batch, count))
    scaling = Scaling(values[1], gradients[1], values[2])
    layers: list[Layer] = []
    inputs = room(batch, len(scaling.scales))
    for at in range(2, len(values), 2):
        outputs, slopes, errors = (room(batch, len(values[at + 1])) for _ in range(3))
        weights = values[at] if layers else values[at].copy()  # the first layer's are scaled afresh in each step
        layers.append(Layer(weights, gradients[at], values[at + 1], gradients[at + 1], inputs, outputs, slopes, errors))
        inputs = outputs
    return curves, scaling, tuple(layers)


def _cosines() -> Array:
    """Of shape (bins, waves). Quicker waves are lower, so a curve bends only as the data insist."""
    frequencies = np.arange(1, WAVES + 1)
    heights = frequencies**-WAVE_FALL
    waves = np.cos(np.pi * np.outer((np.arange(BINS) + 0.5) / BINS, frequencies))
    return np.asarray(waves * heights * np.sqrt(2 / np.sum(heights**2)), np.float32)
