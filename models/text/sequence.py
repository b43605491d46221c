"""From tokens to the steps that a network reads, each a row of its table. docs/text.md states the rules.

Every name, word for a group and new word becomes the row HIDDEN, and a run of them becomes one step. The network never
learns which it was, so it can have no opinion of any.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.rows import LABELLED
from moodwire.models.text.blocks import Bytes
from moodwire.models.text.characters import IS_DIGIT
from moodwire.models.text.features import LOOK_AHEAD, Codes, find_word
from moodwire.models.text.foreign import is_foreign
from moodwire.models.text.naming import (
    ENTRY,
    GAPS,
    JOINS_NAMES,
    OFTEN_NAME,
    SILENT,
    Entries,
    follows_initial,
    is_inside_name,
    mark_names,
)
from moodwire.models.text.scanner import (
    AFTER_COLON,
    AFTER_STOP,
    CAPITALISED,
    NAMED,
    OPENS_CLAUSE,
    Offsets,
    Tokens,
)
from moodwire.models.text.table import ABSENT, HashTable, expect, prefetch
from moodwire.results import NO_EVIDENCE, OTHER_LANGUAGE

Steps = NDArray[np.int32]

HIDDEN, SUBJECT, NUMBER, STOP, COLON, SLASH, PAUSE, CAPITAL, FIRST_WORD = range(9)
"""The table's first rows. NUMBER is for new numbers, and PAUSE for a comma, a semicolon or a bracket.

CAPITAL comes before a charged word that is written like a name, so that the network can tell Good Friday from Good Job.
"""
STEPS_PER_TOKEN = 3
NEW_WORD = np.array([(HIDDEN, 0.0, OFTEN_NAME, 0)], ENTRY)
GAP_MASK = AFTER_STOP | AFTER_COLON | GAPS
GAP_ROWS = np.select(
    [np.arange(GAP_MASK + 1) & mark > 0 for mark in (AFTER_STOP, AFTER_COLON, OPENS_CLAUSE)],
    [STOP, COLON, PAUSE],
    SLASH,
)
"""By a token's marks, the row for the punctuation before it."""


@step
def add_steps(data: Bytes, tokens: Tokens, first: int, last: int, entries: Entries, steps: Steps, start: int) -> int:
    """Writes a text's steps from `start` on, and returns their end."""
    count, previous = start, FIRST_WORD
    for at in range(first, last):
        token = tokens[np.uint64(at)]
        entry = entries[token["word"]]
        if entry["use"] == SILENT:
            continue
        if entry["use"] == JOINS_NAMES and is_inside_name(tokens, first, last, at):
            token["marks"] |= NAMED
        marks = token["marks"]
        is_number = (token["word"] == ABSENT) & IS_DIGIT[data[token["start"]]]
        row = (entry["row"] + NUMBER * is_number) * (marks & NAMED == 0)  # HIDDEN is 0
        has_gap = (marks & GAPS > 0) & (count > start)
        if (previous == HIDDEN) & (marks & AFTER_STOP > 0) and follows_initial(data, tokens[at - 1], token):
            has_gap = False
        steps[np.uint64(count)] = GAP_ROWS[marks & GAP_MASK]
        count += has_gap  # written either way, since a branch here is a coin toss
        if marks & (CAPITALISED | NAMED) == CAPITALISED:
            steps[np.uint64(count)] = previous = CAPITAL
            count += 1
        runs_on = (row <= SUBJECT) & (previous <= SUBJECT) & ~has_gap
        count -= runs_on
        steps[np.uint64(count)] = previous = max(row, previous * runs_on)  # a subject takes in the rest of its name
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
