"""Marking the subject that a text is to be judged toward.

A kernel replaces each mention with MARK. It compares characters as the model's alphabet folds them, and needs nothing
prepared for a subject, so each text can have another at no cost.
"""

import re
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from moodwire.errors import UsageError
from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.rows import Offsets
from moodwire.models.text.alphabet import (
    APOSTROPHE,
    AT_SIGN,
    COLON,
    FOLD,
    FOLDED,
    HASH,
    IS_ALPHANUMERIC,
    IS_DIGIT,
    IS_LOWER,
    IS_UPPER,
    KIND,
    LETTER,
    ROW_BYTES,
    SLASH,
    SPACE,
    UNDERSCORE,
    Alphabet,
    Pages,
    look_up,
    read_character,
    write_character,
)
from moodwire.models.text.blocks import ASCII_END, BYTE_BITS, Bytes, alphanumeric_end, byte_set
from moodwire.models.text.scanner import LIST_32, POSSESSIVE, TEXT_32
from moodwire.models.text.texts import is_missing, pack_texts

Folds = tuple[Pages, Bytes]
"""An alphabet's pages, and its rows end to end."""

MARK = "⌖"
"""Stands for the subject in what a network reads. It is one token, whatever is beside it."""
WRITTEN_MARK = re.compile(r"[#@]?\$T\$(?: ?['’]s\b)?")
"""How training rows spell it."""

MARK_POINT = ord(MARK)
GROWTH = len(f"{MARK}#".encode())
"""The most bytes that one byte of a text can become."""
HEADER_BYTES = 5
END_OF_TERM = 0
NO_MATCH = 0
LOWER_CASE = np.frombuffer(bytes(range(ASCII_END)).lower(), np.uint8)
PARTS_WORDS = byte_set(" \t\r\n_-")
"""Any number of these can stand between the words of a term."""
FIRST_UNSPACED = 0x2E80
"""Scripts from here on, such as Korean, join particles to a name."""
CLITICS = np.array([ord(letter) for letter in "وفبكلا"])
"""Arabic joins these to the start of a word: `and`, `so`, `with`, `like`, `to` and `the`."""


def with_marks(texts: list[Any], subjects: list[Any], alphabet: Alphabet) -> list[str]:
    """Puts MARK in each text for every mention of its subject, which is a term, several terms or None."""
    try:
        terms = [_terms(tuple(subject) if type(subject) is list else subject) for subject in subjects]
    except (TypeError, AttributeError):
        raise UsageError("A subject must be a str, a list of them or None. Give the word that names it.") from None
    data, offsets = pack_texts(texts)
    marked = np.empty(GROWTH * len(data) + HEADER_BYTES * (len(texts) + 1), np.uint8)
    size = mark_subjects(data, offsets, *pack_texts(terms), (alphabet.pages, alphabet.rows.ravel()), marked)
    decoded: list[str] = msgspec.msgpack.decode(marked[:size].data)
    return decoded


def from_written(text: str) -> str:
    return WRITTEN_MARK.sub(MARK, text) if "$T$" in text else text


@lru_cache(maxsize=1024)
def _terms(subject: Any) -> str:
    """A subject's terms, each followed by END_OF_TERM."""
    if isinstance(subject, tuple):
        return "".join(map(_term, subject))
    return "" if type(subject) is not str and is_missing(subject) else _term(subject)


def _term(term: str) -> str:
    return " ".join(term.split()).removesuffix("'s").removesuffix("’s").lstrip("#@ ") + chr(END_OF_TERM)


@step
def read_folded(data: Bytes, at: int, folds: Folds) -> tuple[int, int, bool]:
    """The next character as it folds, in lower case; its end; and whether it is a letter or digit of a spaced word."""
    pages, rows = folds
    while data[at] >= ASCII_END:
        row, width = look_up(data, at, pages)
        point, fold = read_character(data, at)[0], row * ROW_BYTES + FOLD
        at += width
        if rows[row * ROW_BYTES + KIND] == FOLDED:
            if not rows[fold]:
                continue
            if rows[fold] < ASCII_END:
                return int(LOWER_CASE[rows[fold]]), at, bool(IS_ALPHANUMERIC[rows[fold]])
            row, point = look_up(rows, fold, pages)[0], read_character(rows, fold)[0]
        return point, at, bool(rows[row * ROW_BYTES + KIND] == LETTER and point < FIRST_UNSPACED)
    return int(LOWER_CASE[data[at]]), at + 1, bool(IS_ALPHANUMERIC[data[at]])


@step
def is_edge_in_tag(data: Bytes, at: int) -> bool:
    """Whether a word of a tag or handle starts here, as in #AcmeFail and @acme24."""
    before, here = data[at - 1], data[at]
    return bool((IS_UPPER[here] and (IS_LOWER[before] or IS_DIGIT[before])) or (IS_DIGIT[here] and IS_LOWER[before]))


@step
def follows_scheme(data: Bytes, at: int) -> bool:
    return bool(data[at] == COLON and data[at + 1] == SLASH and data[at + 2] == SLASH)


@step
def term_end(data: Bytes, at: int, stop: int, terms: Bytes, place: int, folds: Folds, in_tag: bool) -> int:
    """Where the term at `place` ends if the text has it at `at` as whole words, with any 's. Otherwise NO_MATCH."""
    start, in_word = at, False
    while terms[place] != END_OF_TERM:
        if terms[place] == SPACE:
            place += 1
            while at < stop and PARTS_WORDS[data[at]] and data[at] != terms[place]:
                at += 1
            continue
        wanted, place, _ = read_folded(terms, place, folds)
        if wanted == END_OF_TERM:  # the term's last characters fold to nothing
            break
        found, at, in_word = read_folded(data, at, folds)
        if found != wanted or at > stop:
            return NO_MATCH
    following, after, goes_on = read_folded(data, at, folds)
    if at == start or follows_scheme(data, at) or (in_word and goes_on and not (in_tag and is_edge_in_tag(data, at))):
        return NO_MATCH
    if following == APOSTROPHE and after < stop:
        letter, end, _ = read_folded(data, after, folds)
        if letter == POSSESSIVE and end <= stop and not read_folded(data, end, folds)[2]:
            return end
    return at


@step
def mention_end(data: Bytes, at: int, stop: int, terms: Bytes, starts: Offsets, folds: Folds, in_tag: bool) -> int:
    """The end of the longest mention that starts here, or NO_MATCH. `starts` has where each term starts."""
    end = NO_MATCH
    for place in starts:
        end = max(end, term_end(data, at, stop, terms, place, folds, in_tag))
    return end


@step
def tag_end(data: Bytes, at: int, folds: Folds) -> int:
    """The end of the letters, digits and underscores from here on."""
    while True:
        point, after, in_word = read_folded(data, at, folds)
        if not (in_word or point == UNDERSCORE):
            return at
        at = after


@step
def is_clitic(point: int) -> bool:
    found = False
    for clitic in range(len(CLITICS)):
        found |= CLITICS[clitic] == point
    return found


@step
def copy_bytes(data: Bytes, start: int, end: int, marked: Bytes, size: int) -> int:
    for at in range(np.uint64(start), np.uint64(end)):
        marked[at + np.uint64(size - start)] = data[at]
    return size + max(end - start, 0)


@step
def mark_text(
    data: Bytes, at: int, stop: int, terms: Bytes, starts: Offsets, folds: Folds, marked: Bytes, size: int
) -> int:
    """Appends a text to the first `size` bytes of `marked`, and returns their new size.

    A link is passed over. A handle that has a mention is replaced whole, and a tag keeps its other words.
    """
    copied = tag_start = tag_stop = at
    in_word = False
    while at < stop:
        in_tag = at < tag_stop
        point, after, is_letter = read_folded(data, at, folds)
        if follows_scheme(data, at):
            while data[at] > SPACE:
                at += 1
            continue
        if data[at] == HASH or data[at] == AT_SIGN:
            tag_start, tag_stop = at, min(tag_end(data, after, folds), stop)
        elif data[at] > SPACE and (not (in_word and is_letter) or (in_tag and is_edge_in_tag(data, at))):
            end = mention_end(data, at, tag_stop if in_tag else stop, terms, starts, folds, in_tag)
            if end != NO_MATCH:
                in_handle = in_tag and data[tag_start] == AT_SIGN
                size = copy_bytes(data, copied, tag_start if in_handle else at, marked, size)
                size += write_character(marked, size, MARK_POINT)
                marked[size] = HASH
                size += in_tag and not in_handle
                at = copied = tag_stop if in_handle else end
                in_word = False
                continue
        in_word = is_letter and (in_word or point < ASCII_END or not is_clitic(point))
        at = alphanumeric_end(data, after) if in_word and not in_tag and point < ASCII_END else after
    return copy_bytes(data, copied, stop, marked, size)


@step
def write_header(marked: Bytes, at: int, kind: int, length: int) -> None:
    marked[at] = kind
    for place in range(HEADER_BYTES - 1, 0, -1):
        marked[at + place] = np.uint8(length)
        length >>= BYTE_BITS


@kernel
def mark_subjects(
    data: Bytes, offsets: Offsets, terms: Bytes, term_offsets: Offsets, folds: Folds, marked: Bytes
) -> int:
    """Fills `marked` with the marked texts as a msgpack list, and returns its size."""
    data, terms, marked = borrowed(data), borrowed(terms), borrowed(marked)
    folds = borrowed(folds[0]), borrowed(folds[1])
    room = np.empty(len(terms), np.int64)
    write_header(marked, 0, LIST_32, len(offsets) - 1)
    size = HEADER_BYTES
    for text in range(len(offsets) - 1):
        count, is_between = 0, True
        for place in range(term_offsets[text], term_offsets[text + 1]):
            room[count] = place
            count += is_between and terms[place] > SPACE
            is_between = terms[place] == END_OF_TERM or (is_between and terms[place] <= SPACE)
        start, header = offsets[text], size
        while start < offsets[text + 1] and data[start] == SPACE:
            start += 1
        size = mark_text(data, start, offsets[text + 1], terms, room[:count], folds, marked, size + HEADER_BYTES)
        write_header(marked, header, TEXT_32, size - header - HEADER_BYTES)
    return size
