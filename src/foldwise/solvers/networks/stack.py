"""Networks of one design, stacked into one model, and the optimiser that steps them all."""

from collections.abc import Iterator, Sequence
from math import prod, sqrt

import numpy as np
import torch
from torch import Tensor

from foldwise.arrays import Array
from foldwise.solvers.networks.layers import (
    Dropout,
    Flatten,
    Layer,
    Linear,
    Norm,
    Pool,
    Relu,
    Tensors,
    Unfold,
)
from foldwise.solvers.networks.parameters import Parameters
from foldwise.solvers.networks.runtime import lean_torch

CPU = torch.device("cpu")


class Stack:
    """All parameters lie in one flat tensor, so that an optimiser step is a few calls whatever the depth."""

    def __init__(
        self,
        networks: Sequence[Parameters],
        generators: Sequence[np.random.Generator] = (),
        device: torch.device = CPU,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.design, self.members = networks[0].design, len(networks)
        count = sum(prod(shape) for block in self.design.blocks for shape in block.parameters.values())
        self.parameters = torch.empty(self.members * count, dtype=dtype, device=device)
        self.gradients = torch.empty_like(self.parameters)
        self.blocks = self.views(self.parameters)
        for at, values in enumerate(self.blocks):
            for name in networks[0].arrays[at]:
                stacked = torch.from_numpy(np.stack([network.arrays[at][name] for network in networks]))
                if name in values:
                    values[name].copy_(stacked)
                else:  # batch norm's mean and variance, which no gradient moves
                    values[name] = stacked.to(device, dtype)
        self.layers = list(self._layers(generators))
        self._first = next(at for at, layer in enumerate(self.layers) if isinstance(layer, Linear))

    def views(self, flat: Tensor) -> list[Tensors]:
        """Each block's parts of a tensor that is laid out like `parameters`."""
        shapes = [block.parameters for block in self.design.blocks]
        parts = iter(flat.split([self.members * prod(shape) for block in shapes for shape in block.values()]))
        return [{name: next(parts).view(-1, *shape) for name, shape in block.items()} for block in shapes]

    def _layers(self, generators: Sequence[np.random.Generator]) -> Iterator[Layer]:
        channels = None
        gradients = self.views(self.gradients)
        for block, values, gradient in zip(self.design.blocks, self.blocks, gradients, strict=True):
            if block.convolution:
                yield Unfold(block.inputs, block.convolution)
            elif channels:
                yield Flatten(channels, block.inputs)
            channels = block.outputs if block.convolution else None
            yield Linear(values, gradient, bias=not block.norm)
            if block.norm:
                yield Norm(values, gradient)
            if block.convolution and block.pool:  # pooling commutes with ReLU, which then has less to do
                yield from _pools(*block.convolution.positions)
            if block.relu:
                yield Relu()
            if block.dropout:
                yield Dropout(block.dropout, generators)

    def forward(self, x: Tensor) -> Tensor:
        """Logits (members, outputs, rows) from inputs (members, columns, rows)."""
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def backward(self, gradient: Tensor) -> None:
        """Fill `gradients`, given the gradient at the logits of the last `forward`."""
        for layer in reversed(self.layers[self._first + 1 :]):
            layer.learn(gradient)
            gradient = layer.backward(gradient)
        self.layers[self._first].learn(gradient)  # nothing before it has weights

    def end_epoch(self) -> None:
        for layer in self.layers:
            layer.end_epoch()

    def arrays_of(self, member: int) -> tuple[dict[str, Array], ...]:
        """A copy of one member as it stands."""
        arrays = (
            {name: value[member].numpy(force=True).copy() for name, value in block.items()} for block in self.blocks
        )
        return tuple(arrays)


def _pools(height: int, width: int) -> Iterator[Pool]:
    if width > 1:
        yield Pool(height, width)
    if height > 1:
        yield Pool(1, height)


def infer(networks: Sequence[Parameters], X: Array) -> Array:
    """Logits (members, rows, outputs) in float64."""
    with lean_torch():
        x = torch.from_numpy(np.array(X, np.float64)).T.expand(len(networks), -1, -1)
        for layer in Stack(networks, dtype=torch.float64).layers:
            x = layer.infer(x)
        return x.mT.contiguous().numpy()


class Adam:
    """Kingma and Ba (2015), with a learning rate for each member and an L2 penalty for each of its blocks."""

    BETAS = (0.9, 0.999)
    EPSILON = 1e-8

    def __init__(self, stack: Stack, rates: Sequence[float], decays: Sequence[Sequence[float]]) -> None:
        self.stack, self.steps = stack, 0
        self.rates, self.decays, self.first, self.second = stack.parameters.new_zeros(4, len(stack.parameters))
        for block in stack.views(self.rates):
            for part in block.values():
                part.view(stack.members, -1).copy_(part.new_tensor(rates).unsqueeze(1))
        for block, decay in zip(stack.views(self.decays), self.decays.new_tensor(decays).T, strict=True):
            block["weight"].copy_(decay.view(-1, 1, 1))

    def step(self) -> None:
        self.steps += 1
        first_bias, second_bias = (1 - beta**self.steps for beta in self.BETAS)
        parameters = self.stack.parameters
        gradients = self.stack.gradients.addcmul_(self.decays, parameters)
        self.first.lerp_(gradients, 1 - self.BETAS[0])
        self.second.lerp_(gradients.square_(), 1 - self.BETAS[1])
        # The gradients are spent, so their memory serves for the update.
        spread = torch.sqrt(self.second, out=gradients).add_(self.EPSILON * sqrt(second_bias))
        update = torch.div(self.first, spread, out=gradients)
        parameters.addcmul_(update, self.rates, value=-sqrt(second_bias) / first_bias)
