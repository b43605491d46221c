"""The processor's instructions that kernels need and numba lacks, most of them on a vector of WIDTH floats.

numba vectorises loops over memory, but cannot carry a vector from one turn of a loop to the next. These are LLVM's own
vectors, which it splits to fit any processor. Arrays must be contiguous, and `at` counts their items.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Lanes = Any

WIDTH = 32
CACHE_LINE = 64
VECTOR, WHOLE = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """Makes a copy that starts on a cache line. A vector that straddles two takes twice as long to load or store."""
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


class Items(NamedTuple):
    """An array of any type, as an operand: LLVM's pointer to its first item, and the type of one."""

    first: Any
    item_type: Any


def instruction(result: Any, *operands: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function that writes LLVM's code into one that kernels can call, with these of numba's types."""

    def decorate(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def operand(kind: Any, value: Any) -> Any:
                if not isinstance(kind, types.Array):
                    return value
                return Items(context.make_array(kind)(context, builder, value).data, context.get_data_type(kind.dtype))

            return write(builder, *map(operand, signature.args, values))

        @wraps(write)  # numba reads the parameters from it, less the first
        def typed(_context: Any, *given: Any) -> Any:
            kinds = (kind if wanted is Items else wanted for wanted, kind in zip(operands, given, strict=True))
            return result(*kinds), generate

        return intrinsic(typed)

    return decorate


def _pointer(builder: Any, array: Items, at: Any, count: int = WIDTH) -> Any:
    return builder.bitcast(builder.gep(array.first, [at]), ir.VectorType(array.item_type, count).as_pointer())


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    shape = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
    return builder.call(get_or_insert_function(builder.module, shape, f"llvm.{name}.v{WIDTH}f32"), vectors)


@instruction(LANES, Items, types.int64)
def load(builder: Any, array: Items, at: Any) -> Any:
    """Loads from an array of float32 or of int8."""
    loaded = builder.load(_pointer(builder, array, at), align=1)
    return loaded if array.item_type == ir.FloatType() else builder.sitofp(loaded, VECTOR)


@instruction(types.none, Items, types.int64, LANES)
def store(builder: Any, array: Items, at: Any, lanes: Any) -> None:
    """Stores to an array of float32, or rounded to one of int16."""
    if array.item_type == ir.IntType(16):
        rounded = builder.fptosi(_call(builder, "rint", lanes), WHOLE)
        lanes = builder.trunc(rounded, ir.VectorType(array.item_type, WIDTH))
    builder.store(lanes, _pointer(builder, array, at), align=1)


@instruction(LANES, types.float32)
def spread(builder: Any, number: Any) -> Any:
    """Puts one number in every lane."""
    first = builder.insert_element(VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, WHOLE(None))


@instruction(LANES, LANES, LANES)
def plus(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right)


@instruction(LANES, LANES, LANES)
def times(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right)


@instruction(LANES, LANES, LANES)
def larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@instruction(LANES, LANES, LANES, LANES)
def multiply_add(builder: Any, left: Any, right: Any, added: Any) -> Any:
    return _call(builder, "fmuladd", left, right, added)


@instruction(LANES, types.uint32, LANES, LANES)
def choose(builder: Any, bits: Any, where_set: Any, elsewhere: Any) -> Any:
    """Takes lane i from `where_set` if bit i is set."""
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH)), where_set, elsewhere)


@instruction(SUMS)
def no_sums(builder: Any) -> Any:
    return WHOLE(None)


@instruction(SUMS, SUMS, Items, types.int64, Items, types.int64)
def add_pairs(builder: Any, sums: Any, inputs: Items, at: Any, weights: Items, row: Any) -> Any:
    """Adds inputs[at] * weights[row + 2i] + inputs[at + 1] * weights[row + 2i + 1] to lane i. The arrays are of int16.

    Most processors do this in one instruction, and so twice as many products at a time as with floats.
    """
    wide = ir.VectorType(ir.IntType(32), 2 * WIDTH)
    pair = builder.load(_pointer(builder, inputs, at, 2), align=1)
    pairs = builder.shuffle_vector(pair, pair, wide([0, 1] * WIDTH))
    factors = builder.load(_pointer(builder, weights, row, 2 * WIDTH), align=1)
    products = builder.mul(builder.sext(pairs, wide), builder.sext(factors, wide))
    even, odd = (builder.shuffle_vector(products, products, WHOLE([*range(side, 2 * WIDTH, 2)])) for side in (0, 1))
    return builder.add(sums, builder.add(even, odd))


@instruction(LANES, SUMS)
def as_floats(builder: Any, sums: Any) -> Any:
    return builder.sitofp(sums, VECTOR)


@instruction(types.uint64, Items, types.int64)
def load_block(builder: Any, data: Items, at: Any) -> Any:
    """Loads eight bytes as one number."""
    return builder.load(builder.bitcast(builder.gep(data.first, [at]), ir.IntType(64).as_pointer()), align=1)


@instruction(types.int64, types.uint64)
def trailing_zeros(builder: Any, block: Any) -> Any:
    return builder.cttz(block, ir.IntType(1)(0))


@instruction(types.none, Items, types.int64)
def prefetch(builder: Any, array: Items, at: Any) -> None:
    """Starts fetching an item from memory."""
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], shape)
    to_read, in_every_cache, as_data = number(0), number(3), number(1)
    address = builder.bitcast(builder.gep(array.first, [at]), pointer)
    builder.call(function, [address, to_read, in_every_cache, as_data])
