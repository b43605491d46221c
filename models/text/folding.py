"""Rewrites a text, in place, without the differences that carry no meaning. It never grows."""

from html.entities import name2codepoint

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.text.alphabet import (
    APOSTROPHE,
    CODE_POINTS,
    FOLD,
    FOLDED,
    HASH,
    KIND,
    LOSS_BITS,
    LOSSES,
    SPACE,
    Pages,
    look_up,
    write_character,
)
from moodwire.models.text.blocks import (
    ASCII_END,
    BLOCK,
    BYTE_BITS,
    CASE_BIT,
    NO_BITS,
    Bytes,
    alphanumeric_end,
    as_block,
)

Losses = NDArray[np.int64]
"""For each character that lost an accent or a capital: its place in the folded text, then LOSS_BITS that say which."""

AMPERSAND = ord("&")
SEMICOLON = ord(";")
BACKTICK = ord("`")
HEX_MARK = ord("x")
DECIMAL, HEXADECIMAL = 10, 16
SURROGATES = 0xD800, 0xDFFF
NO_ENTITY = -1

ENTITIES = sorted((name2codepoint | {"apos": APOSTROPHE}).items(), key=lambda entity: entity[1])  # common ones first
ENTITY_NAMES = np.array([as_block(name) for name, _ in ENTITIES])
ENTITY_POINTS = np.array([point for _, point in ENTITIES])
DIGIT_VALUES = np.array([int(chr(byte), 36) if chr(byte).isalnum() else 0 for byte in range(ASCII_END)])


@step
def needs_folding(data: Bytes, start: int, end: int) -> bool:
    found = False
    for at in range(np.uint64(start), np.uint64(end)):
        found |= (data[at] >= ASCII_END) | (data[at] == AMPERSAND) | (data[at] == BACKTICK)
    return found


@step
def named_point(data: Bytes, start: int, end: int) -> int:
    if end - start <= BLOCK:
        name = NO_BITS
        for at in range(start, end):
            name |= np.uint64(data[at]) << np.uint64((at - start) * BYTE_BITS)
        for entity in range(len(ENTITY_NAMES)):
            if ENTITY_NAMES[entity] == name:
                return int(ENTITY_POINTS[entity])
    return NO_ENTITY


@step
def numbered_point(data: Bytes, start: int, end: int) -> int:
    hexadecimal = data[start] | CASE_BIT == HEX_MARK
    base = HEXADECIMAL if hexadecimal else DECIMAL
    point = 0
    for at in range(start + hexadecimal, end):
        point = point * base + DIGIT_VALUES[data[at]]
        if DIGIT_VALUES[data[at]] >= base or point >= CODE_POINTS:
            return NO_ENTITY
    return SPACE if SURROGATES[0] <= point <= SURROGATES[1] else point


@step
def unescape(data: Bytes, at: int) -> int:
    """Writes an entity's character over the entity's last bytes, and returns where it starts.

    The character is thus read next, which also unwraps `&amp;lt;`. Anything but an entity stays where it is.
    """
    numbered = data[at + 1] == HASH
    start = at + 1 + numbered
    end = alphanumeric_end(data, start)
    if end == start or data[end] != SEMICOLON:
        return at
    point = numbered_point(data, start, end) if numbered else named_point(data, start, end)
    if point == NO_ENTITY:
        return at
    start = end + 1 - write_character(data, at, point)
    write_character(data, start, point)
    return start


@step
def fold_length(alphabet: Bytes, row: int) -> int:
    length = 0
    while alphabet[row, FOLD + length]:
        length += 1
    return length


@step
def fold_text(data: Bytes, start: int, end: int, pages: Pages, alphabet: Bytes, losses: Losses) -> tuple[int, int]:
    """Folds a text, and returns its new end and the count of its `losses`. The bytes that fall free become spaces."""
    at = written = start
    lost = 0
    while at < end:
        byte = data[np.uint64(at)]
        if byte == AMPERSAND:
            unescaped = unescape(data, at)
            if unescaped > at:
                at = unescaped
                continue
        if byte < ASCII_END:
            data[np.uint64(written)] = APOSTROPHE if byte == BACKTICK else byte
            at += 1
            written += 1
            continue
        row, width = look_up(data, at, pages)
        if alphabet[row, KIND] == FOLDED and fold_length(alphabet, row) <= width:
            place, is_combining = FOLD, alphabet[row, FOLD] == 0
            losses[lost] = (written - is_combining) << LOSS_BITS | alphabet[row, LOSSES]
            lost += alphabet[row, LOSSES] > 0
            while alphabet[row, place]:
                data[written] = alphabet[row, place]
                written += 1
                place += 1
        else:
            copy_character(data, at, written, width)
            written += width
        at += width
    for free in range(written, end):
        data[free] = SPACE
    return written, lost


@step
def copy_character(data: Bytes, source: int, target: int, width: int) -> None:
    """Spelled out, because a loop would be compiled for long copies and be slow on these."""
    data[target] = data[source]
    data[target + 1] = data[source + 1]
    if width > 2:
        data[target + 2] = data[source + 2]
    if width > 3:
        data[target + 3] = data[source + 3]
