"""A trained network as a model. PyTorch is imported only when it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product

import numpy as np

from foldwise.arrays import Array, Matrix, Prediction, chunks, dense
from foldwise.errors import InputError
from foldwise.solvers.networks.parameters import Parameters
from foldwise.workers import Workers

_VALUES_PER_CHUNK = 2**19


def missing_torch() -> str | None:
    """How to add PyTorch, if it is absent."""
    return None if find_spec("torch") else "needs PyTorch (the `neural` extra); add it with `pip install torch`"


def require_torch() -> None:
    if reason := missing_torch():
        raise InputError(f"A neural network {reason}.")


@dataclass(frozen=True)
class Network(Parameters):
    def logits(self, X: Matrix, workers: Workers) -> Array:
        """The last dense layer's values, of shape (rows, outputs)."""
        return np.asarray(_logits([self], X, workers)[0])

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        return predict_together([self], X, workers)[0]


def predict_together(networks: Sequence[Network], X: Matrix, workers: Workers) -> list[Prediction]:
    """The answers of networks with one design."""
    logits = _logits(networks, X, workers)
    from foldwise.solvers.networks.loss import read_outputs

    answers = read_outputs(networks[0].design, np.concatenate(logits))
    return [answers[rows] for rows in chunks(len(networks) * X.shape[0], X.shape[0])]


def _logits(networks: Sequence[Network], X: Matrix, workers: Workers) -> Array:
    """(networks, rows, outputs) in float64, so that a row's answer does not depend on the rows beside it."""
    require_torch()
    from foldwise.solvers.networks.runtime import lean_torch
    from foldwise.solvers.networks.stack import infer

    design, rows = networks[0].design, X.shape[0]
    logits = np.empty((len(networks), rows, design.outputs))

    def fill(part: tuple[slice, slice]) -> None:
        group, band = part
        logits[group, band] = infer(networks[group], dense(X[band]))

    size = _VALUES_PER_CHUNK // design.values_per_row  # rows times networks
    with lean_torch():  # once, or else each part pays to set it up
        workers.map(fill, product(chunks(len(networks), size // rows), chunks(rows, size)))
    return logits
