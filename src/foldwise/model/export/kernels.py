"""The models that keep training rows: support vector machines and nearest neighbours."""

from itertools import pairwise

import numpy as np

from foldwise.arrays import Array
from foldwise.model.export.answer import Answer, Encoded, known_rows
from foldwise.model.export.functions import exp, maximum, repeated, rint, sqrt
from foldwise.model.export.graph import Value, hstack, take, where
from foldwise.solvers.neighbours import Neighbours
from foldwise.solvers.svm.kernels import LINEAR, Kernel
from foldwise.solvers.svm.machine import Machine

TIE = 2.0**-42  # distances within this share of the squared lengths are equal but for a matrix product's rounding


def machine(model: Machine, rows: Encoded) -> Answer:
    classes, sums = rows.classes, _sums(model, rows.X)
    if not classes:
        return Answer(sums + model.intercepts[0])
    margins = _margins(model, sums)
    rivals, own = ~np.eye(classes, dtype=bool), np.triu(np.ones((classes, classes), bool), 1)
    won = (margins > 0) | (margins.equals(0) & (rivals & ~own))
    votes = won.astype(float).sum(2, keepdims=False)
    if classes == 2:
        decisions = margins.sum(2, keepdims=False) / 2
    elif model.least_margins:
        decisions = (margins + np.where(rivals, 0, np.inf)).min(2, keepdims=False)
    else:
        total = margins.sum(2, keepdims=False)
        decisions = votes + total / (3 * (abs(total) + 1))
    return Answer(votes.argmax(), decisions=decisions)


def _sums(model: Machine, X: Value) -> Value:
    """(rows, classes * (classes - 1)): what each class's support rows add to its decision against each rival."""
    support, spans = known_rows(model.support), [slice(*ends) for ends in pairwise(model.edges)]
    if model.origin is not None:
        X -= model.origin
    if model.kernel == LINEAR:
        return X @ np.hstack([support[span].T.astype(float) @ model.weights[span] for span in spans])
    nothing = repeated(np.zeros(model.weights.shape[1]), X)
    return hstack(
        [_kernel(model.kernel, X, support[at]) @ model.weights[at] if at.stop > at.start else nothing for at in spans]
    )


def _margins(model: Machine, sums: Value) -> Value:
    """(rows, classes, classes): how far each class leads each other."""
    classes = len(model.intercepts)
    first, second = np.indices((classes, classes))
    places = first * (classes - 1) + np.maximum(second - (second >= first), 0)
    intercepts = np.triu(model.intercepts, 1)
    return (sums.columns(places) + sums.columns(places.T) + (intercepts + intercepts.T)) * np.sign(second - first)


def _kernel(kernel: Kernel, X: Value, support: Array) -> Value:
    if kernel.degree is None:
        return exp(_distances(X, support) * -kernel.gamma)
    return (_products(X, support) * kernel.gamma + kernel.coef0).apply("Pow", kernel.degree)


def _products(X: Value, known: Array) -> Value:
    """The known rows are kept in their own type, which is half the size."""
    return X @ X.graph.constant(known.T).astype(float)


def _squared_lengths(known: Array) -> Array:
    return np.einsum("ij,ij->i", known, known, dtype=float)


def _distances(X: Value, known: Array) -> Value:
    """(rows, known rows), squared."""
    return maximum((X * X).sum() + _squared_lengths(known) + _products(X * -2, known), 0)


def neighbours(model: Neighbours, rows: Encoded) -> Answer:
    """Of equally near rows the earliest are taken, as `TopK` takes them."""
    X, known = rows.X, known_rows(model.X)
    distances = _distances(X, known)
    steps = rint(distances / (((X * X).sum() + (np.median(_squared_lengths(known)) or 1)) * TIE))
    nearest, found = X.graph.add("TopK", [steps, X.integers([model.k])], [float, np.int64], axis=1, largest=0)
    weights = repeated(np.ones(model.k), X)
    if model.by_distance:
        same = nearest.equals(0)
        weights = where(same.columns([0]), same.astype(float), 1 / sqrt(distances.along_rows(found)))
    if not rows.classes:
        return Answer((take(model.y, found, float) * weights).sum() / weights.sum())
    votes = repeated(np.zeros(rows.classes), X).apply(
        "ScatterElements", take(model.y, found, np.int64), weights, axis=1, reduction="add"
    )
    return Answer.from_probabilities(votes / weights.sum())
