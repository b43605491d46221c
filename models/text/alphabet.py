"""A model's alphabet, which says what each Unicode character is and what it folds to, and the folding of a text.

Folding removes the differences that carry no meaning. It works in place, and a text never grows. The trainer builds the
alphabet from `unicodedata` and the model keeps it, so results do not depend on Python's version.
"""

import re
import string
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from html.entities import name2codepoint

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.layout import require, require_array, require_indices
from moodwire.models.text.blocks import (
    ASCII_END,
    BLOCK,
    BYTE_BITS,
    CASE_BIT,
    NO_BITS,
    Bytes,
    alphanumeric_end,
    as_block,
    byte_set,
)
from moodwire.models.text.table import HashTable, Keys, build_table, require_keys

Pages = NDArray[np.uint16]

# An alphabet has a row of bytes for each character: its kind, its script, and what it folds to, ended by a zero.
KIND, SCRIPT, FOLD = range(3)
LOSSES = SCRIPT
LOST_ACCENT, LOST_CAPITAL, LOSS_BITS = 1, 2, 2
"""A FOLDED character has no script. In its place are its losses, which are none in the models of older releases."""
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
    """Writes a character as UTF-8, and returns its width."""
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


APOSTROPHES = "‘’‚‛′ʼʹʻ´`"
PUNCTUATION = {"。": ".", "।": ".", "、": ",", "،": ",", "؛": ";", "؟": "?", "❗": "!", "❕": "!", "❓": "?", "❔": "?"}
OWN_FOLDS = (
    dict.fromkeys(APOSTROPHES, "'")
    | dict.fromkeys("™℠©®№\ufffc\ufffd", " ")
    | dict.fromkeys("♀♂\u0640", "")  # the gender of an emoji, and the stroke that stretches Arabic words
    | dict.fromkeys("أإآ", "ا")  # Arabic is mostly typed without these distinctions
    | {"ة": "ه"}
    | PUNCTUATION
)
ACCENTS = re.compile("[\u0300-\u036f\u0483-\u0489\u064b-\u0652\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f]")
DIACRITIC = re.compile("[\u0300-\u036f]")
DECORATION = re.compile("VARIATION SELECTOR|EMOJI MODIFIER")
STYLED_LETTER = re.compile(r"(?:NEGATIVE \w+ LATIN CAPITAL LETTER|LATIN LETTER SMALL CAPITAL) (\w)")
UNSPACED_SCRIPTS = {"CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "YI"}
EMOJI_AREA = range(0x1F000, 0x1FB00)

UNIFORM_AREAS = (
    (range(0x3400, 0x4D80), "一"),
    (range(0x4E00, 0xA000), "一"),
    (range(0xAC00, 0xD780), "가"),
    (range(0xD800, 0xF900), "\ue000"),
    (range(0x12000, 0x1D000), "\U00012000"),
    (range(0x20000, 0x40000), "一"),
    (range(0x40000, 0xE0000), "\ue000"),
    (range(0xE0000, 0xE1000), "\u200d"),
    (range(0xE1000, CODE_POINTS), "\ue000"),
)
"""Whole pages whose characters are all treated like one example. Asking about each would take a second."""


@dataclass(frozen=True, eq=False)
class WordBreaks:
    """A dictionary for where spaces do not show a word's end: Japanese words, and elided ones such as `l'`."""

    keys: Keys
    """Of the words, and of each beginning of a Japanese word, so that a search knows when to give up."""
    is_word: Bytes

    def __post_init__(self) -> None:
        require_keys("word breaks", self.keys)
        require_array("word breaks", self.is_word, np.uint8, self.keys.shape)

    @cached_property
    def tables(self) -> tuple[HashTable, Bytes]:
        return build_table(self.keys), self.is_word


NO_BREAKS = WordBreaks(np.empty(0, np.uint64), np.empty(0, np.uint8))


@dataclass(frozen=True, eq=False)
class Alphabet:
    pages: Pages
    """For each page of code points, which page of `rows` describes it."""
    rows: Bytes
    scripts: tuple[str, ...]
    breaks: WordBreaks = NO_BREAKS

    def __post_init__(self) -> None:
        require_array("characters", self.rows, np.uint8, (None, ROW_BYTES))
        require_array("pages", self.pages, np.uint16, (CODE_POINTS // PAGE_SIZE,))
        require_indices("pages", self.pages, 0, len(self.rows) // PAGE_SIZE)
        folds = self.rows[:, FOLD:].tobytes()
        require(folds.decode(errors="ignore").encode() == folds, "a character folds to broken UTF-8")
        require(not self.rows[:, -1].any(), "a character's fold has no end")


@cache
def build_alphabet() -> Alphabet:
    scripts = {"LATIN": 0}
    distinct: dict[bytes, int] = {}
    pages = np.full(CODE_POINTS // PAGE_SIZE, -1)
    for area, example in UNIFORM_AREAS:
        page = describe(example, scripts) * PAGE_SIZE
        pages[area.start // PAGE_SIZE : area.stop // PAGE_SIZE] = distinct.setdefault(page, len(distinct))
    for number in np.flatnonzero(pages < 0).tolist():
        points = range(number * PAGE_SIZE, (number + 1) * PAGE_SIZE)
        page = b"".join([describe(chr(point), scripts) for point in points])
        pages[number] = distinct.setdefault(page, len(distinct))
    rows = np.frombuffer(b"".join(distinct), dtype=np.uint8).reshape(-1, ROW_BYTES).copy()
    return Alphabet(pages.astype(np.uint16), rows, tuple(scripts))


def describe(character: str, scripts: dict[str, int]) -> bytes:
    """A character's row. Scripts are numbered as they turn up."""
    folded = fold(character)
    if folded != character and len(folded.encode()) <= len(character.encode()):
        has_accent = bool(DIACRITIC.search(unicodedata.normalize("NFD", character)))
        was_capital = character.isupper() and not folded.isascii()
        row = bytes([FOLDED, LOST_ACCENT * has_accent | LOST_CAPITAL * was_capital]) + folded.encode()
    elif is_word_part(character):
        script = script_of(character)
        row = bytes([SYLLABLE if script in UNSPACED_SCRIPTS else LETTER, scripts.setdefault(script, len(scripts))])
    else:
        row = bytes([ESCAPE if character == "\\" else SYMBOL])
    return row.ljust(ROW_BYTES, b"\0")


def fold(character: str) -> str:
    """Gives what a character folds to. ASCII keeps its case, which the scanner needs for tags, names and emoticons."""
    if character in OWN_FOLDS:
        return OWN_FOLDS[character]
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category == "Cn":
        return character if ord(character) in EMOJI_AREA else " "  # emoji that are newer than this Python
    if category == "Cf" or DECORATION.match(name):
        return ""
    if styled := STYLED_LETTER.fullmatch(name):
        return styled[1].lower()
    plain = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", character)))
    if plain.isascii():
        return plain
    if category[0] in "LM":
        return plain.casefold()
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Pd":
        return "-"
    return character if category == "So" else " "


def is_word_part(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def script_of(character: str) -> str:
    """Unicode's names begin with the script. The rare scripts past the first plane count as one."""
    if ord(character) > ord("\uffff"):
        return "OTHER"
    script = unicodedata.name(character, "OTHER").replace("-", " ").split()[0]
    return {"IDEOGRAPHIC": "CJK", "MODIFIER": "LATIN"}.get(script, script)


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
    """Copies a character of two to four bytes. A loop would be compiled for long copies, and be slow on these."""
    data[target] = data[source]
    data[target + 1] = data[source + 1]
    if width > 2:
        data[target + 2] = data[source + 2]
    if width > 3:
        data[target + 3] = data[source + 3]
