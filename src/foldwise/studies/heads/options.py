"""The options of `heads`, apart from the study so that `--help` imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class HeadsOptions:
    """Which heads to try, and the network beneath them."""

    outputs: Sequence[int | str] = ()
    """Output counts. By default 1 (for two classes), one for each class, and two more than that."""
    activations: Sequence[str] = ()
    """Among none, sigmoid and softmax. By default all."""
    losses: Sequence[str] = ()
    """Among cross-entropy, binary-cross-entropy and squared-error. By default all."""
    seeds: int = 3
    """How many networks to train for each head. By default 3."""
    hidden: Sequence[int | str] = ()
    """The hidden layers' sizes. By default 128,64,32."""
    epochs: int = 200
    """Full-batch Adam steps. By default 200."""
    learning_rate: float = 0.01
    """By default 0.01."""
    train_rows: int = 10_000
    """Train on at most this many of a split's rows. By default 10,000."""
