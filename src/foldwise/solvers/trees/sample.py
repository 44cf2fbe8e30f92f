"""The training rows' targets and weights, in the form that trees are grown on."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array

TOP = 1 << 31  # a regression's targets become whole numbers up to this, so their sums do not depend on the order


class Sample(NamedTuple):
    y: Array  # (rows,) uint32: class numbers, or steps along `span`
    order: Array  # (rows,) by class
    weights: Array  # (rows,) float32, near 1 on average
    row_weight: float  # the weight that counts as one row; 0 if the rows were given no weights
    span: tuple[float, float] | None  # a regression's least and greatest target

    @classmethod
    def of(cls, y: Array, weights: Array | None) -> Sample:
        scaled, row_weight = np.ones(len(y)), 0.0
        if weights is not None:
            unit = 2.0 ** np.round(np.log2(weights.mean()))  # dividing by a power of two rounds nothing
            # Weights that are mostly fractions say how much rows matter, and not how many there are.
            scaled, row_weight = np.maximum(weights / unit, 1e-12), float(min(1, weights.mean()) / unit)
        if y.dtype.kind == "f":
            span = float(y.min()), float(y.max())
            y, order = np.rint((y - span[0]) / (span[1] - span[0] or 1) * TOP), np.arange(len(y))
        else:
            span, order = None, np.argsort(y.astype(np.uint16), kind="stable")
        return cls(y.astype(np.uint32), order.astype(np.uint32), scaled.astype(np.float32), row_weight, span)
