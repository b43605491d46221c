"""The default text pipeline: texts in, sparse feature rows out."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.models.choices import DEFAULT_RECIPE
from moodwire.models.layout import (
    LARGEST_NUMBER,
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
from moodwire.models.rows import CELL, Rows
from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.features import (
    CELLS_PER_TOKEN,
    FIRST_TERM,
    GRADES,
    RULES,
    SILENT,
    WORD,
    Words,
    make_rows,
)
from moodwire.models.text.languages import language_rules, require_scripts
from moodwire.models.text.scanner import NEGATED
from moodwire.models.text.table import ABSENT, HashTable, Keys, build_table, require_keys
from moodwire.models.text.texts import Scanned, scan_texts


@dataclass(frozen=True, slots=True)
class TextSettings:
    negation_span: int = 3
    """How many words after a negator are negated."""
    by_length: bool = True
    """Whether features count less in a longer text."""
    pair_value: float = 0.7
    """What a pair of neighbours counts, where a word counts 1."""
    sign_value: float = 2.0
    """What the valence of an emoji or emoticon counts, where that of a word counts 1."""
    foreign_threshold: float = 4.25
    """The log odds from which a text is taken to be in another language."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 <= value <= LARGEST_NUMBER:
                raise UsageError(f"{name} cannot be {value}. Give a number from 0 to {LARGEST_NUMBER:,.0f}.")


@dataclass(frozen=True, eq=False)
class TextPipeline:
    settings: TextSettings
    alphabet: Alphabet
    scripts: tuple[str, ...]
    """The scripts of the training texts."""
    new_word_foreignness: float
    terms: tuple[str, ...]
    word_keys: Keys
    words: Words
    pair_keys: Keys
    vector_count: int = 0

    recipe: ClassVar[str] = DEFAULT_RECIPE

    def __post_init__(self) -> None:
        require_keys("word keys", self.word_keys)
        require_keys("pair keys", self.pair_keys)
        require_array("words", self.words, WORD, (len(self.word_keys),))
        require_indices("terms", self.words["term"], ABSENT, len(self.terms))
        require(self.vector_count >= 0, "the number of vectors is negative")
        require_indices("vectors", self.words["vector"], ABSENT, self.vector_count)
        require_indices("valence grades", self.words["grade"], -GRADES, GRADES + 1)
        require_indices("roles", self.words["role"], 0, SILENT + 1)
        require_moderate("language odds", np.append(self.words["foreignness"], self.new_word_foreignness))
        require_scripts(self.alphabet.scripts, self.scripts)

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
        """The rows, and for each cell the word or pair of words that it stands for."""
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

    def stored(self) -> "StoredPipeline":
        return StoredPipeline(
            settings=self.settings,
            pages=store(self.alphabet.pages),
            characters=store(self.alphabet.rows),
            all_scripts=self.alphabet.scripts,
            scripts=self.scripts,
            new_word_foreignness=self.new_word_foreignness,
            terms=self.terms,
            word_keys=store(self.word_keys),
            words=store_records(self.words),
            pair_keys=store(self.pair_keys),
            vector_count=self.vector_count,
        )

    @cached_property
    def _tables(self) -> tuple[HashTable, Words, HashTable, NDArray[Any]]:
        rules = np.zeros(1, RULES)
        for name in ("negation_span", "by_length", "pair_value", "sign_value"):
            rules[name] = getattr(self.settings, name)
        rules["language"] = language_rules(
            self.alphabet.scripts, self.scripts, self.new_word_foreignness, self.settings.foreign_threshold
        )
        rules["first_pair"], rules["first_vector"] = self.first_pair, self.first_vector
        return build_table(self.word_keys), self.words, build_table(self.pair_keys), rules


class StoredPipeline(msgspec.Struct, forbid_unknown_fields=True, tag="scanner"):
    settings: TextSettings
    pages: Array
    characters: Array
    all_scripts: tuple[str, ...]
    scripts: tuple[str, ...]
    new_word_foreignness: float
    terms: tuple[str, ...]
    word_keys: Array
    words: dict[str, Array]
    pair_keys: Array
    vector_count: int

    def restore(self, recipe: str = DEFAULT_RECIPE) -> TextPipeline:
        require(recipe == DEFAULT_RECIPE, f"there is no recipe {recipe!r}")
        word_keys = restore(self.word_keys)
        return TextPipeline(
            settings=self.settings,
            alphabet=Alphabet(restore(self.pages), restore(self.characters), self.all_scripts),
            scripts=self.scripts,
            new_word_foreignness=self.new_word_foreignness,
            terms=self.terms,
            word_keys=word_keys,
            words=restore_records(self.words, WORD, word_keys.size),
            pair_keys=restore(self.pair_keys),
            vector_count=self.vector_count,
        )
