"""A linear model's weights, in the user's columns and units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.arrays import Array, is_sparse
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.numbers import Numbers, SparseNumbers
from foldwise.model.background import linear_inputs, sample_of
from foldwise.model.trained import Delivered, Trained
from foldwise.solvers.linear import Linear

MOST_TERMS = 200


@dataclass(frozen=True)
class Coefficients:
    """The model's own, before any calibration. The largest for one standard deviation come first."""

    model: str
    is_winner: bool  # or else the winner's heaviest linear member
    unit: str  # "log odds", "score", "target" or "log target"
    terms: list[str]  # such as "tenure" or "contract = monthly"
    per_unit: Array  # (terms, outputs) for one of the column's own units, or for having a level
    per_spread: Array  # (terms, outputs) for one standard deviation
    classes: list[int]  # of each output; none in a regression
    count: int  # of all the terms

    def frame(self, labels: Sequence[object]) -> pd.DataFrame:
        """A row for each term and output. `labels` are the classes, if any."""
        frame = pd.DataFrame({"term": np.repeat(self.terms, self.per_unit.shape[1])})
        if labels:
            frame["label"] = [labels[each] for each in self.classes] * len(self.terms)
        frame["per_unit"], frame["per_spread"] = self.per_unit.ravel(), self.per_spread.ravel()
        frame.attrs = {"model": self.model, "unit": self.unit}
        return frame


def coefficients(winner: Delivered, names: list[str], data: Dataset, positive: int) -> Coefficients | None:
    """`names` are those of the winner's members. None if none is linear."""
    for at in np.argsort(-winner.blend.weights, kind="stable"):
        trained = winner.members[at]
        if isinstance(model := trained.model, Linear) and trained.encoder is not None:
            break
    else:
        return None
    weights, classes, unit = _in_users_terms(trained, model, positive)
    X = linear_inputs(model, trained.encoder(data.features[sample_of(data.features)]))
    squares = np.ravel((X.power(2) if is_sparse(X) else X**2).mean(axis=0))
    per_spread = weights * np.sqrt(np.maximum(squares - np.ravel(X.mean(axis=0)) ** 2, 0))[:, np.newaxis]
    per_unit, terms = weights.copy(), [origin.name for origin in trained.encoder.origins(data.schema)]
    if isinstance(numbers := trained.encoder.blocks[0], Numbers | SparseNumbers) and model.binarize is None:
        per_unit[: len(numbers.scale)] *= numbers.scale[:, np.newaxis]
        if isinstance(numbers, Numbers):  # a long tail is squashed, so its slope holds only near the middle
            per_unit[numbers.squashed] /= numbers.widths[:, np.newaxis]
            for column in numbers.squashed:
                terms[column] += " (near its median)"
    top = np.argsort(-np.abs(per_spread).max(axis=1), kind="stable")[:MOST_TERMS]
    shown = [terms[each] for each in top]
    return Coefficients(names[at], len(names) == 1, unit, shown, per_unit[top], per_spread[top], classes, len(terms))


def _in_users_terms(trained: Trained, model: Linear, positive: int) -> tuple[Array, list[int], str]:
    """The weights of the encoded columns, the class of each output, and what they add to."""
    weights, present = model.weights.astype(float), np.flatnonzero(trained.shares).tolist()
    if trained.scale is not None:
        return weights * trained.scale.spread, [], "target" if trained.scale.shift is None else "log target"
    unit = "log odds" if model.logits else "score"
    if len(present) != 2:  # only differences between the classes count
        return weights - weights.mean(axis=1, keepdims=True), present, unit
    for_second = weights if weights.shape[1] == 1 else np.diff(weights)
    return (-for_second, present[:1], unit) if positive == present[0] else (for_second, present[1:], unit)
