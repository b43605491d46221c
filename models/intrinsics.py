"""A vector of WIDTH floats that a kernel can keep in registers.

numba vectorises loops over memory, but cannot carry a vector from one turn of a loop to the next. These are LLVM's own
vectors, which it splits to fit any processor. Arrays must be contiguous, and `at` counts their items.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Lanes = Any

WIDTH = 32
CACHE_LINE = 64
VECTOR, WHOLE = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line. A vector that straddles two takes twice as long to load or store."""
    room = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


class LanesType(types.Type):  # type: ignore[misc]
    """Lanes of floats, or sums, whose lanes are int32."""


LANES, SUMS = LanesType("Lanes"), LanesType("Sums")
register_model(LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR if kind == LANES else WHOLE)
)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int = WIDTH) -> Any:
    items = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), count)
    return builder.bitcast(builder.gep(items, [at]), vector.as_pointer())


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    shape = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
    return builder.call(get_or_insert_function(builder.module, shape, f"llvm.{name}.v{WIDTH}f32"), vectors)


def _load(_context: Any, array: Any, at: Any) -> Any:
    """From an array of float32 or of int8."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_pointer(context, builder, array, *arguments), align=1)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, VECTOR)

    return LANES(array, types.int64), generate


def _store(_context: Any, array: Any, at: Any, lanes: Any) -> Any:
    """To an array of float32, or rounded to one of int16."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        stored = arguments[2]
        if array.dtype == types.int16:
            rounded = builder.fptosi(_call(builder, "rint", stored), WHOLE)
            stored = builder.trunc(rounded, ir.VectorType(ir.IntType(16), WIDTH))
        builder.store(stored, _pointer(context, builder, array, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, LANES), generate


def _spread(_context: Any, number: Any) -> Any:
    """One number in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, WHOLE(None))

    return LANES(types.float32), generate


def _multiply_add(_context: Any, left: Any, right: Any, added: Any) -> Any:
    return LANES(LANES, LANES, LANES), lambda _context, builder, _signature, given: _call(builder, "fmuladd", *given)


def _choose(_context: Any, bits: Any, where_set: Any, elsewhere: Any) -> Any:
    """Lane i comes from `where_set` if bit i is."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), WIDTH)), *arguments[1:])

    return LANES(types.uint32, LANES, LANES), generate


def _no_sums(_context: Any) -> Any:
    return SUMS(), lambda *_: WHOLE(None)


def _add_pairs(_context: Any, sums: Any, inputs: Any, at: Any, weights: Any, row: Any) -> Any:
    """Lane i gains inputs[at] * weights[row + 2i] + inputs[at + 1] * weights[row + 2i + 1]. Both arrays are of int16.

    Most processors do this in one instruction, and so twice as many products at a time as with floats.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), 2 * WIDTH)
        pair = builder.load(_pointer(context, builder, inputs, arguments[1], arguments[2], 2), align=1)
        pairs = builder.shuffle_vector(pair, pair, wide([0, 1] * WIDTH))
        factors = builder.load(_pointer(context, builder, weights, arguments[3], arguments[4], 2 * WIDTH), align=1)
        products = builder.mul(builder.sext(pairs, wide), builder.sext(factors, wide))
        even, odd = (builder.shuffle_vector(products, products, WHOLE([*range(side, 2 * WIDTH, 2)])) for side in (0, 1))
        return builder.add(arguments[0], builder.add(even, odd))

    return SUMS(SUMS, inputs, types.int64, weights, types.int64), generate


def _as_floats(_context: Any, sums: Any) -> Any:
    return LANES(SUMS), lambda _context, builder, _signature, arguments: builder.sitofp(arguments[0], VECTOR)


def _of_two(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_context: Any, left: Any, right: Any) -> Any:
        return LANES(LANES, LANES), lambda _context, builder, _signature, arguments: operation(builder, *arguments)

    return intrinsic(typed)


load = intrinsic(_load)
store = intrinsic(_store)
spread = intrinsic(_spread)
multiply_add = intrinsic(_multiply_add)
choose = intrinsic(_choose)
no_sums = intrinsic(_no_sums)
add_pairs = intrinsic(_add_pairs)
as_floats = intrinsic(_as_floats)
plus = _of_two(lambda builder, left, right: builder.fadd(left, right))
times = _of_two(lambda builder, left, right: builder.fmul(left, right))
larger = _of_two(lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right))


def _load_block(_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=arguments[0])
        address = builder.gep(array.data, [arguments[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, types.int64), generate


def _trailing_zeros(_context: Any, _block: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


load_block = intrinsic(_load_block)
trailing_zeros = intrinsic(_trailing_zeros)


def _prefetch(_context: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(items, [arguments[1]]), pointer)
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        to_read, in_every_cache, as_data = number(0), number(3), number(1)
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], shape)
        builder.call(function, [address, to_read, in_every_cache, as_data])

    return types.none(array, at), generate


prefetch = intrinsic(_prefetch)
