"""The dictionary of a network that is given more languages: each word's sense in each, and how often each has it.

A sense is one word of one language. The base network's senses stay as they are, and new ones get rows after its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from moodwire.models import layout
from moodwire.models.layout import require
from moodwire.models.text.alphabet import UNSPACED_SCRIPTS, Alphabet, WordBreaks, build_alphabet, script_of
from moodwire.models.text.blocks import span_key
from moodwire.models.text.languages import NO_LANGUAGE, PRIOR, Senses
from moodwire.models.text.names import ALWAYS_NAME, ENTRY, OFTEN_NAME, SILENT, SOMETIMES_NAME
from moodwire.models.text.reader import ACCENTED_KEY, HIDDEN, Reader, store_entries
from moodwire.models.text.scanner import ACCENTED, PADDING, SIGN
from moodwire.models.text.table import ABSENT, Keys
from moodwire.models.text.texts import scan_texts
from moodwire.models.trainer.census import ENGLISH, KNOWN_WORD, SCRIPT_SHARE, STRONGEST, locate
from moodwire.models.trainer.vectors import Vectors

Rates = dict[str, float]
"""Words, the commonest first, with their shares of a language's text."""
Indices = NDArray[np.intp]

LISTED_WORDS = 50_000
"""So many of a language's commonest words get a sense, as do those that its labelled rows have FEWEST_USES times."""
FEWEST_USES = 3
MORE_LISTED_WORDS = {"ar": 80_000, "ru": 80_000}
"""For languages whose words have very many forms."""
HIGHEST_CORPUS_RATE, CORPUS_RATIO = 2e-5, 3
"""Labelled rows are on few subjects, so they raise a word's rate only to this, or to so many times its listed one."""
OTHER_WORDS = 1500
"""So many of the commonest words of each other language are kept, only to tell that a text is foreign."""
LONGEST_UNSPACED = 8
LEFT_OUT_ACCENTS = 0.25
"""The share of a word's uses that are taken to be typed without its accents."""
LOAN_RATIO = 10
"""A word that is so much commoner in English is an English word wherever it is."""
GUEST_RATIO, GUEST_RATE = 30, 3e-6
"""A word that is so much commoner elsewhere, and rarer than this in English, has no English sense."""
RAREST = 1e-7
LARGEST_PENALTY = 4
ENGLISH_LEAD = 1
"""The penalty that the other languages start with, so that a text which could be either is English."""
OTHER_SHARE = 0.3
"""A foreign text has a word at about this share of the highest rate that any other language has."""
CHANCE_RATES = np.array([0, 5e-4, 2e-4, 1e-5, 5e-7, 5e-8])
"""By a word's length, the rate at which a language with no list has it by chance."""

_WORD = re.compile(r"[^\W\d_]+")
_NO_WORD = re.compile(r"\d|(.)\1\1")


@dataclass(frozen=True)
class Language:
    """What a network is to learn a language from."""

    code: str
    listed: Rates
    corpora: Sequence[tuple[list[str], Vectors]] = ()
    """Labelled rows: texts, and their probabilities for the network's labels."""
    corrections: Sequence[tuple[str, list[str]]] = ()
    """Lines of the kinds `always`, `never`, `same` and `elided`, each with its words."""

    def corrected(self, kind: str) -> list[str]:
        return [word for group, words in self.corrections if group == kind for word in words]

    @cached_property
    def rates(self) -> Rates:
        """The words that are to have a sense."""
        rates = dict(list(self.listed.items())[: MORE_LISTED_WORDS.get(self.code, LISTED_WORDS)])
        counts = Counter(word for texts, _ in self.corpora for word in _WORD.findall(" ".join(texts).casefold()))
        total = counts.total()
        for word, count in counts.items():
            if count >= FEWEST_USES and not is_unspaced(word[0]):
                listed = self.listed.get(word, 0)
                rates[word] = max(listed, min(count / total / 2, max(HIGHEST_CORPUS_RATE, CORPUS_RATIO * listed)))
        rates |= {word: rates.get(word, GUEST_RATE) for word in self.corrected("never")}
        rates |= {f"{word}'": rates.get(word, HIGHEST_CORPUS_RATE) for word in self.corrected("elided")}
        return {word: rate for word, rate in rates.items() if not _NO_WORD.search(word)}


@dataclass(frozen=True)
class Tokens:
    """The tokens of a list of words, without signs."""

    keys: Keys
    is_accented: NDArray[np.bool_]
    lengths: Indices
    rates: NDArray[np.float64]
    words: list[str]
    """For each token, the word that it is all of, or else an empty string."""

    @classmethod
    def of(cls, rates: Rates, alphabet: Alphabet) -> "Tokens":
        words = list(rates)
        scanned = scan_texts([word + "a" * word.endswith("'") for word in words], alphabet)
        counts = np.diff(scanned.offsets)
        source = np.repeat(np.arange(len(words)), counts)
        is_first = np.diff(source, prepend=-1) > 0
        is_elided = np.array([word.endswith("'") for word in words])[source]
        kept = (scanned.tokens["marks"] & SIGN == 0) & (is_first | ~is_elided)
        is_whole, source, tokens = ((counts[source] == 1) | is_elided)[kept], source[kept], scanned.tokens[kept]
        return cls(
            np.ascontiguousarray(tokens["key"]),
            tokens["marks"] & ACCENTED > 0,
            (tokens["end"] - tokens["start"]).astype(np.intp),
            np.fromiter(rates.values(), np.float64)[source],
            [words[at] * whole for at, whole in zip(source.tolist(), is_whole.tolist(), strict=True)],
        )

    def likeliest(self, weights: NDArray[np.float64]) -> dict[int, int]:
        """For each key, its whole token of the greatest weight, if that is above zero."""
        order = [at for at in np.argsort(weights, kind="stable").tolist() if self.words[at] and weights[at]]
        return dict(zip(self.keys[order].tolist(), order, strict=True))

    def rates_at(self, keys: Keys) -> NDArray[np.float64]:
        """The rate at which a text finds each of these ordered keys."""
        marked, is_marked = locate(keys, self.keys ^ ACCENTED_KEY)
        is_marked &= self.is_accented
        plain, is_plain = locate(keys, self.keys)
        as_plain = self.rates * np.where(is_marked, LEFT_OUT_ACCENTS, 1)
        places = np.concatenate([marked[is_marked], plain[is_plain]])
        rates = np.concatenate([self.rates[is_marked], as_plain[is_plain]])
        return np.bincount(places, rates, len(keys)).astype(np.float64)


class Dictionary:
    """Every word's senses. The tables have a row for each of `keys`, and a column for each of `codes`."""

    def __init__(
        self, base: Reader, known: Mapping[str, Rates], added: Sequence[Language], others: Iterable[Rates]
    ) -> None:
        """`known` has the word lists of the base's languages, and `others` those of languages that stay unknown.

        A base that reads only English also gets the listed English words that it lacks.
        """
        self.base, self.codes = base, tuple(sorted({*known, *(language.code for language in added)}))
        self.added = [*added, *[Language(ENGLISH, known[ENGLISH])] * (len(known) == 1)]
        self.english = self.codes.index(ENGLISH)
        self.alphabet = replace(build_alphabet(), breaks=word_breaks(base.alphabet.breaks, added))
        all_rates = {**known, **{language.code: language.listed | language.rates for language in self.added}}
        listed = [Tokens.of(all_rates[code], self.alphabet) for code in self.codes]
        foreign = [Tokens.of(rates, self.alphabet) for rates in others]
        self.scripts = tuple(dict.fromkeys([*base.scripts, *(name for one in added for name in _scripts(one.listed))]))
        spellings = self._spellings()
        telling = [tokens.keys[:OTHER_WORDS] for tokens in foreign]
        self.keys: Keys = np.unique(
            np.concatenate([base.word_keys, *telling, *(np.fromiter(found, np.uint64) for found in spellings)])
        )
        self.rates = np.stack([tokens.rates_at(self.keys) for tokens in listed], axis=1)
        self.senses = self._base_senses(known, listed[self.english])
        """An index into the base's entries followed by the new senses, or ABSENT."""
        self._foreignness = self._language_odds(listed, foreign)
        self.english_words = self._known_words(listed[self.english])
        """The commonest English words that the base knows, with their entries."""
        self.words: list[str] = []
        """Of each new sense, whose language is in `columns` and whose row of the tables is in `places`."""
        self.columns, self.places = np.empty(0, np.intp), np.empty(0, np.intp)
        for language, found in zip(self.added, spellings, strict=True):
            self._add_senses(language, found)

    def _spellings(self) -> list[dict[int, str]]:
        """For each added language, the word that each key stands for. Accents have a key where words differ by them."""
        plain, accented, ambiguous = [], [], set(self.base.word_keys.tolist())
        for tokens in (Tokens.of(language.rates, self.alphabet) for language in self.added):
            found = tokens.likeliest(tokens.rates * np.where(tokens.is_accented, LEFT_OUT_ACCENTS, 1))
            ambiguous.update(key for key, at in found.items() if not tokens.is_accented[at])
            plain.append({key: tokens.words[at] for key, at in found.items()})
            found = tokens.likeliest(tokens.rates * tokens.is_accented)
            accented.append({key: tokens.words[at] for key, at in found.items()})
        return [
            words | {key ^ int(ACCENTED_KEY): word for key, word in marked.items() if key in ambiguous}
            for words, marked in zip(plain, accented, strict=True)
        ]

    def _base_senses(self, known: Iterable[str], english: Tokens) -> Indices:
        base, senses = self.base, np.full(self.rates.shape, ABSENT)
        keyed = np.arange(len(base.word_keys))
        found = base.senses.entries[base.entries["senses"][keyed]]
        found = np.where(found == ABSENT, keyed[:, np.newaxis], found)
        found[(base.entries["row"][found] == HIDDEN) & (base.entries["use"][found] < OFTEN_NAME)] = ABSENT
        columns = np.searchsorted(self.codes, sorted(known))
        senses[np.ix_(np.searchsorted(self.keys, base.word_keys), columns)] = found

        at_home, rate = senses[:, self.english], self.rates[:, self.english]
        marked, is_marked = locate(self.keys, english.keys[english.is_accented] ^ ACCENTED_KEY)
        plain, is_plain = locate(self.keys, english.keys[english.is_accented])
        at_home[marked[is_marked & is_plain]] = at_home[plain[is_marked & is_plain]]  # English reads café as cafe
        is_guest = (self.rates.max(axis=1) > GUEST_RATIO * np.maximum(rate, RAREST)) & (rate < GUEST_RATE)
        at_home[is_guest & (base.entries["use"][at_home] < OFTEN_NAME)] = ABSENT
        return senses

    def _known_words(self, english: Tokens) -> dict[str, int]:
        places, is_known = locate(self.keys, english.keys[:LISTED_WORDS])
        entries = self.senses[places[is_known], self.english].tolist()
        words = zip(compress(english.words, is_known), entries, strict=True)
        return {word: entry for word, entry in words if word and entry != ABSENT and not _NO_WORD.search(word)}

    def _add_senses(self, language: Language, spellings: dict[int, str]) -> None:
        column, words = self.codes.index(language.code), list(spellings.values())
        places = np.searchsorted(self.keys, np.fromiter(spellings, np.uint64))
        at_home, rates = self.senses[places, self.english], self.rates[places]
        if language.code == ENGLISH:
            is_new = (at_home == ABSENT) & (rates.max(axis=1) < LOAN_RATIO * rates[:, column])
        else:
            is_new = (at_home == ABSENT) | (rates[:, self.english] < LOAN_RATIO * rates[:, column])
        same = {word: line[0] for group, line in language.corrections if group == "same" for word in line}
        words, places = [same.get(word, word) for word in compress(words, is_new)], places[is_new]
        distinct, firsts, numbers = np.unique(words, return_index=True, return_inverse=True)
        self.senses[places, column] = len(self.base.entries) + len(self.words) + numbers
        self.words += distinct.tolist()
        self.columns = np.append(self.columns, np.full(len(distinct), column))
        self.places = np.append(self.places, places[firsts])

    def _language_odds(self, listed: list[Tokens], foreign: list[Tokens]) -> NDArray[np.float64]:
        """Each word's log odds of being in none of the languages. One that no list has keeps the base's."""
        lengths, abroad = np.zeros(len(self.keys), np.intp), np.zeros(len(self.keys))
        for tokens in (*listed, *foreign):
            places, is_known = locate(self.keys, tokens.keys)
            lengths[places[is_known]] = tokens.lengths[is_known]
        for tokens in foreign:
            abroad = np.maximum(abroad, OTHER_SHARE * tokens.rates_at(self.keys))
        at_home = self.rates.max(axis=1)
        chance = CHANCE_RATES[np.where(lengths, np.minimum(lengths, len(CHANCE_RATES) - 1), -1)]
        odds = np.clip(np.log((abroad + chance) / np.maximum(at_home, RAREST)), -STRONGEST, STRONGEST)
        places = np.searchsorted(self.keys, self.base.word_keys)
        before = self.base.entries["foreignness"][: len(places)]
        is_kept = ((at_home + abroad)[places] == 0) | ((before == 0) & (self.senses[places, self.english] != ABSENT))
        odds[places] = np.where(is_kept, np.where(before < 0, KNOWN_WORD, before), odds[places])
        return np.asarray(odds)

    def reader(self, rows: Indices, uses: NDArray[np.uint8], row_count: int) -> Reader:
        """Makes the reader in which the new senses have these rows of the table, and these uses as names."""
        pool = np.concatenate([self.base.entries, np.zeros(len(rows), ENTRY)], dtype=ENTRY)
        pool["row"][len(self.base.entries) :] = np.where(uses == ALWAYS_NAME, HIDDEN, rows)
        pool["use"][len(self.base.entries) :] = uses
        has_sense = self.senses != ABSENT
        is_word = has_sense & (pool["use"][self.senses] < ALWAYS_NAME)
        prior = ENGLISH_LEAD * (np.arange(len(self.codes)) != self.english)
        rates = np.maximum(self.rates, RAREST * has_sense)
        penalties = np.log((rates.max(axis=1, keepdims=True) + RAREST) / (rates + RAREST / 100))
        penalties = np.rint(np.clip(penalties, 0, LARGEST_PENALTY)).astype(np.int8)
        first = (penalties + prior + 2 * LARGEST_PENALTY * ~has_sense).argmin(axis=1)

        every = np.arange(len(self.keys))
        entries = pool[self.senses[every, first]]
        entries[~has_sense.any(axis=1)] = HIDDEN, 0, SOMETIMES_NAME, 0, 0
        entries["foreignness"] = self._foreignness
        in_base, is_in_base = locate(self.base.word_keys, self.keys)
        entries["sides"] = self.base.entries["sides"][in_base] * is_in_base
        is_mute = ~is_word[every, first] | (entries["use"] == SILENT) | (entries["foreignness"] == 0)
        penalties[is_mute] = 0

        differs = has_sense & (
            (pool["row"][self.senses] != entries["row"][:, np.newaxis])
            | (pool["use"][self.senses] != entries["use"][:, np.newaxis])
        )
        places, others = differs.nonzero()[0], pool[self.senses[differs]]
        others["foreignness"], others["sides"] = self._foreignness[places], entries["sides"][places]
        others["senses"] = NO_LANGUAGE
        others, numbers = np.unique(others, return_inverse=True)
        senses = np.full(differs.shape, ABSENT, np.int32)
        senses[differs] = len(entries) + numbers

        shared, numbers = np.unique(np.hstack([penalties, senses]), axis=0, return_inverse=True)
        leading = np.full((PRIOR + 1, shared.shape[1]), ABSENT)
        leading[NO_LANGUAGE, : len(prior)], leading[PRIOR, : len(prior)] = 0, prior
        require(len(leading) + len(shared) <= np.iinfo(np.uint16).max, "the languages share too many words")
        entries["senses"] = len(leading) + numbers
        penalties, senses = np.hsplit(np.vstack([leading, shared]), 2)
        entries, breaks = np.concatenate([entries, others], dtype=ENTRY), self.alphabet.breaks
        tables = penalties.astype(np.int8), senses.astype(np.int32)
        return structs.replace(
            self.base,
            pages=self.alphabet.pages,
            characters=self.alphabet.rows,
            all_scripts=self.alphabet.scripts,
            scripts=self.scripts,
            stored_keys=layout.store(self.keys),
            words=store_entries(entries),
            row_count=row_count,
            senses=Senses(layout.store(entries["senses"]), *tables, breaks.keys, breaks.is_word),
        )


def is_unspaced(character: str) -> bool:
    return not character.isascii() and script_of(character) in UNSPACED_SCRIPTS


def word_breaks(known: WordBreaks, added: Sequence[Language]) -> WordBreaks:
    """Adds the languages' elided words, and those in scripts without spaces."""
    is_word = dict(zip(known.keys.tolist(), known.is_word.tolist(), strict=True))
    for word in (word for language in added for word in language.rates):
        if word.endswith("'"):
            is_word[_key(word)] = True
        elif 1 < len(word) <= LONGEST_UNSPACED and all(map(is_unspaced, word)):
            is_word[_key(word)] = True
            for length in range(2, len(word)):
                is_word.setdefault(_key(word[:length]), False)
    keys = sorted(is_word)
    return WordBreaks(np.array(keys, np.uint64), np.array([is_word[key] for key in keys], np.uint8))


def _key(word: str) -> int:
    data = word.encode()
    return int(span_key(np.frombuffer(data + PADDING, np.uint8), 0, len(data)))


def _scripts(rates: Rates) -> list[str]:
    """The scripts in which a language writes a good part of its commonest words."""
    counts = Counter(script_of(word[0]) for word in list(rates)[:OTHER_WORDS] if word[0].isalpha())
    return [script for script, count in counts.items() if count >= SCRIPT_SHARE * counts.total()]
