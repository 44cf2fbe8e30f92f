"""How every hot loop is compiled."""

import numba
import numpy as np

U = np.uint64  # unsigned subscripts spare Numba's check for negative ones

# Sums may be reordered, so that loops vectorise, but infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# Leaving out the entry points for Python and C shortens compiling.
_CALLED_WITHIN = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

compiled = numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)

# For a function that only compiled code calls.
inner = numba.njit(**_OPTIONS, **_CALLED_WITHIN)

# The same for one that allocates nothing: without reference counts, passing it tuples of arrays is free.
hot = numba.njit(_nrt=False, forceinline=True, **_OPTIONS, **_CALLED_WITHIN)

# The same again, for arithmetic whose precision depends on the order of its steps.
in_order = numba.njit(_nrt=False, forceinline=True, **_OPTIONS | {"fastmath": {"contract"}}, **_CALLED_WITHIN)
