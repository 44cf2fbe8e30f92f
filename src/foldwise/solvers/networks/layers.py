"""Layers that hold many members' weights, and never mix one member's numbers with another's.

Values flow as (members, channels, positions * rows), rows innermost. In that layout a convolution is one
batched matrix product, and each channel of each member is one contiguous run for batch norm.

Each layer has its own `backward`. The networks are so small that autograd's bookkeeping would cost about
as much as their arithmetic.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from foldwise.solvers.networks.design import NORM_EPSILON, NORM_MOMENTUM, Window

aten = torch.ops.aten
Tensors = dict[str, Tensor]  # one block's arrays by name, each with the members as its first axis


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
        return self._windows(image).flatten(1, 3).flatten(2)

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
    several times as fast.
    """

    def __init__(self, values: Tensors, gradients: Tensors) -> None:
        self.values = {name: values[name].view(-1) for name in ("scale", "bias", "mean", "variance")}
        self.gradients = {name: gradient.view(-1) for name, gradient in gradients.items()}
        self.groups = len(self.values["scale"])
        self.means: list[Tensor] = []
        self.inverse_deviations: list[Tensor] = []

    def forward(self, x: Tensor) -> Tensor:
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
        at_input, at_scale, at_bias = aten.native_group_norm_backward.default(
            gradient.view_as(self.x), *saved, *self.sizes, (True, True, True)
        )
        self.gradients["scale"].copy_(at_scale)
        self.gradients["bias"].copy_(at_bias)
        return at_input.view_as(gradient)

    def end_epoch(self) -> None:
        count = self.x.shape[2]
        variances = torch.cat(self.inverse_deviations).pow_(-2).sub_(NORM_EPSILON).clamp_(min=0)
        _update_average(self.values["mean"], torch.cat(self.means))
        _update_average(self.values["variance"], variances.mul_(count / (count - 1)))
        self.means, self.inverse_deviations = [], []

    def infer(self, x: Tensor) -> Tensor:
        scale, bias, mean, variance = (value.view(x.shape[0], -1, 1) for value in self.values.values())
        return x.sub_(mean).mul_(scale / (variance + NORM_EPSILON).sqrt()).add_(bias)


def _update_average(average: Tensor, steps: Tensor) -> None:
    """Move an exponential average through all of `steps`, of shape (steps, *average.shape), at once."""
    kept = 1 - NORM_MOMENTUM
    ages = torch.arange(len(steps) - 1, -1, -1, dtype=steps.dtype, device=steps.device)
    shares = (NORM_MOMENTUM * kept**ages).unsqueeze(1)
    average.mul_(kept ** len(steps)).add_(steps.mul_(shares).cumsum(0)[-1])


class Pool(Layer):
    """Max pooling. The rows pose as the channels of a channels-last image, so the kernel is vectorised."""

    def __init__(self, window: Window) -> None:
        self.window = window

    def forward(self, x: Tensor) -> Tensor:
        self.image = _as_images(x, self.window.grid)
        y, self.winners = aten.max_pool2d_with_indices.default(self.image, self.window.kernel)
        return _as_channels(y, x)

    def backward(self, gradient: Tensor) -> Tensor:
        image = torch.zeros_like(self.image)
        at_output = _as_images(gradient, self.window.positions)
        image.flatten(2).scatter_(2, self.winners.flatten(2), at_output.flatten(2))
        return _as_channels(image, gradient)


def _as_images(x: Tensor, grid: tuple[int, int]) -> Tensor:
    """A view of shape (members * channels, rows, height, width)."""
    return x.view(x.shape[0] * x.shape[1], *grid, -1).permute(0, 3, 1, 2)


def _as_channels(images: Tensor, like: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).reshape(*like.shape[:2], -1)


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
        return aten.threshold_backward.grad_input(gradient, self.y, 0, grad_input=gradient)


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
