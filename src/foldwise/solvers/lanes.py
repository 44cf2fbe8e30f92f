"""Eight float32 values that compiled code works on at once.

Numba vectorises long loops by itself. These are for work that is eight wide and only a few steps long. They are
LLVM's own vector operations, which it turns into whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes = Any

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _vector(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(values[0].type, WIDTH), None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INDEX(lane))
    return vector


def _as_floats(builder: Any, vector: Any) -> Any:
    return vector if vector.type == _FLOATS else builder.uitofp(vector, _FLOATS)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    start = array if isinstance(kind, types.CPointer) else context.make_array(kind)(context, builder, array).data
    return builder.gep(start, [at])


def _vector_address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    address = _address(context, builder, kind, array, at)
    return builder.bitcast(address, ir.VectorType(context.get_data_type(kind.dtype), WIDTH).as_pointer())


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _lanes(types.float32), lambda context, builder, signature, given: _vector(builder, [given[0]] * WIDTH)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """`array[at : at + WIDTH]`, of float32 or unsigned integers. Nothing here checks bounds."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return _as_floats(builder, builder.load(_vector_address(context, builder, array, *given), align=1))

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """The reverse of `load`. Into integers, values must be from 0 to 2^31, and are rounded down."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        vector = given[2]
        if array.dtype != types.float32:
            vector = builder.fptosi(vector, ir.VectorType(_INDEX, WIDTH))
            vector = builder.trunc(vector, ir.VectorType(context.get_data_type(array.dtype), WIDTH))
        builder.store(vector, _vector_address(context, builder, array, *given[:2]), align=1)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def gather(_: Any, array: Any, at: Any, offsets: Any) -> Any:
    """`array[at + offset]` for each of a tuple of offsets."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        start = _address(context, builder, array, *given[:2])
        cells = [builder.gep(start, [builder.extract_value(given[2], lane)]) for lane in range(WIDTH)]
        return _as_floats(builder, _vector(builder, [builder.load(cell) for cell in cells]))

    return _lanes(array, types.intp, types.UniTuple(types.intp, WIDTH)), emit


@intrinsic
def floor(_: Any, lanes: Any) -> Any:
    """For values from 0 to 2^31."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.sitofp(builder.fptosi(given[0], ir.VectorType(_INDEX, WIDTH)), _FLOATS)

    return _lanes(_lanes), emit


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left < right else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *given[:2]), *given[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), emit


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    type_callable(function)(lambda context: lambda left, right: _lanes if left == right == _lanes else None)
    lower_builtin(function, _lanes, _lanes)(lambda context, builder, signature, given: emit(builder, *given))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
