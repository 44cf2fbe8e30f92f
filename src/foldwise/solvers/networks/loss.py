"""What a head does: its targets, its loss, and the classes that its outputs stand for.

Tensors here have the outputs as their second axis.
"""

import numpy as np
import torch
from sklearn.metrics import r2_score
from torch import Tensor
from torch.nn import functional

from foldwise.arrays import Array, Prediction
from foldwise.solvers.networks.design import Design, Head
from foldwise.solvers.networks.runtime import lean_torch
from foldwise.solvers.networks.sample import Sample


def targets_for(design: Design, y: Array) -> Array:
    """(rows, outputs): one-hot, with spare outputs always 0. A single output stands for the second class."""
    if design.is_regression:
        return y[:, None].astype(np.float32)
    classes = np.arange(design.outputs) if design.outputs > 1 else np.array([1])
    return (y[:, None] == classes).astype(np.float32)


def activate(head: Head, logits: Tensor) -> Tensor:
    if head.activation == "sigmoid":
        return logits.sigmoid()
    return logits.softmax(1) if head.activation == "softmax" else logits


def row_losses(head: Head, logits: Tensor, targets: Tensor) -> Tensor:
    """Each row's loss, as PyTorch's own losses give it when handed the activated outputs."""
    outputs = activate(head, logits)
    if head.loss == "cross-entropy":
        return functional.cross_entropy(outputs, targets, reduction="none")
    if head.loss == "squared-error":
        return (outputs - targets).square().mean(1)
    if head.activation == "none":
        return functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none").mean(1)
    # This loss raises on NaN, and one member's NaN must not stop the others.
    return functional.binary_cross_entropy(outputs.nan_to_num(), targets, reduction="none").mean(1)


def loss_gradient(head: Head, logits: Tensor, targets: Tensor) -> Tensor:
    """The gradient of each row's loss at its logits."""
    if head.activation == "none" and head.loss == "cross-entropy":
        return logits.softmax(1).sub_(targets)
    if head.activation == "none" and head.loss == "squared-error" and logits.shape[1] == 1:
        return (logits - targets).mul_(2)
    with torch.inference_mode(False), torch.enable_grad():
        leaf = logits.clone().requires_grad_()
        return torch.autograd.grad(row_losses(head, leaf, targets.clone()).sum(), leaf)[0]


def output_shares(head: Head, logits: Tensor) -> Tensor:
    """How the head divides its belief among its outputs; for a single output, between no and yes."""
    outputs = activate(head, logits)
    if head.loss == "cross-entropy":
        return outputs.softmax(1)
    if head.loss == "binary-cross-entropy" and head.activation == "none":
        outputs = outputs.sigmoid()
    if outputs.shape[1] == 1:
        outputs = torch.cat([1 - outputs, outputs], 1)
    return _normalise(outputs)


def _normalise(shares: Tensor) -> Tensor:
    shares = shares.clamp(min=torch.finfo(shares.dtype).tiny)
    return shares / shares.sum(1, keepdim=True)


def as_trained(head: Head, logits: Array) -> Tensor:
    """Logits in the precision that the head is to be read in.

    An activation is read in float32, as it was trained, since that is where it saturates and its outputs tie.
    """
    return torch.tensor(logits, dtype=torch.float64 if head.activation == "none" else torch.float32)


def read_outputs(design: Design, logits: Array) -> Prediction:
    """Classes and probabilities. Spare outputs are left out, and a tie goes to the first class."""
    if design.is_regression:
        return Prediction(logits[:, 0])
    with lean_torch():
        shares = output_shares(design.head, as_trained(design.head, logits))
        return Prediction.from_probabilities(_normalise(shares[:, : design.classes].double()).numpy())


def score(design: Design, logits: Array, sample: Sample) -> float:
    """Accuracy, or in a regression R²."""
    answers = read_outputs(design, logits).labels
    return float(r2_score(sample.y, answers) if design.is_regression else np.mean(answers == sample.y))


def mean_loss(design: Design, logits: Array, sample: Sample) -> float:
    with lean_torch():
        outputs = as_trained(design.head, logits)
        losses = row_losses(design.head, outputs, outputs.new_tensor(targets_for(design, sample.y)))
        return float(np.average(losses.numpy(), weights=sample.weights))
