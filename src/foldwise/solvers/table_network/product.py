"""The matrix product for compiled code."""

from typing import Any

from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic
from numba.np.linalg import call_xxgemm


@intrinsic
def multiply(_: Any, left: Any, right: Any, out: Any) -> Any:
    """`np.dot(left, right, out)` for contiguous matrices whose shapes fit, none of them empty.

    This is the call of BLAS that `np.dot` ends in. Its checks and special cases are slow to compile.
    """
    if left.layout == "A" or right.layout == "A" or out.layout != "C":
        return None  # Numba then refuses the call

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        operands = []
        for kind, value in zip(signature.args, values, strict=True):
            array = context.make_array(kind)(context, builder, value)
            operands += [kind, unpack_tuple(builder, array.shape), array.data]
        call_xxgemm(context, builder, *operands)

    return types.void(left, right, out), build
