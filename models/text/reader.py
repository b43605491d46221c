"""A network's text pipeline: from texts to the steps that it reads, each a row of its table.

Every name, word for a group and new word becomes the row HIDDEN, and a run of them becomes one step. The network never
learns which it was, so it can have no opinion of any.

A step is a word, an emoji or other symbol, or the punctuation before one: a full stop, a colon, a slash, or a pause (a
comma, semicolon or bracket). There are no stems, and no rules for negation.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from msgspec import field
from numpy.typing import NDArray

from moodwire.models import layout
from moodwire.models.choices import DEFAULT_RECIPE
from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.intrinsics import WIDTH, prefetch
from moodwire.models.layout import Array, Component, require, require_indices, require_moderate
from moodwire.models.rows import LABELLED, Codes, Offsets, Rows
from moodwire.models.text.alphabet import IS_DIGIT, Alphabet, Pages, WordBreaks
from moodwire.models.text.blocks import SCRAMBLE, Bytes
from moodwire.models.text.features import LOOK_AHEAD, TextPipeline, find_word
from moodwire.models.text.languages import (
    ONE_LANGUAGE,
    Senses,
    SenseTables,
    choose_senses,
    is_foreign,
    language_rules,
    require_scripts,
)
from moodwire.models.text.names import (
    ENTRY,
    GAPS,
    JOINS_NAMES,
    OFTEN_NAME,
    SILENT,
    TITLED_INSIDE,
    UPPER_INSIDE,
    Entries,
    follows_initial,
    is_inside_name,
    letter_case,
    mark_names,
)
from moodwire.models.text.scanner import ACCENTED, AFTER_COLON, AFTER_STOP, CAPITALISED, NAMED, OPENS_CLAUSE, Tokens
from moodwire.models.text.table import ABSENT, HashTable, Keys, build_table, expect, find, require_keys
from moodwire.models.text.texts import Scanned, scan_texts
from moodwire.results import NO_EVIDENCE, OTHER_LANGUAGE

Steps = NDArray[np.int32]

HIDDEN, SUBJECT, NUMBER, STOP, COLON, SLASH, PAUSE, CAPITAL, FIRST_WORD = range(9)
"""The table's first rows. NUMBER is for new numbers, and PAUSE for a comma, a semicolon or a bracket.

CAPITAL comes before a charged word that is written like a name, so that the network can tell Good Friday from Good Job.
"""
STEPS_PER_TOKEN = 3
FOUND_AHEAD = 512
NEW_WORD = np.array([(HIDDEN, 0.0, OFTEN_NAME, 0, 0)], ENTRY)
ACCENTED_KEY = SCRAMBLE
"""Turns the key of `schon` into that of `schön`. A word has such a key only where its accents make a difference."""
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
def find_entry(data: Bytes, token: Any, word_table: HashTable) -> int:
    """Looks a word up as it is written, and then as it folds."""
    word = find(word_table, token["key"] ^ ACCENTED_KEY) if token["marks"] & ACCENTED else ABSENT
    return find_word(data, token, word_table) if word == ABSENT else word


@step
def find_entries(data: Bytes, tokens: Tokens, first: int, last: int, word_table: HashTable, entries: Entries) -> None:
    for at in range(first, last):
        token = tokens[np.uint64(at)]
        expect(word_table, tokens[np.uint64(min(at + LOOK_AHEAD, len(tokens) - 1))]["key"])
        token["word"] = find_entry(data, token, word_table)
        prefetch(entries, token["word"])
        token["case"] = letter_case(data, token, tokens[np.uint64(max(at - 1, 0))])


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
    tables: tuple[HashTable, Entries, HashTable, NDArray[Any], SenseTables],
    steps: Steps,
    offsets: Offsets,
    codes: Codes,
) -> None:
    """Fills `steps`, each text's share of them in `offsets`, and `codes`. Marks the tokens that are NAMED."""
    data, tokens, steps = borrowed(data), borrowed(tokens), borrowed(steps)
    word_table, entries, pair_table = borrowed(tables[0]), borrowed(tables[1]), borrowed(tables[2])
    rules, senses = tables[3][0], (borrowed(tables[4][0]), borrowed(tables[4][1]), borrowed(tables[4][2]))
    scratch = np.empty(WIDTH, np.float32)
    total = token_offsets[-1]
    found = offsets[0] = 0
    for text in range(len(codes)):
        first, last = token_offsets[text], token_offsets[text + 1]
        if found < last:  # words are found a little ahead, so that their entries are in the cache when they are read
            ahead = min(last + FOUND_AHEAD, total)
            find_entries(data, tokens, found, ahead, word_table, entries)
            found = ahead
        if first < last:
            tokens[first]["case"] &= ~(UPPER_INSIDE | TITLED_INSIDE)
        penalty = choose_senses(tokens, first, last, entries, senses, scratch)
        mark_names(data, tokens, first, last, entries, pair_table)
        offsets[text + 1] = add_steps(data, tokens, first, last, entries, steps, offsets[text])
        if is_foreign(data, tokens, first, last, entries, rules, penalty):
            codes[text] = OTHER_LANGUAGE
        else:
            codes[text] = LABELLED if has_evidence(steps, offsets[text], offsets[text + 1]) else NO_EVIDENCE


@dataclass(slots=True, eq=False)
class Sequences:
    steps: Steps
    offsets: Offsets
    """Text i has the steps from offsets[i] up to offsets[i + 1]."""
    codes: Codes
    """For each text LABELLED, OTHER_LANGUAGE or NO_EVIDENCE."""
    own: Rows | None = None
    """For an adapted network, the features of the words and pairs that it was adapted to."""


class Reader(Component, frozen=True, omit_defaults=True, tag="reader"):
    pages: Pages
    characters: Bytes
    all_scripts: tuple[str, ...]
    """These three are the alphabet."""
    scripts: tuple[str, ...]
    """The scripts of the training texts."""
    new_word_foreignness: float
    foreign_threshold: float
    stored_keys: Array = field(name="word_keys")
    words: dict[str, Array]
    """The columns of the entries, all but `senses`."""
    name_pairs: Keys
    row_count: int
    """Of the network's table."""
    own: TextPipeline | None
    """The words and pairs of the rows that the network was adapted to."""
    own_language: bool
    """Whether those rows were in a language that the network itself does not read."""
    senses: Senses = field(name="languages", default=ONE_LANGUAGE)

    recipe: ClassVar[str] = DEFAULT_RECIPE

    def __post_init__(self) -> None:
        require_keys("word keys", self.word_keys)
        require_keys("name pairs", self.name_pairs)
        require(len(self.entries) > len(self.word_keys), "some words have no entry")
        self.senses.check(self.entries)
        require(self.row_count >= FIRST_WORD, "the table has too few rows")
        require_indices("rows", self.entries["row"], 0, self.row_count)
        require_indices("uses", self.entries["use"], 0, SILENT + 1)
        odds = np.append(self.entries["foreignness"], [self.new_word_foreignness, self.foreign_threshold])
        require_moderate("language odds", odds)
        require_scripts(self.alphabet.scripts, self.scripts)

    @cached_property
    def alphabet(self) -> Alphabet:
        breaks = WordBreaks(self.senses.break_keys, self.senses.is_word)
        return Alphabet(self.pages, self.characters, self.all_scripts, breaks)

    @property
    def word_keys(self) -> Keys:
        return layout.view(self.stored_keys)

    @cached_property
    def entries(self) -> Entries:
        """One for each key, then the words' other senses, and last NEW_WORD, which the index ABSENT finds."""
        senses = self.senses.words or layout.store(np.zeros(len(self.word_keys), np.uint16))
        entries = layout.restore_records(self.words | {"senses": senses}, ENTRY, layout.view(senses).size, spare=1)
        entries[-1:] = NEW_WORD
        return entries

    @property
    def feature_count(self) -> int:
        return self.row_count + (self.own.feature_count if self.own else 0)

    @cached_property
    def reads_toward(self) -> bool:
        """Whether the training rows had subjects marked."""
        return bool(np.any(self.entries["row"] == SUBJECT))

    def rows(self, texts: list[Any]) -> Sequences:
        return self.rows_of(scan_texts(texts, self.alphabet))

    def rows_of(self, scanned: Scanned) -> Sequences:
        """Fills in each token's word, and marks those that are NAMED."""
        steps = np.empty(len(scanned.tokens) * STEPS_PER_TOKEN, np.int32)
        offsets, codes = np.empty_like(scanned.offsets), np.empty(len(scanned.offsets) - 1, np.int16)
        make_steps(scanned.data, scanned.tokens, scanned.offsets, self._tables, steps, offsets, codes)
        sequences = Sequences(steps[: offsets[-1]], offsets, codes)
        if self.own:
            sequences.own = self.own.rows_of(scanned.only(scanned.tokens["marks"] & NAMED == 0))
            codes[(sequences.own.codes == LABELLED) & ((codes == NO_EVIDENCE) | self.own_language)] = LABELLED
        return sequences

    @cached_property
    def _tables(self) -> tuple[HashTable, Entries, HashTable, NDArray[Any], SenseTables]:
        rules = language_rules(self.all_scripts, self.scripts, self.new_word_foreignness, self.foreign_threshold)
        return build_table(self.word_keys), self.entries, build_table(self.name_pairs), rules, self.senses.tables


def store_entries(entries: Entries) -> dict[str, Array]:
    """Makes a Reader's `words`."""
    return {name: column for name, column in layout.store_records(entries).items() if name != "senses"}
