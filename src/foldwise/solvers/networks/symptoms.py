"""Measurements of a trained head that tell why it fails."""

from dataclasses import dataclass

import torch

from foldwise.arrays import Array
from foldwise.solvers.networks.design import Design
from foldwise.solvers.networks.loss import (
    activate,
    as_trained,
    loss_gradient,
    output_shares,
    read_outputs,
    targets_for,
)
from foldwise.solvers.networks.runtime import lean_torch

_MARGIN = 0.001


@dataclass(frozen=True)
class Symptoms:
    saturated: float  # the share of the classes' outputs that the activation holds within 0.001 of 0 or 1
    tied: float  # the share of rows on which the two highest classes have exactly the same output
    spare: float  # the mean probability on outputs that stand for no class
    gradient: float  # the loss gradient's median length at the logits of misclassified rows; NaN if none
    one_class: float  # the share of rows that are given the commonest answer


def measure(design: Design, logits: Array, y: Array) -> Symptoms:
    """`logits` has shape (rows, outputs), and `y` holds the rows' true classes."""
    head, labels = design.head, torch.from_numpy(read_outputs(design, logits).labels)
    with lean_torch():
        values = as_trained(head, logits).float()
        outputs = activate(head, values)[:, : design.classes]
        saturated = ((outputs < _MARGIN) | (outputs > 1 - _MARGIN)) & (head.activation != "none")
        tied = (outputs == outputs.amax(1, keepdim=True)).sum(1) > 1
        gradients = loss_gradient(head, values, torch.from_numpy(targets_for(design, y)))
        return Symptoms(
            saturated=saturated.float().mean().item(),
            tied=tied.float().mean().item(),
            spare=output_shares(head, values)[:, design.classes :].sum(1).mean().item(),
            gradient=gradients[labels != torch.tensor(y)].norm(dim=1).median().item(),
            one_class=labels.bincount().max().item() / len(labels),
        )
