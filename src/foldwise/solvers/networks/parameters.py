"""One network's weights, as plain arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.networks.design import Block, Design
from foldwise.solvers.networks.unit import Unit


@dataclass(frozen=True)
class Parameters:
    design: Design
    arrays: tuple[dict[str, Array], ...]  # each block's parameters, and its batch norm's mean and variance

    @classmethod
    def untrained(cls, design: Design, random: np.random.Generator) -> Self:
        return cls(design, tuple(_initial_arrays(block, random) for block in design.blocks))

    def restored(self, unit: Unit | None) -> Self:
        """The same network, answering in the target's own units."""
        if unit is None:
            return self
        weight, bias = unit.restore(self.arrays[-1]["weight"], self.arrays[-1]["bias"])
        return replace(self, arrays=(*self.arrays[:-1], {"weight": weight, "bias": bias}))

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for block in self.arrays for array in block.values())


def _initial_arrays(block: Block, random: np.random.Generator) -> dict[str, Array]:
    """Drawn from the distribution that `torch.nn.Linear` and `torch.nn.Conv1d` use."""
    bound = block.fan_in**-0.5
    arrays = {"weight": random.uniform(-bound, bound, block.parameters["weight"])}
    if block.norm:
        zeros, ones = np.zeros(block.outputs), np.ones(block.outputs)
        arrays |= {"bias": zeros, "scale": ones, "mean": zeros, "variance": ones}
    else:
        arrays["bias"] = random.uniform(-bound, bound, block.outputs)
    return {name: array.astype(np.float32) for name, array in arrays.items()}
