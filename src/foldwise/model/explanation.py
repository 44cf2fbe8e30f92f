"""What a report tells of the winner beyond its stored predictions. `explaining` measures it."""

from dataclasses import dataclass, field

from foldwise.failure import Failure
from foldwise.model.coefficients import Coefficients
from foldwise.model.effects import Effect
from foldwise.model.importance import Importance
from foldwise.model.mistakes import Mistakes


@dataclass(frozen=True)
class Epochs:
    """A network's chosen setting on one split: its mean loss in each epoch."""

    training: list[float]
    held_out: list[float]
    rows: int


@dataclass(frozen=True)
class Explanation:
    mistakes: Mistakes
    importance: Importance | Failure
    epochs: dict[str, Epochs | Failure] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)  # of the strongest columns
    coefficients: Coefficients | None = None
