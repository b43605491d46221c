"""Finding the names in a text, for a network. docs/text.md states the rules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.text.alphabet import IS_LOWER, IS_UPPER
from moodwire.models.text.blocks import SCRAMBLE, Bytes
from moodwire.models.text.folding import AMPERSAND
from moodwire.models.text.scanner import (
    AFTER_BREAK,
    AFTER_COLON,
    AFTER_SLASH,
    AFTER_STOP,
    CAPITALISED,
    FIRST_CAPITAL,
    IN_TAG,
    LATER_CAPITAL,
    NAMED,
    OPENS_CLAUSE,
    SIGN,
    Tokens,
)
from moodwire.models.text.table import ABSENT, HashTable, find

Entries = NDArray[Any]

GAPS = OPENS_CLAUSE | AFTER_SLASH
FRESH_START = AFTER_STOP | AFTER_COLON | AFTER_BREAK | IN_TAG
"""With these marks, a capital letter says nothing about a word."""

ENTRY = np.dtype(
    [("row", np.int32), ("foreignness", np.float32), ("use", np.uint8), ("sides", np.uint8), ("senses", np.uint16)],
    align=True,
)
"""What a network knows of a word. `senses` is its row of the tables in `languages.Senses`."""
NEVER_NAME, JOINS_NAMES, CHARGED, SOMETIMES_NAME, OFTEN_NAME, ALWAYS_NAME, SILENT = range(7)
"""How a word is recognised as a name: ALWAYS_NAME in any case, OFTEN_NAME by any capital, and SOMETIMES_NAME only by a
capital inside a sentence. A CHARGED word carries a mood, and stays a word. A SILENT one is passed over.
"""
LEFT, RIGHT = 1, 2
"""The sides on which a word stands in some name of two words."""
SHORT_WORD, LONG_WORD_WEIGHT = 3, 3
"""Headlines leave short words in lower case too, so a longer one says more."""


@step
def letter_case(data: Bytes, token: Any) -> tuple[bool, bool]:
    """Whether a word stands out by a capital or by being in a tag, and whether it is in Title case."""
    is_capital = IS_UPPER[data[token["start"]]] | (token["marks"] & FIRST_CAPITAL > 0)
    is_shouted = IS_UPPER[data[token["start"] + 1]] | (token["marks"] & LATER_CAPITAL > 0)
    return is_capital | (token["marks"] & IN_TAG > 0), is_capital & ~is_shouted


@step
def is_inside_sentence(tokens: Tokens, first: int, at: int) -> bool:
    return bool((at > first) & (tokens[at]["marks"] & FRESH_START == 0) & (tokens[max(at - 1, 0)]["marks"] & SIGN == 0))


@step
def is_headline(data: Bytes, tokens: Tokens, first: int, last: int, entries: Entries) -> bool:
    """Whether Nearly Every Word Has a Capital. Words that are usually names do not count."""
    lead = 0
    for at in range(first, last):
        token = tokens[at]
        start, is_ordinary = data[token["start"]], entries[token["word"]]["use"] <= SOMETIMES_NAME
        lead += is_ordinary & IS_UPPER[start] & is_inside_sentence(tokens, first, at)
        lead -= (is_ordinary & IS_LOWER[start]) * (
            LONG_WORD_WEIGHT if token["end"] - token["start"] > SHORT_WORD else 1
        )
    return lead > 0


@step
def is_pair(data: Bytes, left: Any, right: Any, pair_table: HashTable) -> bool:
    """Whether two neighbours are a listed name, like Best Buy, or capitals around an ampersand, like AT&T."""
    if right["start"] == left["end"] + 1 and data[left["end"]] == AMPERSAND:
        return bool(IS_UPPER[data[left["end"] - 1]] and IS_UPPER[data[right["start"]]])
    return bool(find(pair_table, left["key"] * SCRAMBLE + right["key"]) != ABSENT and not right["marks"] & GAPS)


@step
def mark_names(data: Bytes, tokens: Tokens, first: int, last: int, entries: Entries, pair_table: HashTable) -> None:
    """Marks the tokens that are NAMED or CAPITALISED. Conditions use & and |, so that only rare cases cost a branch."""
    has_looked = in_headline = follows_left = False
    for at in range(first, last):
        token = tokens[np.uint64(at)]
        entry = entries[token["word"]]
        use, (stands_out, is_titled) = entry["use"], letter_case(data, token)
        token["marks"] |= NAMED * ((use == ALWAYS_NAME) | ((use == OFTEN_NAME) & stands_out))
        if is_titled & (use >= CHARGED) & (use <= SOMETIMES_NAME) & is_inside_sentence(tokens, first, at):
            if not has_looked:
                has_looked, in_headline = True, is_headline(data, tokens, first, last, entries)
            if not in_headline:
                token["marks"] |= CAPITALISED if use == CHARGED else NAMED
        may_pair = (follows_left & (entry["sides"] & RIGHT > 0)) | (data[token["start"] - 1] == AMPERSAND)
        if may_pair and at > first and is_pair(data, tokens[at - 1], token, pair_table):
            tokens[at - 1]["marks"] |= NAMED
            token["marks"] |= NAMED
        follows_left = entry["sides"] & LEFT > 0


@step
def is_inside_name(tokens: Tokens, first: int, last: int, at: int) -> bool:
    """As `of` is in Bank of England."""
    if not first < at < last - 1 or (tokens[at]["marks"] | tokens[at + 1]["marks"]) & GAPS:
        return False
    return bool(tokens[at - 1]["marks"] & tokens[at + 1]["marks"] & NAMED)


@step
def follows_initial(data: Bytes, before: Any, token: Any) -> bool:
    """The dots in `J.K. Rowling` and `the U.S. team` end no sentence."""
    is_initial = before["end"] - before["start"] == 1 and before["marks"] & NAMED and token["marks"] & AFTER_STOP
    return bool(is_initial and (token["marks"] & NAMED or IS_LOWER[data[token["start"]]]))
