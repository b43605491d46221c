"""A network's text pipeline: texts in, the steps that it reads out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.models.choices import DEFAULT_RECIPE
from moodwire.models.layout import (
    Array,
    require,
    require_array,
    require_indices,
    require_moderate,
    restore,
    restore_records,
    store,
    store_records,
)
from moodwire.models.rows import LABELLED, Rows
from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.features import Codes
from moodwire.models.text.foreign import language_rules, require_scripts
from moodwire.models.text.naming import ENTRY, SILENT, Entries
from moodwire.models.text.pipeline import StoredPipeline, TextPipeline
from moodwire.models.text.scanner import NAMED, Offsets
from moodwire.models.text.sequence import FIRST_WORD, NEW_WORD, STEPS_PER_TOKEN, SUBJECT, Steps, make_steps
from moodwire.models.text.table import HashTable, Keys, build_table, require_keys
from moodwire.models.text.texts import Scanned, scan_texts
from moodwire.results import NO_EVIDENCE


@dataclass(slots=True, eq=False)
class Sequences:
    steps: Steps
    offsets: Offsets
    """Text i has the steps from offsets[i] up to offsets[i + 1]."""
    codes: Codes
    """For each text LABELLED, OTHER_LANGUAGE or NO_EVIDENCE."""
    own: Rows | None = None
    """For an adapted network, the features of the words and pairs that it was adapted to."""


@dataclass(frozen=True, eq=False)
class Reader:
    alphabet: Alphabet
    scripts: tuple[str, ...]
    """The scripts of the training texts."""
    new_word_foreignness: float
    foreign_threshold: float
    word_keys: Keys
    entries: Entries
    name_pairs: Keys
    row_count: int
    """Of the network's table."""
    own: TextPipeline | None = None
    """The words and pairs of the rows that the network was adapted to."""
    own_language: bool = False
    """Whether those rows were in a language that the network itself does not read."""

    recipe: ClassVar[str] = DEFAULT_RECIPE

    def __post_init__(self) -> None:
        require_keys("word keys", self.word_keys)
        require_keys("name pairs", self.name_pairs)
        require_array("words", self.entries, ENTRY, (len(self.word_keys),))
        require(self.row_count >= FIRST_WORD, "the table has too few rows")
        require_indices("rows", self.entries["row"], 0, self.row_count)
        require_indices("uses", self.entries["use"], 0, SILENT + 1)
        odds = np.append(self.entries["foreignness"], [self.new_word_foreignness, self.foreign_threshold])
        require_moderate("language odds", odds)
        require_scripts(self.alphabet.scripts, self.scripts)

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

    def stored(self) -> "StoredReader":
        return StoredReader(
            pages=store(self.alphabet.pages),
            characters=store(self.alphabet.rows),
            all_scripts=self.alphabet.scripts,
            scripts=self.scripts,
            new_word_foreignness=self.new_word_foreignness,
            foreign_threshold=self.foreign_threshold,
            word_keys=store(self.word_keys),
            words=store_records(self.entries),
            name_pairs=store(self.name_pairs),
            row_count=self.row_count,
            own=self.own.stored() if self.own else None,
            own_language=self.own_language,
        )

    @cached_property
    def _tables(self) -> tuple[HashTable, Entries, HashTable, NDArray[Any]]:
        rules = language_rules(self.alphabet.scripts, self.scripts, self.new_word_foreignness, self.foreign_threshold)
        return (
            build_table(self.word_keys),
            np.concatenate([self.entries, NEW_WORD], dtype=ENTRY),
            build_table(self.name_pairs),
            rules,
        )


class StoredReader(msgspec.Struct, forbid_unknown_fields=True, tag="reader"):
    pages: Array
    characters: Array
    all_scripts: tuple[str, ...]
    scripts: tuple[str, ...]
    new_word_foreignness: float
    foreign_threshold: float
    word_keys: Array
    words: dict[str, Array]
    name_pairs: Array
    row_count: int
    own: StoredPipeline | None
    own_language: bool

    def restore(self, recipe: str) -> Reader:
        require(recipe == DEFAULT_RECIPE, f"there is no recipe {recipe!r}")
        word_keys = restore(self.word_keys)
        return Reader(
            alphabet=Alphabet(restore(self.pages), restore(self.characters), self.all_scripts),
            scripts=self.scripts,
            new_word_foreignness=self.new_word_foreignness,
            foreign_threshold=self.foreign_threshold,
            word_keys=word_keys,
            entries=restore_records(self.words, ENTRY, word_keys.size),
            name_pairs=restore(self.name_pairs),
            row_count=self.row_count,
            own=self.own.restore() if self.own else None,
            own_language=self.own_language,
        )
