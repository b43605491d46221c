"""Reading text eight bytes at a time, which avoids a mispredicted branch at the end of each word.

A block is a little-endian uint64. A test of a block sets the top bit of each byte that passes.
"""

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.intrinsics import load_block, trailing_zeros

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
