"""Finding the names in a text, for a network. These are hidden:

    new words, words for groups, and words or pairs that usually have capitals    always
    words that often have a capital (Target, Bush)                                with a capital, or in a tag
    other words (I met Hope)                                                      with a capital inside a sentence
    `of`, `van`, `&` and the dots of initials                                     inside a name

A capital says nothing in a Headline or a SHOUTED word. A name that is made of charged words (Good Friday) is only
marked as having capitals, and the network has to judge. The trainer sorts words by how the corpus writes them, and
`trainer/data/names.txt` corrects it. In an added language, a classifier on the words' vectors finds the names, and
words for groups are listed in `tools/languages` or found as translations of the English ones.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.text.alphabet import AMPERSAND, IS_LOWER, IS_UPPER
from moodwire.models.text.blocks import SCRAMBLE, Bytes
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
STANDS_OUT, UPPER_INSIDE, TITLED_INSIDE, LOWER, LONG, CASES = 1, 2, 4, 8, 16, 32
"""The bits of a token's `case`. A word STANDS_OUT by a capital or by being in a tag. INSIDE means inside a sentence."""
SHORT_WORD, LONG_WORD_WEIGHT = 3, 3
"""Headlines leave short words in lower case too, so a longer one says more."""

# The rules are tables by a word's use and case, since a branch on either would be a coin toss.
USE, CASE = np.indices((SILENT + 1, CASES))
IS_NAME = (USE == ALWAYS_NAME) | ((USE == OFTEN_NAME) & (CASE & STANDS_OUT > 0))
IS_NAME_OUTSIDE_HEADLINE = IS_NAME | ((USE == SOMETIMES_NAME) & (CASE & TITLED_INSIDE > 0))
IS_CAPITALISED = (USE == CHARGED) & (CASE & TITLED_INSIDE > 0)
NAME_MARKS = np.array([NAMED * IS_NAME_OUTSIDE_HEADLINE | CAPITALISED * IS_CAPITALISED, NAMED * IS_NAME], np.uint16)
"""The marks that a word gets in an ordinary text, and in a headline."""
LOWER_WEIGHTS = (CASE & LOWER > 0) * np.where(CASE & LONG, LONG_WORD_WEIGHT, 1)
HEADLINE_WEIGHTS = ((USE <= SOMETIMES_NAME) * ((CASE & UPPER_INSIDE > 0) - LOWER_WEIGHTS)).astype(np.int8)


@step
def letter_case(data: Bytes, token: Any, before: Any) -> int:
    """A token's `case`, as if it were not the first of its text."""
    marks, start, second = token["marks"], data[token["start"]], data[token["start"] + np.uint32(1)]
    is_inside = (marks & FRESH_START | before["marks"] & SIGN) == 0
    is_capital = IS_UPPER[start] | (marks & FIRST_CAPITAL > 0)
    is_shouted = IS_UPPER[second] | (marks & LATER_CAPITAL > 0)
    return int(
        STANDS_OUT * (is_capital | (marks & IN_TAG > 0))
        | UPPER_INSIDE * (IS_UPPER[start] & is_inside)
        | TITLED_INSIDE * (is_capital & ~is_shouted & is_inside)
        | LOWER * IS_LOWER[start]
        | LONG * (token["end"] - token["start"] > SHORT_WORD)
    )


@step
def is_headline(tokens: Tokens, first: int, last: int, entries: Entries) -> bool:
    """Whether Nearly Every Word Has a Capital. Words that are usually names do not count."""
    lead = 0
    for at in range(np.uint64(first), np.uint64(last)):
        lead += HEADLINE_WEIGHTS[entries[tokens[at]["word"]]["use"], tokens[at]["case"]]
    return lead > 0


@step
def is_pair(data: Bytes, left: Any, right: Any, pair_table: HashTable) -> bool:
    """Whether two neighbours are a listed name, like Best Buy, or capitals around an ampersand, like AT&T."""
    if right["start"] == left["end"] + 1 and data[left["end"]] == AMPERSAND:
        return bool(IS_UPPER[data[left["end"] - 1]] and IS_UPPER[data[right["start"]]])
    return bool(find(pair_table, left["key"] * SCRAMBLE + right["key"]) != ABSENT and not right["marks"] & GAPS)


@step
def mark_names(data: Bytes, tokens: Tokens, first: int, last: int, entries: Entries, pair_table: HashTable) -> None:
    """Marks the tokens that are NAMED or CAPITALISED."""
    in_headline, follows_left = np.uint64(is_headline(tokens, first, last, entries)), False
    for at in range(first, last):
        token = tokens[np.uint64(at)]
        entry = entries[token["word"]]
        token["marks"] |= NAME_MARKS[in_headline, entry["use"], token["case"]]
        may_pair = (follows_left & (entry["sides"] & RIGHT > 0)) | (data[token["start"] - 1] == AMPERSAND)
        if may_pair and at > first and is_pair(data, tokens[at - 1], token, pair_table):
            tokens[at - 1]["marks"] |= NAMED
            token["marks"] |= NAMED
        follows_left = entry["sides"] & LEFT > 0


@step
def is_inside_name(tokens: Tokens, first: int, last: int, at: int) -> bool:
    """Whether a word stands between the parts of a name, as `of` does in Bank of England."""
    if not first < at < last - 1 or (tokens[at]["marks"] | tokens[at + 1]["marks"]) & GAPS:
        return False
    return bool(tokens[at - 1]["marks"] & tokens[at + 1]["marks"] & NAMED)


@step
def follows_initial(data: Bytes, before: Any, token: Any) -> bool:
    """Whether the dot before a token ends no sentence, as in `J.K. Rowling` and `the U.S. team`."""
    is_initial = before["end"] - before["start"] == 1 and before["marks"] & NAMED and token["marks"] & AFTER_STOP
    return bool(is_initial and (token["marks"] & NAMED or IS_LOWER[data[token["start"]]]))
