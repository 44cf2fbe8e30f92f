"""The compiled loop of training: forwards, backwards, and a step of Adam. It runs without the GIL."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.table_network.inputs import Inputs
from foldwise.solvers.table_network.product import multiply

F = np.float32

FIRST_BETA, SECOND_BETA = 0.9, 0.95
WARM_UP_STEPS = 10
AVERAGE_POWER = 8  # step t counts in the average of the weights about as t to this power
MASK_OFFSETS = 8192


class Layer(NamedTuple):
    """A dense layer, with room for one batch."""

    weights: Array  # (inputs, outputs)
    weight_gradient: Array
    bias: Array  # (outputs,)
    bias_gradient: Array
    inputs: Array  # (batch, inputs); the outputs of the layer before
    outputs: Array  # (batch, outputs)
    slopes: Array  # (batch, outputs) of ReLU and dropout together; all 1 in the last layer
    errors: Array  # (batch, outputs) the loss's gradient


class Curves(NamedTuple):
    """Learned functions of each ranked column: `basis @ coefficients`, looked up by bin."""

    basis: Array  # (bins, waves)
    coefficients: Array  # (waves, curves)
    gradient: Array
    table: Array  # (bins, curves) room for the curves, and then for their gradient
    errors: Array  # (batch, curves)


class Scaling(NamedTuple):
    """A learned scale for each input. It multiplies the first layer's weights, which is less work than its rows."""

    scales: Array  # (inputs,)
    gradient: Array
    unscaled: Array  # (inputs, outputs)


class Adam(NamedTuple):
    """Every parameter in one vector, of which the arrays above are views."""

    values: Array
    gradient: Array
    mean: Array
    square: Array
    average: Array  # of `values` over the steps so far
    rates: Array
    decays: Array  # the share that each step takes off


class Targets(NamedTuple):
    values: Array  # (rows, classes) one-hot, or (rows, 1) standardised numbers
    weights: Array  # (rows,) with a mean of 1


class Batches(NamedTuple):
    rows: Array  # (steps, batch)
    offsets: Array  # (steps, layers) where each layer's dropout starts in `mask`
    mask: Array  # 0, or 1 over the share that is kept


@compiled
def take_steps(
    inputs: Inputs,
    targets: Targets,
    batches: Batches,
    curves: Curves,
    scaling: Scaling,
    layers: tuple[Layer, ...],
    adam: Adam,
    steps_before: int,
) -> None:
    first, last = layers[0], layers[-1]
    for step in range(len(batches.rows)):
        rows = batches.rows[step]
        _look_up(inputs, rows, curves, first.inputs)
        _scale(scaling, first.weights)
        for at in range(len(layers) - 1):
            multiply(layers[at].inputs, layers[at].weights, layers[at].outputs)
            _activate(layers[at], batches.mask, batches.offsets[step, at])
        multiply(last.inputs, last.weights, last.outputs)

        _loss_gradient(last, targets, rows)
        for at in range(len(layers) - 1, -1, -1):
            _gradients(layers[at])
            if at > 0:
                multiply(layers[at].errors, layers[at].weights.T, layers[at - 1].errors)
        _curve_gradient(inputs.bins, rows, curves, first)
        _scale_gradient(scaling, first.weight_gradient)
        _update(adam, steps_before + step + 1)


@hot
def _look_up(inputs: Inputs, rows: Array, curves: Curves, out: Array) -> None:
    """Fill `out` with the rows' points on the curves, and then their values."""
    count, ranked = curves.table.shape[1], inputs.bins.shape[1]
    if count:
        multiply(curves.basis, curves.coefficients, curves.table)
    for at, row in enumerate(rows):
        for start in range(0, count, max(1, ranked)):
            for column in range(ranked):
                curve = U(start + column)
                out[at, curve] = curves.table[inputs.bins[row, column], curve]
        for column in range(inputs.values.shape[1]):
            out[at, U(count + column)] = inputs.values[row, column]


@hot
def _curve_gradient(bins: Array, rows: Array, curves: Curves, first: Layer) -> None:
    count, ranked = curves.table.shape[1], bins.shape[1]
    if not count:
        return
    multiply(first.errors, first.weights[:count].T, curves.errors)
    for at in range(len(curves.table)):
        for column in range(count):
            curves.table[at, column] = 0
    for at, row in enumerate(rows):
        for start in range(0, count, ranked):
            for column in range(ranked):
                curve = U(start + column)
                curves.table[bins[row, column], curve] += curves.errors[at, curve]
    multiply(curves.basis.T, curves.table, curves.gradient)


@hot
def _scale(scaling: Scaling, weights: Array) -> None:
    for column, scale in enumerate(scaling.scales):
        for unit in range(weights.shape[1]):
            weights[column, unit] = scale * scaling.unscaled[column, unit]


@hot
def _scale_gradient(scaling: Scaling, weight_gradient: Array) -> None:
    """Share the scaled weights' gradient between the scales and, in place, the unscaled weights."""
    for column, scale in enumerate(scaling.scales):
        total = F(0)
        for unit in range(weight_gradient.shape[1]):
            total += weight_gradient[column, unit] * scaling.unscaled[column, unit]
            weight_gradient[column, unit] *= scale
        scaling.gradient[column] = total


@hot
def _activate(layer: Layer, mask: Array, offset: int) -> None:
    rows, units = layer.outputs.shape
    for row in range(rows):
        for unit in range(units):
            value, kept = layer.outputs[row, unit] + layer.bias[unit], mask[U(offset + row * units + unit)]
            slope = kept if value > 0 else F(0)
            layer.outputs[row, unit], layer.slopes[row, unit] = slope * value, slope


@hot
def _loss_gradient(last: Layer, targets: Targets, rows: Array) -> None:
    """Of the batch's mean loss. For cross-entropy and for half the squared error alike, it is answers less targets."""
    outputs = last.outputs
    for at, row in enumerate(rows):
        top, total = F(-np.inf), F(1)
        for unit in range(outputs.shape[1]):
            outputs[at, unit] += last.bias[unit]
            top = max(top, outputs[at, unit])
        if outputs.shape[1] > 1:
            total = F(0)
            for unit in range(outputs.shape[1]):
                outputs[at, unit] = np.exp(max(outputs[at, unit] - top, F(-30)))  # subnormal numbers are slow
                total += outputs[at, unit]
        share = targets.weights[row] / F(len(rows))
        for unit in range(outputs.shape[1]):
            last.errors[at, unit] = (outputs[at, unit] / total - targets.values[row, unit]) * share


@hot
def _gradients(layer: Layer) -> None:
    for unit in range(len(layer.bias)):
        layer.bias_gradient[unit] = 0
    for row in range(len(layer.errors)):
        for unit in range(len(layer.bias)):
            layer.errors[row, unit] *= layer.slopes[row, unit]
            layer.bias_gradient[unit] += layer.errors[row, unit]
    multiply(layer.inputs.T, layer.errors, layer.weight_gradient)


@hot
def _update(adam: Adam, step: int) -> None:
    """AdamW (Loshchilov and Hutter, 2019), then polynomial-decay averaging (Shamir and Zhang, 2013).

    Averaging does what a falling rate would, but needs no last step to aim at.
    """
    warmth = F(min(1.0, step / WARM_UP_STEPS))
    mean_unit, square_unit = F(1 / (1 - FIRST_BETA**step)), F(1 / (1 - SECOND_BETA**step))
    newest_share = F((AVERAGE_POWER + 1) / (AVERAGE_POWER + step))
    for at in range(len(adam.values)):
        gradient = adam.gradient[at] + F(1e-12)  # or an idle unit's moments would fade into subnormal numbers
        mean = adam.mean[at] + F(1 - FIRST_BETA) * (gradient - adam.mean[at])
        square = adam.square[at] + F(1 - SECOND_BETA) * (gradient * gradient - adam.square[at])
        direction = mean_unit * mean / (np.sqrt(square_unit * square) + F(1e-8))
        value = adam.values[at] - warmth * (adam.rates[at] * direction + adam.decays[at] * adam.values[at])
        adam.mean[at], adam.square[at], adam.values[at] = mean, square, value
        adam.average[at] += newest_share * (value - adam.average[at])
