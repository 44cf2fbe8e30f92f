"""A network learns a continuous target in standard units, so that its rates suit any target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.arrays import Array


@dataclass(frozen=True)
class Unit:
    centre: float
    spread: float  # 0 for a constant target, which is then predicted exactly

    @classmethod
    def of(cls, y: Array, weights: Array | None) -> Self:
        centre = np.average(y, weights=weights)
        return cls(float(centre), float(np.sqrt(np.average((y - centre) ** 2, weights=weights))))

    def standardise(self, y: Array) -> Array:
        return (y - self.centre) / (self.spread or 1)

    def restore(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        """A last layer that answers in the target's own units. It is float64, since the centre may dwarf the spread."""
        return weights.astype(float) * self.spread, bias.astype(float) * self.spread + self.centre
