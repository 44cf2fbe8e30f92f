"""Kernels, as functions of squared distances or dot products that many of them can share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log2

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.solvers.compiled import compiled, in_order
from foldwise.solvers.pairwise import Space
from foldwise.solvers.spread import Spread, middle

OVERFLOW = "the kernel's values overflow; scale the columns, or lower gamma or degree"


@dataclass(frozen=True)
class Kernel:
    """exp(-gamma |x - z|^2) when `degree` is None, and otherwise (gamma x.z + coef0)^degree."""

    gamma: float
    degree: int | None = None
    coef0: float = 0.0

    @cached_property
    def scale(self) -> float:
        """A power of two for the rows, which brings the distances that matter within float32's range. Mostly 1."""
        return 2.0 ** (32 * round(log2(self.gamma) / 64)) if self.gamma else 1.0

    @property
    def rate(self) -> float:
        """`gamma`, for rows that have been multiplied by `scale`."""
        return self.gamma / self.scale / self.scale

    def __call__(self, base: Array, out: Array | None = None) -> Array:
        """From the distances or products in this kernel's space."""
        out = np.empty_like(base) if out is None else out
        if self.degree is None:
            _gaussian(base.ravel(), np.float32(self.rate), out.ravel())
        elif not _polynomial(base.ravel(), self.rate, self.coef0, self.degree, out.ravel()):
            raise OverflowError(OVERFLOW)
        return out

    def precisely(self, base: Array) -> Array:
        """The same in float64, which overwrites `base`."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.degree is None:
                return np.exp(np.multiply(base, -self.rate, out=base), out=base)
            values = (self.rate * base + self.coef0) ** self.degree
        if not np.isfinite(values).all():
            raise OverflowError(OVERFLOW)
        return values


LINEAR = Kernel(1.0, 1)


def space_for(X: Matrix, kernels: Sequence[Kernel]) -> Space:
    """The space of some kernels of one scale, all Gaussian or all not, precise enough for the narrowest of them."""
    if kernels[0].degree is not None:
        return Space.around(X, distances=False, longest=1e30, scale=kernels[0].scale)
    # Float32 errs by about 1e-7 of a squared length, so this keeps an exponent within about 1e-5.
    longest = 100 / max(1e-30, *(kernel.rate for kernel in kernels))
    return Space.around(X, distances=True, longest=longest, scale=kernels[0].scale)


def origin_for(X: Matrix, kernel: Kernel) -> Array | None:
    """Where to measure the rows from, if not from 0.

    A linear machine is the same from any origin, and from a far one its products lose the rows' differences.
    """
    return middle(X) if kernel == LINEAR and Spread.of(X).off_centre else None


@compiled
def _gaussian(distances: Array, gamma: float, out: Array) -> None:
    if distances.ctypes.data == out.ctypes.data:  # a loop over two arrays that overlap would not vectorise
        for t in range(len(out)):
            out[t] = _exp(-gamma * out[t])
    else:
        for t in range(len(out)):
            out[t] = _exp(-gamma * distances[t])


@in_order
def _exp(exponent: float) -> np.float32:
    """2^n times a Taylor polynomial, which vectorises. Tiny values become 0, as denormals are slow."""
    f = np.float32
    x = max(f(exponent), f(-60))
    n = np.floor(x * f(1.4426950408889634) + f(0.5))
    r = x - n * f(355 / 512) - n * f(np.log(2) - 355 / 512)  # the first product is exact (Cody and Waite, 1980)
    tail = f(1 / 24) + r * (f(1 / 120) + r * (f(1 / 720) + r * f(1 / 5040)))
    series = f(1) + r * (f(1) + r * (f(1 / 2) + r * (f(1 / 6) + r * tail)))
    return series * np.int32((np.int32(n) + 127) << 23).view(np.float32) if x > f(-60) else f(0)


@compiled
def _polynomial(products: Array, gamma: float, coef0: float, degree: int, out: Array) -> bool:
    """Returns whether every value is small enough for the solver's float32 arithmetic."""
    fits = True
    for t in range(len(out)):
        value = 1.0
        for _ in range(degree):
            value *= gamma * products[t] + coef0
        fits &= abs(value) < 1e37
        out[t] = value
    return fits
