"""A network as plain `torch.nn` layers."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from foldwise.arrays import Array
from foldwise.solvers.networks.design import Block, Size
from foldwise.solvers.networks.network import Network


def to_module(network: Network) -> nn.Sequential:
    """A module in evaluation mode that maps rows (rows, columns) to logits (rows, outputs)."""
    first = network.design.blocks[0].convolution
    axes = 2 if first and first.grid[0] > 1 else 1
    layers: list[nn.Module] = [nn.Unflatten(1, (1, *first.grid[-axes:]))] if first else []
    flat = first is None
    for block, arrays in zip(network.design.blocks, network.arrays, strict=True):
        if not (flat or block.convolution):
            layers.append(nn.Flatten())
            flat = True
        layers += _layers(block, arrays, 1 if flat else axes)
    return nn.Sequential(*layers).eval()


def _layers(block: Block, arrays: dict[str, Array], axes: int) -> Iterator[nn.Module]:
    convolution, norm, pool = (
        (nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d) if axes == 2 else (nn.Conv1d, nn.BatchNorm1d, nn.MaxPool1d)
    )

    def cut(size: Size) -> Any:
        return size[-axes:]

    # A layer made on the meta device draws no weights, so the global random state stays as it was.
    options: dict[str, Any] = {"bias": not block.norm, "device": "meta"}
    linear: nn.Module
    if window := block.convolution:
        linear = convolution(block.inputs, block.outputs, cut(window.kernel), cut(window.stride), **options)
    else:
        linear = nn.Linear(block.inputs, block.outputs, **options)
    yield _filled(linear, arrays)
    if block.norm:
        names = {"weight": "scale", "bias": "bias", "running_mean": "mean", "running_var": "variance"}
        yield _filled(norm(block.outputs), {theirs: arrays[ours] for theirs, ours in names.items()})
    if block.relu:
        yield nn.ReLU()
    if block.pool:
        yield pool(2, ceil_mode=True)
    if block.dropout:
        yield nn.Dropout(block.dropout)


def _filled[Module: nn.Module](module: Module, arrays: dict[str, Array]) -> Module:
    state = {
        name: torch.tensor(arrays[name], dtype=torch.float32).view(value.shape) if name in arrays else value
        for name, value in module.state_dict().items()
    }
    module.load_state_dict(state, assign=True)
    return module
