"""The text pipeline of `nb`, `nb-lr` and `knn`: from texts to sparse feature rows, or to a reason for `unknown`.

The columns are, in order: two moods, the valence classes, the extremes, each term plain and negated, the pairs of
terms, and each word that has a vector, plain and negated.

A term is a word or, in English, its Porter stem. A valence class says how positive or negative a lexicon finds a word.
A negator negates the next three words, unless punctuation, an emoji or a contrast such as `but` comes first. A negative
word soon after a negator is a denial, as in "no complaints", and the two count as one mildly positive word. Words with
five digits in a row, or over 40 characters, are never features.
"""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from msgspec import field
from msgspec.structs import astuple
from numpy.typing import NDArray

from moodwire.models import layout
from moodwire.models.choices import DEFAULT_RECIPE
from moodwire.models.compiled import borrowed, kernel, step
from moodwire.models.intrinsics import prefetch
from moodwire.models.layout import Array, Component, require, require_indices, require_moderate
from moodwire.models.rows import CELL, LABELLED, Cells, Codes, Offsets, Rows, add
from moodwire.models.text.alphabet import IS_LETTER, LATIN, Alphabet, Pages
from moodwire.models.text.blocks import ASCII_END, BLOCK, BYTE_BITS, CASE_BIT, HALF, NO_BITS, Bytes, mix
from moodwire.models.text.languages import (
    FOREIGN_THRESHOLD,
    LANGUAGE_RULES,
    is_foreign,
    language_rules,
    require_scripts,
)
from moodwire.models.text.scanner import NEGATED, OPENS_CLAUSE, SIGN, Tokens
from moodwire.models.text.table import ABSENT, HashTable, Keys, build_table, expect, find, require_keys
from moodwire.models.text.texts import Scanned, scan_texts
from moodwire.results import NO_EVIDENCE, OTHER_LANGUAGE

Words = NDArray[Any]

WORD = np.dtype(
    [("term", np.int32), ("vector", np.int32), ("foreignness", np.float32), ("grade", np.int8), ("role", np.uint8)],
    align=True,
)
"""`term` and `vector` number a word's stem and vector, `grade` is its valence class, and `foreignness` is log odds."""
PLAIN, NEGATOR, CONTRAST, SILENT = range(4)
"""Roles. A CONTRAST ends a negation, and a SILENT word is passed over."""

CELLS_PER_TOKEN = 6

RULES = np.dtype(
    [
        ("negation_span", np.int64),
        ("by_length", np.bool_),
        ("pair_value", np.float32),
        ("sign_value", np.float32),
        ("first_pair", np.int64),
        ("first_vector", np.int64),
        ("language", LANGUAGE_RULES),
    ],
    align=True,
)
"""A model's text settings, as the one record that the kernel takes."""

GRADES = 5
GLAD, SAD, FIRST_CLASS = range(3)
FIRST_EXTREMES = FIRST_CLASS + 2 * (2 * GRADES + 1)
"""One feature for each pairing of a text's gladdest and saddest grade. A sum could not tell mixed from mild."""
FIRST_TERM = FIRST_EXTREMES + (GRADES + 1) ** 2
NEGATED_GRADE = 2
"""A negated word's grade turns round, and is at most this large."""
COUNT_BITS, MOST_COUNTED = 2, 3
DENIAL_SPAN = 2
"""A negative word within so many words after a negator is denied."""
DENIED_GRADE, RELIEF_GRADE = 2, 2
NO_PAIR = NO_BITS
USUAL_TOKENS, DAMPING = 17, 3
"""With `by_length`, values are scaled by √((USUAL_TOKENS + DAMPING) / (tokens + DAMPING))."""
VECTOR_VALUE = 0.45

STRETCH = 3
"""So many of one letter in a row are a stretch."""
LOOK_AHEAD = 32
"""How many tokens early a slot is fetched."""


@step
def is_stretched(data: Bytes, start: int, end: int) -> bool:
    at = start + STRETCH - 1
    while at < end:
        letter = data[at] | CASE_BIT
        if letter == data[at - 1] | CASE_BIT and letter == data[at - 2] | CASE_BIT and IS_LETTER[data[at]]:
            return True
        at += 1
    return False


@step
def squeezed_key(data: Bytes, start: int, end: int, longest: int) -> np.uint64:
    """Gives the key that a word would have with its runs of one letter cut to `longest`."""
    key = block = NO_BITS
    filled = run = previous = 0
    for at in range(start, end):
        byte = data[at] | (CASE_BIT if data[at] < ASCII_END else 0)
        run = run + 1 if byte == previous and IS_LETTER[byte] else 1
        previous = byte
        if run <= longest:
            if filled == BLOCK:
                key, block, filled = mix(key, block), NO_BITS, 0
            block |= np.uint64(byte) << np.uint64(filled * BYTE_BITS)
            filled += 1
    return mix(key, block)


@step
def find_word(data: Bytes, token: Any, word_table: HashTable) -> int:
    word = find(word_table, token["key"])
    if word == ABSENT and token["script"] == LATIN and not token["marks"] & SIGN:
        start, end = token["start"] + 0, token["end"] + 0
        longest = STRETCH - 1 if is_stretched(data, start, end) else 0
        while word == ABSENT and longest:
            word = find(word_table, squeezed_key(data, start, end, longest))
            longest -= 1
    return word


@step
def length_scale(tokens: int, rules: Any) -> float:
    """Gives the factor on a text's features, without which long texts are too sure and short ones too shy."""
    return math.sqrt((USUAL_TOKENS + DAMPING) / (tokens + DAMPING)) if rules["by_length"] else 1.0


@step
def add_valence(
    cells: Cells, count: int, at: int, grade: int, negated: bool, value: float, seen: int
) -> tuple[int, int]:
    """Adds a word's class and its mood. `seen` packs a small counter for each class.

    The moods pool all classes, so that a model learns them from a handful of rows.
    """
    valence_class = 2 * (grade + GRADES) + negated
    if (seen >> COUNT_BITS * valence_class) & MOST_COUNTED == MOST_COUNTED:
        return count, seen
    count = add(cells, count, at, FIRST_CLASS + valence_class, value)
    count = add(cells, count, at, GLAD if (grade > 0) != negated else SAD, value * abs(grade) / GRADES)
    return count, seen + (1 << COUNT_BITS * valence_class)


@step
def deny(tokens: Tokens, negator: int, complaint: int) -> None:
    """Drops the pairs of a denied complaint, which corpora would teach to be negative."""
    for at in range(negator, complaint + 1):
        tokens[at]["pair"] = NO_PAIR


@step
def add_words(
    tokens: Tokens, first: int, last: int, words: Words, pair_table: HashTable, rules: Any, cells: Cells, count: int
) -> int:
    """Adds the features of single words, and notes in each token the key of the pair that it ends."""
    previous = ABSENT
    negating = seen = 0
    negator, count_at_negator = first, count
    scale = length_scale(last - first, rules)
    gladdest = saddest = 0
    strongest = first
    for at in range(np.uint64(first), np.uint64(last)):
        token = tokens[at]
        token["pair"] = NO_PAIR
        negating = 0 if token["marks"] & (SIGN | OPENS_CLAUSE) else negating
        negated = negating > 0
        negating -= negated
        if token["word"] == ABSENT:
            previous = ABSENT
            continue
        word = words[np.uint32(token["word"])]
        if word["role"] != PLAIN:
            if word["role"] == SILENT:
                continue
            negated, negating = False, rules["negation_span"] if word["role"] == NEGATOR else 0
            negator = int(np.int64(at))
            count_at_negator = count
        token["marks"] |= NEGATED * negated
        term = word["term"]
        if term != ABSENT:
            count = add(cells, count, at, FIRST_TERM + 2 * term + negated, scale)
            if previous != ABSENT:
                token["pair"] = mix(NO_BITS, np.uint64(previous + 1) << HALF | np.uint64(term))
                expect(pair_table, token["pair"])
        previous = ABSENT if term == ABSENT else 2 * term + negated
        add(cells, count, at, rules["first_vector"] + 2 * word["vector"] + negated, VECTOR_VALUE * scale)
        count += word["vector"] != ABSENT
        if word["grade"]:
            denied = negated and word["grade"] <= -DENIED_GRADE and negating >= rules["negation_span"] - DENIAL_SPAN
            if denied:  # the cells from the negator on are dropped, and mild gladness takes their place
                deny(tokens, negator, int(np.int64(at)))
                count = count_at_negator
                negating = 0
                previous = ABSENT
            grade, turned = RELIEF_GRADE if denied else word["grade"], negated and not denied
            value = rules["sign_value"] if token["marks"] & SIGN else 1.0
            count, seen = add_valence(cells, count, at, grade, turned, value * scale, seen)
            felt = max(min(-grade, NEGATED_GRADE), -NEGATED_GRADE) if turned else grade
            strongest = int(np.int64(at)) if abs(felt) > max(gladdest, saddest) else strongest
            gladdest, saddest = max(gladdest, felt), max(saddest, -felt)
    if gladdest or saddest:
        count = add(cells, count, strongest, FIRST_EXTREMES + gladdest * (GRADES + 1) + saddest, 1.0)
    return count


@step
def add_pairs(
    tokens: Tokens, first: int, last: int, pair_table: HashTable, rules: Any, cells: Cells, count: int
) -> int:
    value = rules["pair_value"] * length_scale(last - first, rules)
    for at in range(np.uint64(first), np.uint64(last)):
        pair = find(pair_table, tokens[at]["pair"])
        add(cells, count, at, rules["first_pair"] + pair, value)
        count += pair != ABSENT  # written either way, since a branch here is a coin toss
    return count


@kernel
def make_rows(
    data: Bytes,
    tokens: Tokens,
    offsets: Offsets,
    word_table: HashTable,
    words: Words,
    pair_table: HashTable,
    settings: NDArray[Any],
    cells: Cells,
    codes: Codes,
) -> None:
    """Fills `cells` and `codes`. `offsets` comes in as each text's share of tokens and leaves as that of cells."""
    data, tokens, words, cells = borrowed(data), borrowed(tokens), borrowed(words), borrowed(cells)
    word_table, pair_table = borrowed(word_table), borrowed(pair_table)
    rules, total = settings[0], offsets[-1]
    for at in range(total):
        expect(word_table, tokens[min(at + LOOK_AHEAD, total - 1)]["key"])
        tokens[at]["word"] = find_word(data, tokens[at], word_table)
        prefetch(words, tokens[at]["word"])
    first = count = offsets[0]
    for text in range(len(codes)):
        last = offsets[text + 1]
        count = add_words(tokens, first, last, words, pair_table, rules, cells, count)
        if is_foreign(data, tokens, first, last, words, rules["language"], 0.0):
            codes[text] = OTHER_LANGUAGE
        else:
            codes[text] = LABELLED if count > offsets[text] else NO_EVIDENCE
        count = add_pairs(tokens, first, last, pair_table, rules, cells, count)
        first, offsets[text + 1] = last, count


class TextSettings(Component, frozen=True):
    negation_span: int = 3
    """How many words after a negator are negated."""
    by_length: bool = True
    """Whether features count less in a longer text."""
    pair_value: float = 0.7
    """What a pair of neighbours counts, where a word counts 1."""
    sign_value: float = 2.0
    """What the valence of an emoji or emoticon counts, where that of a word counts 1."""
    foreign_threshold: float = FOREIGN_THRESHOLD

    def __post_init__(self) -> None:
        require_moderate("text settings", astuple(self), low=0)


class TextPipeline(Component, frozen=True, tag="scanner"):
    settings: TextSettings
    pages: Pages
    characters: Bytes
    all_scripts: tuple[str, ...]
    """These three are the alphabet."""
    scripts: tuple[str, ...]
    """The scripts of the training texts."""
    new_word_foreignness: float
    terms: tuple[str, ...]
    word_keys: Keys
    word_columns: dict[str, Array] = field(name="words")
    pair_keys: Keys
    vector_count: int

    recipe: ClassVar[str] = DEFAULT_RECIPE

    def __post_init__(self) -> None:
        require_keys("word keys", self.word_keys)
        require_keys("pair keys", self.pair_keys)
        require_indices("terms", self.words["term"], ABSENT, len(self.terms))
        require(self.vector_count >= 0, "the number of vectors is negative")
        require_indices("vectors", self.words["vector"], ABSENT, self.vector_count)
        require_indices("valence grades", self.words["grade"], -GRADES, GRADES + 1)
        require_indices("roles", self.words["role"], 0, SILENT + 1)
        require_moderate("language odds", np.append(self.words["foreignness"], self.new_word_foreignness))
        require_scripts(self.alphabet.scripts, self.scripts)

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.pages, self.characters, self.all_scripts)

    @cached_property
    def words(self) -> Words:
        return layout.restore_records(self.word_columns, WORD, len(self.word_keys))

    @property
    def first_pair(self) -> int:
        return FIRST_TERM + 2 * len(self.terms)

    @property
    def first_vector(self) -> int:
        return self.first_pair + len(self.pair_keys)

    @property
    def feature_count(self) -> int:
        return self.first_vector + 2 * self.vector_count

    def rows(self, texts: list[Any]) -> Rows:
        return self.rows_of(scan_texts(texts, self.alphabet))

    def named_rows(self, texts: list[Any]) -> tuple[Rows, list[str]]:
        """Gives the rows, and for each cell the word or pair of words that it stands for."""
        scanned = scan_texts(texts, self.alphabet)
        rows, words = self.rows_of(scanned), scanned.spellings(slice(None))
        is_pair = (self.first_pair <= rows.used["column"]) & (rows.used["column"] < self.first_vector)
        places = zip(rows.used["token"].tolist(), is_pair.tolist(), strict=True)
        prefixes = ["(not) " if marks & NEGATED else "" for marks in scanned.tokens["marks"].tolist()]
        spans = ((at - 1 if paired else at, at + 1) for at, paired in places)
        return rows, [prefixes[first] + " ".join(words[first:end]) for first, end in spans]

    def rows_of(self, scanned: Scanned) -> Rows:
        """Takes over `scanned.offsets`, and fills in each token's word and pair."""
        cells = np.empty(len(scanned.tokens) * CELLS_PER_TOKEN, CELL)
        codes = np.empty(len(scanned.offsets) - 1, np.int16)
        make_rows(scanned.data, scanned.tokens, scanned.offsets, *self._tables, cells, codes)
        return Rows(scanned.offsets, cells, codes)

    @cached_property
    def _tables(self) -> tuple[HashTable, Words, HashTable, NDArray[Any]]:
        rules = np.zeros(1, RULES)
        for name in ("negation_span", "by_length", "pair_value", "sign_value"):
            rules[name] = getattr(self.settings, name)
        threshold = self.settings.foreign_threshold
        rules["language"] = language_rules(self.all_scripts, self.scripts, self.new_word_foreignness, threshold)
        rules["first_pair"], rules["first_vector"] = self.first_pair, self.first_vector
        return build_table(self.word_keys), self.words, build_table(self.pair_keys), rules
