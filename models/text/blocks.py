"""Reading text eight bytes at a time, which avoids a mispredicted branch at the end of each word.

A block is a little-endian uint64. A test of a block sets the top bit of each byte that passes.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from moodwire.models.compiled import step

Bytes = NDArray[np.uint8]

BLOCK = 8
BYTE_BITS = 8
ASCII_END = 0x80
CASE_BIT = ord("a") - ord("A")
EACH_BYTE = np.uint64(0x0101010101010101)
TOP_BITS = np.uint64(0x8080808080808080)
TOP_TO_CASE_BIT = np.uint64(2)
ALL_BITS = np.uint64(2**64 - 1)
HALF = np.uint64(32)
NO_BITS = np.uint64(0)
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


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


@step
def lowered(block: np.uint64) -> np.uint64:
    """Sets the case bit of the ASCII bytes. Digits and the apostrophe have it already."""
    return block | ((~block & TOP_BITS) >> TOP_TO_CASE_BIT)


@step
def between(block: np.uint64, low: int, high: int) -> np.uint64:
    raised = block | TOP_BITS
    return (raised - EACH_BYTE * np.uint64(low)) & ~(raised - EACH_BYTE * np.uint64(high + 1)) & ~block & TOP_BITS


LETTERS = ord("a"), ord("z")
DIGITS = ord("0"), ord("9")


@step
def alphanumeric_end(data: Bytes, at: int) -> int:
    """The end of a run of ASCII letters and digits."""
    while True:
        block = load_block(data, at)
        passing = between(lowered(block), LETTERS[0], LETTERS[1]) | between(block, DIGITS[0], DIGITS[1])
        if passing != TOP_BITS:
            return at + int(trailing_zeros(passing ^ TOP_BITS)) // BYTE_BITS
        at += BLOCK


@step
def mix(key: np.uint64, block: np.uint64) -> np.uint64:
    key = (key ^ block) * SCRAMBLE
    return key ^ (key >> HALF)


@step
def short_span(data: Bytes, start: int, end: int) -> np.uint64:
    """One to eight bytes as a block, in lower case."""
    return lowered(load_block(data, start)) & (ALL_BITS >> np.uint64((BLOCK - (end - start)) * BYTE_BITS))


@step
def span_key(data: Bytes, start: int, end: int) -> np.uint64:
    """The hash of a span, whatever its case."""
    key = NO_BITS
    while end - start > BLOCK:
        key = mix(key, lowered(load_block(data, start)))
        start += BLOCK
    return mix(key, short_span(data, start, end))


def as_block(word: str) -> np.uint64:
    return np.uint64(int.from_bytes(word.encode(), "little"))


def byte_set(members: str) -> NDArray[np.bool_]:
    table = np.zeros(1 << BYTE_BITS, dtype=np.bool_)
    table[list(members.encode())] = True
    return table
