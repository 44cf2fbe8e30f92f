"""The array types that every layer shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Rows = NDArray[np.intp]
type TaskKind = Literal["classification", "regression"]
type Matrix = Any  # (rows, columns): a NumPy array or a SciPy CSR matrix


@dataclass(frozen=True)
class Prediction:
    """A model's answers for some rows, laid out as scikit-learn's methods lay them out."""

    labels: Array  # (rows,) class numbers, or in a regression the predicted numbers
    probabilities: Array | None = None  # (rows, classes)
    decisions: Array | None = None  # (rows, classes), or (rows,) for the second of two classes
    bounds: Array | None = None  # (rows, 2) of a delivered regression: the ends of a 90% prediction interval

    @property
    def ranking(self) -> Array | None:
        """The scores that order rows best. Of two classes, decision values, since probabilities round to 0 and 1."""
        if self.decisions is not None and (self.probabilities is None or self.decisions.shape[1] == 2):
            return self.decisions
        return self.probabilities

    @classmethod
    def from_probabilities(cls, probabilities: Array) -> Self:
        return cls(probabilities.argmax(axis=1), probabilities)

    @classmethod
    def from_decisions(cls, decisions: Array, probabilities: Array | None = None) -> Self:
        """`decisions` has one column for each class, or a single one for the second of two."""
        if decisions.shape[1] == 1:
            return cls((decisions[:, 0] > 0).astype(np.intp), probabilities, decisions[:, 0])
        return cls(decisions.argmax(axis=1), probabilities, decisions)

    def __getitem__(self, rows: Rows | slice) -> Prediction:
        scores = [None if part is None else part[rows] for part in (self.probabilities, self.decisions, self.bounds)]
        return Prediction(self.labels[rows], *scores)

    @staticmethod
    def join(parts: Sequence[Prediction]) -> Prediction:
        """The parts' rows, one after another, with the kinds of score that all of them have."""
        if len(parts) == 1:
            return parts[0]
        labels, *scores = zip(*((p.labels, p.probabilities, p.decisions, p.bounds) for p in parts), strict=True)
        joined = (None if any(each is None for each in kind) else np.concatenate(kind) for kind in scores)
        return Prediction(np.concatenate(labels), *joined)


def is_sparse(X: object) -> bool:
    """Asks without importing SciPy, which a model that serves dense rows does not wait for."""
    return hasattr(type(X), "tocsr")


def scipy_sparse() -> Any:
    """The module, for code that meets sparse rows only now and then."""
    import scipy.sparse

    return scipy.sparse


def softmax(logits: Array) -> Array:
    """Along each row. SciPy has it too, but a model that only predicts should not wait for that import."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def dense(X: Matrix) -> Array:
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def chunks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
