"""Layers that hold many members' weights, and never mix one member's numbers with another's.

Values flow as (members, channels, positions * rows), rows innermost. In that layout a convolution is one
batched matrix product, and each channel of each member is one contiguous run for batch norm.

Each layer has its own `backward`. The networks are so small that autograd's bookkeeping would cost about
as much as their arithmetic.
"""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from foldwise.solvers.networks.design import NORM_EPSILON, NORM_MOMENTUM, Window

Tensors = dict[str, Tensor]  # one block's arrays by name, each with the members as its first axis

_group_norm_backward = torch.ops.aten.native_group_norm_backward.default
_where_positive = torch.ops.aten.threshold_backward.grad_input


class Layer:
    def forward(self, x: Tensor) -> Tensor:
        """The output during training. The layer keeps what `backward` will need."""
        raise NotImplementedError

    def backward(self, gradient: Tensor) -> Tensor:
        """The gradient at the input, from that at the output, which it may overwrite."""
        raise NotImplementedError

    def learn(self, gradient: Tensor) -> None:
        """Write the gradients of the layer's parameters, unless `backward` does so on its way."""

    def end_epoch(self) -> None:
        """Catch up on what was too slow to do at every step."""

    def infer(self, x: Tensor) -> Tensor:
        """The output after training."""
        return self.forward(x)


class Linear(Layer):
    def __init__(self, values: Tensors, gradients: Tensors, *, bias: bool) -> None:
        self.weight = values["weight"]  # (members, outputs, inputs)
        self.transposed = self.weight.mT
        self.bias = values["bias"].unsqueeze(2) if bias else None
        self.gradients = gradients

    def forward(self, x: Tensor) -> Tensor:
        self.x = x
        y = torch.bmm(self.weight, x)
        return y if self.bias is None else y.add_(self.bias)

    def learn(self, gradient: Tensor) -> None:
        torch.bmm(gradient, self.x.mT, out=self.gradients["weight"])
        if self.bias is not None:
            torch.sum(gradient, 2, out=self.gradients["bias"])

    def backward(self, gradient: Tensor) -> Tensor:
        return torch.bmm(self.transposed, gradient)


class Unfold(Layer):
    """Lays each window's values out as channels, which makes the `Linear` after it a convolution."""

    def __init__(self, channels: int, window: Window) -> None:
        self.channels, self.window = channels, window

    def forward(self, x: Tensor) -> Tensor:
        image = x.contiguous().view(x.shape[0], self.channels, *self.window.grid, -1)
        self.shape = image.shape
        # A view whose rows overlap would send the product down a slow path, one member at a time.
        return self._windows(image).contiguous().view(x.shape[0], self.channels * prod(self.window.kernel), -1)

    def backward(self, gradient: Tensor) -> Tensor:
        image = gradient.new_zeros(self.shape)
        windows = self._windows(image)
        gradient = gradient.view(windows.shape)
        # Windows overlap, but no two of them have the same offset at the same place.
        for down, across in product(*map(range, self.window.kernel)):
            windows[:, :, down, across].add_(gradient[:, :, down, across])
        return image.flatten(2)

    def _windows(self, image: Tensor) -> Tensor:
        """A view of shape (members, channels, *kernel, *positions, rows)."""
        kernel, stride = self.window.kernel, self.window.stride
        return image.unfold(2, kernel[0], stride[0]).unfold(3, kernel[1], stride[1]).movedim((5, 6), (2, 3))


class Norm(Layer):
    """Batch norm (Ioffe and Szegedy, 2015).

    With a group for each channel of each member, group norm is the same sum, and PyTorch's kernel for it is
    several times as fast. Each row counts once, whatever its weight, since a few heavy rows would make a batch's
    statistics noisy.
    """

    MOST_STEPS = 32  # whose moments are kept; each pins the heap around it, so a long epoch's would take gigabytes

    def __init__(self, values: Tensors, gradients: Tensors) -> None:
        self.values = {name: values[name].view(-1) for name in ("scale", "bias", "mean", "variance")}
        self.gradients = {name: gradient.view(-1) for name, gradient in gradients.items()}
        self.groups = len(self.values["scale"])
        self.means: list[Tensor] = []
        self.inverse_deviations: list[Tensor] = []

    def forward(self, x: Tensor) -> Tensor:
        if len(self.means) == self.MOST_STEPS:
            self.end_epoch()
        self.x = x.view(1, self.groups, -1)
        self.sizes = (1, self.groups, x.shape[2], self.groups)
        y, mean, inverse_deviation = torch.native_group_norm(
            self.x, self.values["scale"], self.values["bias"], *self.sizes, NORM_EPSILON
        )
        self.means.append(mean)
        self.inverse_deviations.append(inverse_deviation)
        return y.view_as(x)

    def backward(self, gradient: Tensor) -> Tensor:
        saved = self.x, self.means[-1], self.inverse_deviations[-1], self.values["scale"]
        at_input, at_scale, at_bias = _group_norm_backward(
            gradient.view_as(self.x), *saved, *self.sizes, (True, True, True)
        )
        self.gradients["scale"].copy_(at_scale)
        self.gradients["bias"].copy_(at_bias)
        return at_input.view_as(gradient)

    def end_epoch(self) -> None:
        """Move the running mean and variance through all of the kept steps at once."""
        count, steps, kept = self.x.shape[2], len(self.means), 1 - NORM_MOMENTUM
        moments = torch.cat(self.means + self.inverse_deviations).view(2, steps, -1).mT.contiguous()
        # From inverse deviations to unbiased variances, as `torch.nn.BatchNorm1d` keeps them.
        moments[1].square_().reciprocal_().sub_(NORM_EPSILON).clamp_(min=0).mul_(count / (count - 1))
        shares = moments.new_tensor([NORM_MOMENTUM * kept**age for age in reversed(range(steps))])
        for name, news in zip(("mean", "variance"), moments.mul_(shares).sum(2), strict=True):
            self.values[name].mul_(kept**steps).add_(news)
        self.means, self.inverse_deviations = [], []

    def infer(self, x: Tensor) -> Tensor:
        scale, bias, mean, variance = (value.view(x.shape[0], -1, 1) for value in self.values.values())
        return x.sub_(mean).mul_(scale / (variance + NORM_EPSILON).sqrt()).add_(bias)


class Pool(Layer):
    """Max pooling by two, along `lines` lines of `length` positions. A tie goes to the first of a pair.

    An odd last position is kept: on a table, dropping it would hide the last columns from the network.
    """

    def __init__(self, lines: int, length: int) -> None:
        self.lines, self.length = lines, length

    def forward(self, x: Tensor) -> Tensor:
        lines = x.view(x.shape[0] * x.shape[1] * self.lines, self.length, -1)
        self.x = functional.pad(lines, (0, 0, 0, 1), value=-torch.inf) if self.length % 2 else lines
        return torch.maximum(self.x[:, ::2], self.x[:, 1::2]).view(*x.shape[:2], -1)

    def backward(self, gradient: Tensor) -> Tensor:
        lead = self.x[:, 1::2] - self.x[:, ::2]
        at_output, at_input = gradient.view_as(lead), torch.empty_like(self.x)
        at_second = _where_positive(at_output, lead, 0, grad_input=at_input[:, 1::2])
        torch.sub(at_output, at_second, out=at_input[:, ::2])
        return at_input[:, : self.length].contiguous().view(*gradient.shape[:2], -1)


class Flatten(Layer):
    """Makes each channel at each position an input of the dense layer after it."""

    def __init__(self, channels: int, units: int) -> None:
        self.channels, self.units = channels, units

    def forward(self, x: Tensor) -> Tensor:
        return x.view(x.shape[0], self.units, -1)

    def backward(self, gradient: Tensor) -> Tensor:
        return gradient.view(gradient.shape[0], self.channels, -1)


class Relu(Layer):
    def forward(self, x: Tensor) -> Tensor:
        self.y = x.relu_()
        return x

    def backward(self, gradient: Tensor) -> Tensor:
        return _where_positive(gradient, self.y, 0, grad_input=gradient)


class Dropout(Layer):
    """Each member draws its masks from its own generator."""

    def __init__(self, rate: float, generators: Sequence[np.random.Generator]) -> None:
        self.rate, self.generators = rate, generators

    def forward(self, x: Tensor) -> Tensor:
        draws = np.empty(x.shape, np.float32)
        for generator, draw in zip(self.generators, draws, strict=True):
            generator.random(dtype=np.float32, out=draw)
        self.mask = torch.from_numpy(draws).to(x).ge_(self.rate).div_(1 - self.rate)
        return x * self.mask

    def backward(self, gradient: Tensor) -> Tensor:
        return gradient.mul_(self.mask)

    def infer(self, x: Tensor) -> Tensor:
        return x
