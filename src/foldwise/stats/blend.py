"""What a `Mixture` of classes and an `Average` of numbers have in common."""

from collections.abc import Sequence
from typing import Protocol, Self

from foldwise.arrays import Array, Prediction


class Blend(Protocol):
    """Turns its members' predictions into the answer that is delivered. A single family is a blend of one."""

    @property
    def weights(self) -> Array: ...

    @property
    def decides(self) -> bool:
        """Whether it holds a decision for the user's costs or floors."""

    def __call__(self, predictions: Sequence[Prediction]) -> Prediction: ...

    def for_other_rows(self, y: Array) -> Self:
        """What still holds once the members are fitted again, to rows with this target."""
