"""Building a network's reader for a corpus: its words, their rows of the table, and which of them are names."""

from collections.abc import Iterable
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from moodwire.models.layout import store
from moodwire.models.text.blocks import SCRAMBLE
from moodwire.models.text.languages import FOREIGN_THRESHOLD
from moodwire.models.text.names import (
    ALWAYS_NAME,
    ENTRY,
    LEFT,
    NEVER_NAME,
    OFTEN_NAME,
    RIGHT,
    SILENT,
    SOMETIMES_NAME,
    Entries,
)
from moodwire.models.text.reader import FIRST_WORD, HIDDEN, SUBJECT, Reader, store_entries
from moodwire.models.text.subjects import MARK
from moodwire.models.text.table import Keys
from moodwire.models.trainer import names
from moodwire.models.trainer.census import ENGLISH, Census
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.lists import read_lists, single_tokens
from moodwire.models.trainer.vocabulary import LEFT_OUT, aliases

MOST_ROWS = 50_000
"""Of the table, which is most of a model's file."""


def build_reader(corpus: Corpus, census: Census, with_listed: bool) -> tuple[Reader, list[str]]:
    """Makes the reader, and lists the word of each row from FIRST_WORD on.

    `with_listed` gives a row to the words of the valence lists that the corpus lacks. That takes vectors.
    """
    words = Vocabulary(census, with_listed)
    pair_keys = words.find_names(corpus)
    row_words = words.number_rows()
    keys, entries = words.with_aliases()
    reader = Reader(
        pages=census.alphabet.pages,
        characters=census.alphabet.rows,
        all_scripts=census.alphabet.scripts,
        scripts=census.scripts,
        new_word_foreignness=census.new_word_foreignness,
        foreign_threshold=FOREIGN_THRESHOLD,
        stored_keys=store(keys),
        words=store_entries(entries),
        name_pairs=pair_keys,
        row_count=FIRST_WORD + len(row_words),
        own=None,
        own_language=False,
    )
    return reader, row_words


class Vocabulary:
    """Every word that the reader is to know, in the order of their keys. Its methods fill in `entries`."""

    def __init__(self, census: Census, with_listed: bool) -> None:
        self._census, self._languages, lists = census, census.languages or (ENGLISH,), read_lists()
        is_english = ENGLISH in self._languages
        self._listed = names.listed_for_english() if is_english else names.Listed({}, {}, [], {})
        self._valence = (lists.word_valence if is_english else {}) | lists.sign_valence
        self._learnable = {key for key, word in census.spellings.items() if not LEFT_OUT.search(word)}
        self._learnable |= self._valence.keys() if with_listed else set()
        spellings = lists.spellings | self._listed.spellings | census.spellings
        at_home = {key for key in self._learnable if spellings[key][0].isalpha()}
        odds = census.word_foreignness(at_home)
        self.keys = np.array(sorted({*self._learnable, *odds, *self._listed.spellings, *lists.silent}), np.uint64)
        self._places = {key: place for place, key in enumerate(self.keys.tolist())}
        self._spellings = [spellings[key] for key in self._places]
        self.entries = np.zeros(len(self.keys), ENTRY)
        self.entries["foreignness"] = [odds.get(key, 0.0) for key in self._places]

    def find_names(self, corpus: Corpus) -> Keys:
        """Gives each word its use, and returns the keys of the pairs that are names."""
        usage, pairs, pair_usage = names.study(corpus, self._census.alphabet, self.keys)
        lists = read_lists()
        groups = lists.common, lists.negators, lists.contrasts
        common = {key for group in groups for language in self._languages for key in group.get(language, ())}
        is_sign = np.array([not word[0].isalpha() for word in self._spellings])
        uses = names.word_uses(usage, self._among(self._valence), self._among(common) | is_sign)
        if not names.CAPITALISE_NOUNS.isdisjoint(self._languages):
            uses[:] = NEVER_NAME
        for key, use in self._listed.uses.items():
            uses[self._places[key]] = use
        uses[names.tags_with_names(self._spellings, usage, uses)] = ALWAYS_NAME
        listed_pairs = [[self._places[key] for key in pair] for pair in self._listed.pairs]
        pairs = np.array([*names.name_pairs(pairs, pair_usage, usage, uses), *listed_pairs], np.intp).reshape(-1, 2)
        uses[self._among(lists.silent)] = SILENT
        self.entries["use"] = uses
        self.entries["sides"][pairs[:, 0]] |= LEFT
        self.entries["sides"][pairs[:, 1]] |= RIGHT
        return np.unique(self.keys[pairs[:, 0]] * SCRAMBLE + self.keys[pairs[:, 1]])

    def number_rows(self) -> list[str]:
        """Gives the words rows, the frequent ones first, so that those lie together in the processor's cache."""
        entries, counts, same = self.entries, self._census.counts, self._listed.same
        mark = single_tokens([MARK])[MARK][0]
        read_as = (same.get(key, key) for key in self._learnable - {mark})
        plain = {key for key in read_as if entries["use"][self._places[key]] < ALWAYS_NAME}
        chosen = sorted(plain, key=lambda key: (-counts.get(key, 0), key))[: MOST_ROWS - FIRST_WORD]
        rows = {key: row for row, key in enumerate(chosen, FIRST_WORD)} | {mark: SUBJECT}
        entries["row"] = [rows.get(same.get(key, key), HIDDEN) for key in self._places]
        entries["use"][self._among({*same, *same.values()})] = NEVER_NAME
        # Words like la and mi often have capitals, but the language check needs to know them from names.
        foreign_names = (entries["use"] >= OFTEN_NAME) & (entries["foreignness"] > 0) & ~self._among(self._listed.uses)
        entries["row"][foreign_names], entries["use"][foreign_names] = HIDDEN, SOMETIMES_NAME
        return [self._spellings[self._places[key]] for key in chosen]

    def with_aliases(self) -> tuple[Keys, Entries]:
        """Gives the keys and entries, with those under which stretched words are found."""
        spellings = dict(compress(zip(self._places, self._spellings, strict=True), self._among(self._learnable)))
        places = dict(self._places)
        protected = {*self._valence, *self._listed.spellings}
        for alias, key in aliases(spellings, self._census.counts, protected).items():
            is_plain = self.entries["use"][self._places[key]] <= SOMETIMES_NAME
            is_free = alias not in places or (alias in spellings and self.entries["use"][places[alias]] < OFTEN_NAME)
            if is_plain and is_free:
                places[alias] = self._places[key]
        keys = sorted(places)
        return np.array(keys, np.uint64), self.entries[[places[key] for key in keys]]

    def _among(self, keys: Iterable[int]) -> NDArray[np.bool_]:
        return np.isin(self.keys, np.fromiter(keys, np.uint64))
