"""A vector of WIDTH floats that a kernel can keep in registers.

numba vectorises loops over memory, but cannot carry a vector from one turn of a loop to the next. These are LLVM's own
vectors, which it splits to fit any processor. Arrays must be contiguous, and `at` counts their items.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

Lanes = Any

WIDTH = 32
VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = LanesType()
register_model(LanesType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, VECTOR))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    items = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), WIDTH)
    return builder.bitcast(builder.gep(items, [at]), vector.as_pointer())


def _load(_context: Any, array: Any, at: Any) -> Any:
    """From an array of float32 or of int8."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_pointer(context, builder, array, *arguments), align=1)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, VECTOR)

    return LANES(array, types.int64), generate


def _store(_context: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, LANES), generate


def _spread(_context: Any, number: Any) -> Any:
    """One number in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return LANES(types.float32), generate


def _multiply_add(_context: Any, left: Any, right: Any, added: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(VECTOR, [VECTOR] * 3)
        return builder.call(get_or_insert_function(builder.module, shape, f"llvm.fmuladd.v{WIDTH}f32"), arguments)

    return LANES(LANES, LANES, LANES), generate


def _of_two(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_context: Any, left: Any, right: Any) -> Any:
        return LANES(LANES, LANES), lambda _context, builder, _signature, arguments: operation(builder, *arguments)

    return intrinsic(typed)


load = intrinsic(_load)
store = intrinsic(_store)
spread = intrinsic(_spread)
multiply_add = intrinsic(_multiply_add)
plus = _of_two(lambda builder, left, right: builder.fadd(left, right))
times = _of_two(lambda builder, left, right: builder.fmul(left, right))
larger = _of_two(lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right))
