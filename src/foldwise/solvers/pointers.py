"""Arrays as bare pointers, which compile far faster.

Numba hands an array to a function as seven values, and writes out the arithmetic of its strides at every subscript.
A pointer has no length and takes no negative subscript. It does not keep its array alive, so make one only from
what Python passed in.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _is_flat(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C"


@intrinsic
def as_pointers(_: Any, fields: Any) -> Any:
    """The same named tuple, with a pointer for each of its contiguous arrays of one dimension."""
    kinds = [types.CPointer(kind.dtype) if _is_flat(kind) else kind for kind in fields]
    result = types.BaseTuple.from_types(kinds, fields.instance_class)

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        values = [builder.extract_value(given[0], at) for at in range(len(kinds))]
        for at, kind in enumerate(fields):
            if _is_flat(kind):
                values[at] = context.make_array(kind)(context, builder, values[at]).data
            elif context.enable_nrt:
                context.nrt.incref(builder, kind, values[at])
        return context.make_tuple(builder, result, values)

    return result(fields), emit
