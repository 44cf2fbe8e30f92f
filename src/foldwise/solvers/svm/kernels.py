"""Kernels, as functions of squared distances or dot products that many of them can share."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix
from foldwise.solvers.compiled import compiled, in_order
from foldwise.solvers.pairwise import Space
from foldwise.stored import stored

OVERFLOW = "the kernel's values overflow; scale the columns, or lower gamma or degree"


@stored("kernel")
@dataclass(frozen=True)
class Kernel:
    """exp(-gamma |x - z|^2) when `degree` is None, and otherwise (gamma x.z + coef0)^degree."""

    gamma: float
    degree: int | None = None
    coef0: float = 0.0

    def __call__(self, base: Array, out: Array | None = None) -> Array:
        out = np.empty_like(base) if out is None else out
        if self.degree is None:
            _gaussian(base.ravel(), np.float32(self.gamma), out.ravel())
        elif not _polynomial(base.ravel(), self.gamma, self.coef0, self.degree, out.ravel()):
            raise OverflowError(OVERFLOW)
        return out


LINEAR = Kernel(1.0, 1)


def space_for(X: Matrix, kernels: Iterable[Kernel]) -> Space:
    """The space of some kernels, all Gaussian or all not, precise enough for the narrowest of them."""
    gammas = [kernel.gamma for kernel in kernels if kernel.degree is None]
    # Float32 errs by about 1e-7 of a squared length, so this keeps an exponent within about 1e-5.
    return Space.around(X, distances=bool(gammas), longest=100 / max(*gammas, 1e-30) if gammas else 1e30)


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
