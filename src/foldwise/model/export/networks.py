"""The table network, and the networks that PyTorch trains."""

from math import prod

import numpy as np
from scipy.special import expit, logit, ndtri

from foldwise.arrays import Array
from foldwise.model.export.answer import Answer, Encoded
from foldwise.model.export.functions import floor, interp, log, maximum, softmax, sqrt, with_columns
from foldwise.model.export.graph import Unexportable, Value, hstack, take
from foldwise.solvers.networks.design import NORM_EPSILON, Block, Head
from foldwise.solvers.networks.network import Network
from foldwise.solvers.table_network.inputs import BINS, SOFT_LIMIT, TAIL, WHITENED_SCALE, Preparation
from foldwise.solvers.table_network.model import TableNetwork

_NORMAL_STEPS = 8192  # between which normal scores are interpolated, to within 1e-7


def table_network(model: TableNetwork, rows: Encoded) -> Answer:
    values, ranks = _prepared(model.preparation, rows)
    if ranks is not None and (count := model.curves.shape[1]):
        curve = np.arange(count)
        bins = (ranks * BINS).astype(np.int64).columns(curve % len(model.preparation.ranked))
        values = hstack([take(model.curves.ravel(), bins * count + curve, float), values])
    for weights, bias in zip(model.weights[:-1], model.biases[:-1], strict=True):
        values = maximum(_dense(values, weights) + bias, 0)
    return _from_outputs(_dense(values, model.weights[-1]) + model.biases[-1], rows)


def _prepared(preparation: Preparation, rows: Encoded) -> tuple[Value, Value | None]:
    """The network's values, and the ranks of the ranked columns."""
    plain, ranked = _soft_clip(rows.X - preparation.centre) * preparation.scale, preparation.ranked
    if not len(ranked):
        return plain, None
    ranks = interp(rows.X.columns(ranked), preparation.knots, preparation.ranks)
    scores = (_normal_scores(ranks) - preparation.centre[ranked]) * preparation.scale[ranked]
    whitened = WHITENED_SCALE * _soft_clip(scores @ preparation.whitening)
    return hstack([with_columns(plain, rows.width, ranked, scores), whitened]), ranks


def _soft_clip(values: Value) -> Value:
    return values / sqrt(1 + values * values / SOFT_LIMIT**2)


def _normal_scores(ranks: Value) -> Value:
    """ONNX has no inverse of the normal distribution. Against log odds it is nearly straight, so a table serves."""
    odds, step = np.linspace(logit(TAIL / 2), -logit(TAIL / 2), _NORMAL_STEPS, retstep=True)
    scores, place = ndtri(expit(odds)), (log(ranks / (1 - ranks)) - odds[0]) / step
    below = floor(place).astype(np.int64)
    return take(scores, below) + take(np.diff(scores), below) * (place - floor(place))


def _dense(values: Value, weights: Array) -> Value:
    return values @ values.graph.constant(weights).astype(float)


def _from_outputs(outputs: Value, rows: Encoded) -> Answer:
    return Answer.from_probabilities(softmax(outputs)) if rows.classes else Answer(outputs)


def network(model: Network, rows: Encoded) -> Answer:
    if rows.classes and (model.design.head != Head() or model.design.outputs != rows.classes):
        raise Unexportable("its network has an output layer that is only for comparing output layers")
    values = rows.X
    for block, arrays in zip(model.design.blocks, model.arrays, strict=True):
        weights, bias = _with_norm(block, arrays)
        values = _convolved(block, values, weights, bias) if block.convolution else _dense(values, weights.T) + bias
        if block.relu:
            values = maximum(values, 0)
    return _from_outputs(values, rows)


def _with_norm(block: Block, arrays: dict[str, Array]) -> tuple[Array, Array]:
    """The weights and bias that do the work of a layer and its batch norm."""
    if not block.norm:
        return arrays["weight"], arrays["bias"]
    scale = arrays["scale"] / np.sqrt(arrays["variance"].astype(float) + NORM_EPSILON)
    return arrays["weight"] * scale[:, np.newaxis], arrays["bias"] - arrays["mean"] * scale


def _convolved(block: Block, values: Value, weights: Array, bias: Array) -> Value:
    """With its pooling, from flat rows to flat rows. ONNX Runtime convolves in float32 only."""
    window = block.convolution
    assert window is not None
    image = values.astype(np.float32).reshape(block.inputs, *window.grid)
    kernels = weights.reshape(block.outputs, block.inputs, *window.kernel)
    image = image.apply("Conv", kernels, bias, strides=list(window.stride))
    if block.pool:
        pool = [min(2, size) for size in window.positions]
        image = image.apply("MaxPool", kernel_shape=pool, strides=pool, ceil_mode=1)
    return image.reshape(block.outputs * prod(block.grid)).astype(float)
