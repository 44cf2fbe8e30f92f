"""Solve for one Newton step by preconditioned conjugate gradients.

Once a model fits, a row bends the loss along only a few classes, so the Hessian is applied over just those pairs
of a row and a class. The preconditioner is the whole Hessian among the leading coordinates, and its diagonal
among the rest.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.compiled import U, compiled, hot
from foldwise.solvers.logistic.problem import NEGLIGIBLE
from foldwise.solvers.packed import Packed, add, dot

WHOLE, LEADING = 500, 256  # up to the first number of weights all lead, and beyond it the second
SAMPLED = 4000  # the most rows behind the leading block
MOST_STEPS, REDUCTION = 250, 0.01


class Curvature(NamedTuple):
    starts: Array  # (rows + 1,) each row's range in the next two
    classes: Array
    shares: Array
    row_weights: Array
    penalties: Array  # (width,)


class Guide(NamedTuple):
    factor: Array  # Cholesky's, for the leading coordinates of one output after another
    diagonal: Array  # (outputs, width)


def curvature_of(shares: Array, row_weights: Array, penalties: Array) -> Curvature:
    """`shares` are the model's probabilities, (rows, outputs)."""
    pairs = np.empty(shares.size + 1, np.uint32), np.empty(shares.size + 1)
    curvature = Curvature(np.zeros(len(shares) + 1, U), *pairs, row_weights, penalties)
    _list_pairs(shares, NEGLIGIBLE / len(shares) * (row_weights @ (shares * (1 - shares))), curvature)
    return curvature


def guide_for(X: Packed, rotated: Array, shares: Array, curvature: Curvature) -> Guide:
    """`rotated` is the rows of `X` as a matrix, or none of their columns if they are not on principal axes."""
    outputs = shares.shape[1]
    diagonal = _diagonal(X, curvature, outputs)
    leading = min(rotated.shape[1], LEADING // outputs) if rotated.shape[1] * outputs > WHOLE else rotated.shape[1]
    live = np.flatnonzero(np.diff(curvature.starts))
    stride = 1 + len(live) // SAMPLED
    rows = live[::stride]
    head, p, weights = rotated[rows, :leading], shares[rows], stride * curvature.row_weights[rows, np.newaxis]

    def weighted(amounts: Array) -> Array:
        return amounts.astype(np.float32)[:, :, np.newaxis] * head[:, np.newaxis]  # (rows, outputs, leading)

    block = np.zeros((outputs * leading,) * 2)
    if outputs > 1:
        spread = weighted(np.sqrt(weights) * np.where(p > 1e-12, p, 0)).reshape(len(rows), len(block))
        block -= spread.T @ spread
    for c, own in enumerate(weighted(np.sqrt(weights * p * (1 - p)) * (p > 1e-24)).transpose(1, 0, 2)):
        block[c * leading : (c + 1) * leading, c * leading : (c + 1) * leading] = own.T @ own
    # The sample may have missed the few rows that bend a coordinate, and float32 errs a little.
    padded = block.diagonal() * (1 + 1e-4) + np.tile(curvature.penalties[:leading], outputs)
    np.fill_diagonal(block, np.maximum(padded, diagonal[:, :leading].ravel()))
    return Guide(np.linalg.cholesky(block), diagonal)


def misleads(guide: Guide, X: Packed, curvature: Curvature) -> bool:
    """Whether some coordinate bends far less than when the guide was made, so that steps along it fall short."""
    return bool((guide.diagonal > 10 * _diagonal(X, curvature, len(guide.diagonal))).any())


def _diagonal(X: Packed, curvature: Curvature, outputs: int) -> Array:
    diagonal = np.tile(curvature.penalties + 1e-30, (outputs, 1))
    _add_diagonal(X, curvature, diagonal)
    return diagonal


def newton_step(X: Packed, curvature: Curvature, guide: Guide, descent: Array, flag: Array) -> tuple[Array, int]:
    """The step, and how many passes over the rows it took."""
    work, rough = np.zeros((4, *descent.shape)), np.zeros((2, *descent.shape), np.float32)
    work[1] = descent
    spare = np.empty(len(guide.factor) + len(descent))
    return work[0], _conjugate_gradients(X, curvature, guide, *work, *rough, spare, flag)


@compiled
def _list_pairs(shares: Array, least: Array, out: Curvature) -> None:
    count, outputs = U(0), shares.shape[1]
    for row in range(len(shares)):
        for c in range(outputs):
            p = out.shares[count] = shares[row, c]
            out.classes[count] = c
            count += U(out.row_weights[row] * (p if outputs > 1 else p * (1 - p)) > least[c])
        if outputs > 1 and count == out.starts[row] + U(1):  # a class alone has nothing to move against
            count = out.starts[row]
        out.starts[row + 1] = count


@compiled
def _add_diagonal(X: Packed, curvature: Curvature, out: Array) -> None:
    for row in range(len(curvature.row_weights)):
        start, count = X.starts[row], X.starts[row + 1] - X.starts[row]
        for pair in range(curvature.starts[row], curvature.starts[row + 1]):
            c, bend = curvature.classes[pair], curvature.shares[pair] * (1 - curvature.shares[pair])
            bend *= curvature.row_weights[row]
            if len(X.columns):
                for t in range(start, start + count):
                    out[c, X.columns[t]] += bend * X.values[t] * X.values[t]
            else:
                for t in range(count):
                    out[c, t] += bend * X.values[start + t] * X.values[start + t]


@compiled
def _conjugate_gradients(
    X: Packed, curvature: Curvature, guide: Guide, step: Array, residual: Array, direction: Array, guided: Array,
    rough: Array, bent: Array, spare: Array, flag: Array,
) -> int:  # fmt: skip
    outputs, width = step.shape
    size = first = 0.0
    for count in range(MOST_STEPS):
        previous, size = size, _precondition(guide, residual, guided, spare)
        first = first if count else size
        if size <= REDUCTION * first or flag[0]:
            return count
        carried, bend = size / previous if count else 0.0, 0.0
        for c in range(outputs):
            for t in range(width):
                rough[c, t] = direction[c, t] = guided[c, t] + carried * direction[c, t]
                bent[c, t] = 0
        _bend(X, curvature, rough, bent, spare)
        for c in range(outputs):
            for t in range(width):
                guided[c, t] = bent[c, t] + curvature.penalties[t] * direction[c, t]
                bend += guided[c, t] * direction[c, t]
        if not bend > 0:
            return count
        for c in range(outputs):
            for t in range(width):
                step[c, t] += size / bend * direction[c, t]
                residual[c, t] -= size / bend * guided[c, t]
    return MOST_STEPS


@hot
def _bend(X: Packed, curvature: Curvature, direction: Array, out: Array, changes: Array) -> None:
    """Add the loss's Hessian times `direction` to `out`."""
    starts, classes, shares, row_weights, _ = curvature
    for row in range(len(row_weights)):
        mean = total = 0.0
        for pair in range(starts[row], starts[row + 1]):
            change = changes[pair - starts[row]] = dot(X, row, direction, classes[pair])
            mean, total = mean + shares[pair] * change, total + shares[pair]
        mean /= total if len(direction) > 1 else 1.0  # the first of two classes has no weights
        for pair in range(starts[row], starts[row + 1]):
            add(X, row, row_weights[row] * shares[pair] * (changes[pair - starts[row]] - mean), out, classes[pair])


@hot
def _precondition(guide: Guide, residual: Array, out: Array, head: Array) -> float:
    """Fill `out`, and return its dot product with `residual`."""
    (outputs, width), factor = residual.shape, guide.factor
    leading = len(factor) // outputs
    for i in range(len(factor)):
        value = residual[i // leading, i % leading]
        for j in range(U(i)):
            value -= factor[i, j] * head[j]
        head[i] = value / factor[i, i]
    for i in range(len(factor) - 1, -1, -1):
        value = head[i] = head[i] / factor[i, i]
        for j in range(U(i)):
            head[j] -= factor[i, j] * value
    size = 0.0
    for t in range(width):
        mean = 0.0  # moving every class alike changes no probability
        for c in range(outputs):
            out[c, t] = head[c * leading + t] if t < leading else residual[c, t] / guide.diagonal[c, t]
            mean += out[c, t] / outputs if outputs > 1 else 0.0
        for c in range(outputs):
            out[c, t] -= mean
            size += out[c, t] * residual[c, t]
    return size
