"""From tokens to the steps that a network reads, each a row of its table. docs/text.md states the rules.

Every name, word for a group and new word becomes the row HIDDEN, and a run of them becomes one step. The network never
learns which it was, so it can have no opinion of any.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.rows import LABELLED
from moodwire.models.text.blocks import SCRAMBLE, Bytes
from moodwire.models.text.characters import IS_DIGIT, IS_LOWER, IS_UPPER
from moodwire.models.text.features import LOOK_AHEAD, Codes, find_word
from moodwire.models.text.foreign import is_foreign
from moodwire.models.text.scanner import (
    AFTER_BREAK,
    AFTER_COLON,
    AFTER_SLASH,
    AFTER_STOP,
    CAPITALISED,
    IN_TAG,
    NAMED,
    OPENS_CLAUSE,
    SIGN,
    Offsets,
    Tokens,
)
from moodwire.models.text.table import ABSENT, HashTable, expect, find, prefetch
from moodwire.results import NO_EVIDENCE, OTHER_LANGUAGE

Steps = NDArray[np.int32]
Entries = NDArray[Any]

HIDDEN, SUBJECT, NUMBER, STOP, COLON, SLASH, PAUSE, CAPITAL, FIRST_WORD = range(9)
"""The table's first rows. NUMBER is for new numbers, and PAUSE for a comma, a semicolon or a bracket.

CAPITAL comes before a charged word that is written like a name, so that the network can tell Good Friday from Good Job.
"""
STEPS_PER_TOKEN = 3
GAPS = OPENS_CLAUSE | AFTER_SLASH
FRESH_START = AFTER_STOP | AFTER_COLON | AFTER_BREAK | IN_TAG
"""With these marks, a capital letter says nothing about a word."""

ENTRY = np.dtype(
    [("row", np.int32), ("foreignness", np.float32), ("use", np.uint8), ("starts_pair", np.uint8)], align=True
)
"""What a network knows of a word. `starts_pair` says that some name of two words begins with it."""
NEVER_NAME, JOINS_NAMES, CHARGED, SOMETIMES_NAME, OFTEN_NAME, ALWAYS_NAME, SILENT = range(7)
"""Uses. A word is SOMETIMES_NAME if it takes a capital inside a sentence to make it one, and OFTEN_NAME if any will."""
HEADLINE_RATIO = 3
"""In a headline, capitalised words outnumber the others by more than this."""


@step
def is_inside_sentence(tokens: Tokens, first: int, at: int) -> bool:
    return bool(at > first and not (tokens[at]["marks"] & FRESH_START or tokens[at - 1]["marks"] & SIGN))


@step
def is_headline(data: Bytes, tokens: Tokens, first: int, last: int, entries: Entries) -> bool:
    """Whether Nearly Every Word Has A Capital. Words that are usually names have no say."""
    capitalised = plain = 0
    for at in range(first, last):
        token = tokens[at]
        if token["word"] != ABSENT and entries[token["word"]]["use"] <= SOMETIMES_NAME:
            plain += IS_LOWER[data[token["start"]]]
            capitalised += IS_UPPER[data[token["start"]]] and is_inside_sentence(tokens, first, at)
    return capitalised > HEADLINE_RATIO * plain


@step
def mark_names(data: Bytes, tokens: Tokens, first: int, last: int, entries: Entries, pair_table: HashTable) -> None:
    has_looked = in_headline = False
    for at in range(first, last):
        token = tokens[np.uint64(at)]
        is_capital = IS_UPPER[data[token["start"]]]
        if token["word"] == ABSENT:
            token["marks"] |= NAMED * is_capital
            continue
        entry = entries[np.uint32(token["word"])]
        use, stands_out = entry["use"], is_capital | (token["marks"] & IN_TAG > 0)
        token["marks"] |= NAMED * ((use == ALWAYS_NAME) | ((use == OFTEN_NAME) & stands_out))
        if is_capital & (use >= CHARGED) & (use <= SOMETIMES_NAME) and is_inside_sentence(tokens, first, at):
            if not has_looked:
                has_looked, in_headline = True, is_headline(data, tokens, first, last, entries)
            is_shouted = IS_UPPER[data[token["start"] + 1]]
            if not (in_headline or is_shouted):
                token["marks"] |= CAPITALISED if use == CHARGED else NAMED
        if entry["starts_pair"] and at + 1 < last:
            following = tokens[np.uint64(at + 1)]
            if find(pair_table, token["key"] * SCRAMBLE + following["key"]) != ABSENT and not following["marks"] & GAPS:
                token["marks"] |= NAMED
                following["marks"] |= NAMED


@step
def gap_row(marks: int) -> int:
    if marks & AFTER_STOP:
        return STOP
    if marks & AFTER_COLON:
        return COLON
    return PAUSE if marks & OPENS_CLAUSE else SLASH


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


@step
def add_steps(data: Bytes, tokens: Tokens, first: int, last: int, entries: Entries, steps: Steps, start: int) -> int:
    """Writes a text's steps from `start` on, and returns their end."""
    count, previous = start, ABSENT
    for at in range(first, last):
        token = tokens[np.uint64(at)]
        if token["word"] == ABSENT:
            row = NUMBER if IS_DIGIT[data[token["start"]]] else HIDDEN
        else:
            entry = entries[np.uint32(token["word"])]
            if entry["use"] == SILENT:
                continue
            if entry["use"] == JOINS_NAMES and is_inside_name(tokens, first, last, at):
                token["marks"] |= NAMED
            row = HIDDEN if token["marks"] & NAMED else entry["row"]
        if token["marks"] & GAPS and count > start and not follows_initial(data, tokens[at - 1], token):
            steps[np.uint64(count)] = previous = gap_row(token["marks"])
            count += 1
        if token["marks"] & (CAPITALISED | NAMED) == CAPITALISED:
            steps[np.uint64(count)] = previous = CAPITAL
            count += 1
        runs_on = (
            (row <= SUBJECT) & (previous >= HIDDEN) & (previous <= SUBJECT)
        )  # a subject takes in the rest of its name
        count -= runs_on
        steps[np.uint64(count)] = previous = max(row, previous) if runs_on else row
        count += 1
    return count


@step
def has_evidence(steps: Steps, first: int, last: int) -> bool:
    for at in range(first, last):  # noqa: SIM110 (numba has no generator expressions)
        if steps[at] >= FIRST_WORD:
            return True
    return False


@kernel
def make_steps(
    data: Bytes,
    tokens: Tokens,
    token_offsets: Offsets,
    tables: tuple[HashTable, Entries, HashTable, NDArray[Any]],
    steps: Steps,
    offsets: Offsets,
    codes: Codes,
) -> None:
    """Fills `steps`, each text's share of them in `offsets`, and `codes`. Marks the tokens that are NAMED."""
    data, tokens, steps = borrowed(data), borrowed(tokens), borrowed(steps)
    word_table, entries, pair_table = borrowed(tables[0]), borrowed(tables[1]), borrowed(tables[2])
    rules = tables[3][0]
    total = token_offsets[-1]
    for at in range(total):
        expect(word_table, tokens[min(at + LOOK_AHEAD, total - 1)]["key"])
        tokens[at]["word"] = find_word(data, tokens[at], word_table)
        prefetch(entries, tokens[at]["word"])
    offsets[0] = 0
    for text in range(len(codes)):
        first, last = token_offsets[text], token_offsets[text + 1]
        mark_names(data, tokens, first, last, entries, pair_table)
        offsets[text + 1] = add_steps(data, tokens, first, last, entries, steps, offsets[text])
        if is_foreign(data, tokens, first, last, entries, rules):
            codes[text] = OTHER_LANGUAGE
        else:
            codes[text] = LABELLED if has_evidence(steps, offsets[text], offsets[text + 1]) else NO_EVIDENCE
