"""How every hot loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
import numpy as np

from foldwise.solvers.code_cache import CodeCache
from foldwise.solvers.compilers import compile_with_help

U = np.uint64  # unsigned subscripts spare Numba's check for negative ones

# Sums may be reordered, so that loops vectorise, but infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# Leaving out the entry points for Python and C shortens compiling.
_CALLED_WITHIN = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """For a function that Python calls. It is compiled at its first call, and kept for later runs."""
    dispatcher = numba.njit(function, no_cfunc_wrapper=True, **_OPTIONS)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles what it needs
        dispatcher._cache = CodeCache(function)
        dispatcher.compile = partial(compile_with_help, dispatcher)
    return dispatcher


# For a function that only compiled code calls.
inner = numba.njit(**_OPTIONS, **_CALLED_WITHIN)

# The same for one that allocates nothing: without reference counts, passing it tuples of arrays is free.
hot = numba.njit(_nrt=False, forceinline=True, **_OPTIONS, **_CALLED_WITHIN)

# The same again, for arithmetic whose precision depends on the order of its steps.
in_order = numba.njit(_nrt=False, forceinline=True, **_OPTIONS | {"fastmath": {"contract"}}, **_CALLED_WITHIN)
