"""Reading UTF-8, and looking a character up in a model's alphabet."""

import string

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.text.blocks import ASCII_END, Bytes, byte_set

Pages = NDArray[np.uint16]

# An alphabet has a row of bytes for each character: its kind, its script, and what it folds to, ended by a zero.
KIND, SCRIPT, FOLD = range(3)
ROW_BYTES = 8
FOLDED, LETTER, SYLLABLE, SYMBOL, ESCAPE = range(5)
"""Kinds. A SYLLABLE belongs to a script that puts no spaces between words, and is a token by itself.

The backslash is an ESCAPE.
"""
LATIN = 0
SCRIPT_LIMIT = 256

CODE_POINTS = 0x110000
PAGE_BITS = 7
PAGE_SIZE = 1 << PAGE_BITS

TAIL_BITS = 6
TAIL_MASK = (1 << TAIL_BITS) - 1
TAIL_MARK = 0x80
LEAD_OF_TWO, LEAD_OF_THREE, LEAD_OF_FOUR = 0xC0, 0xE0, 0xF0
TWO_BYTES_END, THREE_BYTES_END = 0x800, 0x10000

SPACE = ord(" ")
APOSTROPHE = ord("'")
DOT = ord(".")
SLASH = ord("/")
COLON = ord(":")
HYPHEN = ord("-")
UNDERSCORE = ord("_")
HASH = ord("#")
AT_SIGN = ord("@")

IS_UPPER = byte_set(string.ascii_uppercase)
IS_LOWER = byte_set(string.ascii_lowercase)
IS_LETTER = byte_set(string.ascii_letters)
IS_DIGIT = byte_set(string.digits)
IS_ALPHANUMERIC = byte_set(string.ascii_letters + string.digits)


@step
def read_character(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at a byte outside ASCII, and its width."""
    lead, second = np.int64(data[at]), data[at + 1] & TAIL_MASK
    if lead < LEAD_OF_THREE:
        return int((lead - LEAD_OF_TWO) << TAIL_BITS | second), 2
    tail = second << TAIL_BITS | data[at + 2] & TAIL_MASK
    if lead < LEAD_OF_FOUR:
        return int((lead - LEAD_OF_THREE) << 2 * TAIL_BITS | tail), 3
    return int((lead - LEAD_OF_FOUR) << 3 * TAIL_BITS | tail << TAIL_BITS | data[at + 3] & TAIL_MASK), 4


@step
def write_character(data: Bytes, at: int, point: int) -> int:
    """Returns the width."""
    if point < ASCII_END:
        data[at] = point
        return 1
    if point < TWO_BYTES_END:
        lead, width = LEAD_OF_TWO, 2
    elif point < THREE_BYTES_END:
        lead, width = LEAD_OF_THREE, 3
    else:
        lead, width = LEAD_OF_FOUR, 4
    for place in range(width - 1, 0, -1):
        data[at + place] = TAIL_MARK | point & TAIL_MASK
        point >>= TAIL_BITS
    data[at] = lead | point
    return width


@step
def look_up(data: Bytes, at: int, pages: Pages) -> tuple[int, int]:
    """The alphabet's row for the character that starts at a byte outside ASCII, and the character's width."""
    point, width = read_character(data, at)
    return pages[point >> PAGE_BITS] * PAGE_SIZE + (point & (PAGE_SIZE - 1)), width
