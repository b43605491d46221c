"""Finds which topics texts mention, in about the same time for a hundred topics as for one.

A batch's characters are folded through a table, one search finds every term, and the characters on each side of the
finds show which of them are whole words. Each step is on arrays, so a mention costs almost no Python.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, cycle, pairwise, product

import msgspec
import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation
from numpy.typing import NDArray

Positions = NDArray[np.intp]

CHARACTERS_A_SEARCH = 1 << 18
LONGEST_TAG = 140
MIXED_WORDS = 4
"""A phrase of up to this many words matches with any of its spaces left out. A longer one has all of them or none."""
LARGEST_TABLE = 20_000
"""The fastest search keeps a table, which is too large for terms of more bytes than this."""
ARABIC_PREFIXES = ("", "و", "ف", "ب", "ل", "ال", "وال", "فال", "بال", "كال", "لل", "وب", "ول", "وبال", "ولل")
"""Arabic joins "and", "with", "for" and "the" to the word that follows."""

# What a character is folded to. The characters that some term has get the numbers after these.
UNSEEN, SPACE, IGNORED, OTHER = range(4)
# The kinds of character. Those of scripts that put no spaces between words count as no part of a word.
NO_WORD, LOWER, UPPER, DIGIT, ARABIC = range(5)
# What lies between two characters. A hump, as in #AcmeFail, breaks words only inside a tag or a handle.
NO_BREAK, HUMP, BREAK = range(3)

_ALIKE = str.maketrans("’ςёأإآٱىة", "'σеاااايه")
_SPACE = re.compile(r"[\s_\-\u2010-\u2015\u200b\u200c・]")
_IGNORED = re.compile("[\u0640\u064b-\u065f\u0670\u00ad\u200d-\u200f\u202a-\u202e\u2066-\u2069\ufe0e\ufe0f]")
"""Arabic's vowel marks and its stroke for stretching a word, and characters that are invisible."""
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]")
_ARABIC = re.compile("[\u0620-\u064a\u066e-\u06d3\ufb50-\ufefc]")
_OPEN_TAG = re.compile(r"[#@]\w*\Z")


class Mentions(dict[str, list[str]]):
    """The topics that a text mentions, each with the terms that do so. Texts share these, so they are never changed."""

    @cached_property
    def listed(self) -> str:
        """As the field `topics`."""
        return ",".join(self)

    @cached_property
    def terms(self) -> str | None:
        """As MENTIONS_FIELD, which only a post about several topics needs. A topic's name goes without saying."""
        named = {name: terms for name, terms in self.items() if terms != [name]}
        return msgspec.json.encode(named).decode() if named and len(self) > 1 else None


class MentionFinder:
    """Matches whole words in any letter case. `#AcmeFail` and `@acme_help` have the word acme; `pacmen` has not."""

    def __init__(self, topics: Mapping[str, Sequence[str]]) -> None:
        """`topics` has each topic's terms."""
        self._terms = [(name, term) for name, terms in topics.items() for term in dict.fromkeys(terms)]
        spellings = [(number, one) for number, (_, term) in enumerate(self._terms) for one in _spellings(term)]
        letters = sorted(set().union(*(spelling for _, spelling in spellings)) - {" "})
        self._alphabet = {"": IGNORED, " ": SPACE} | {letter: code for code, letter in enumerate(letters, OTHER + 1)}
        # These two are filled in as characters turn up, and the system gives memory only to the parts that are.
        self._folded = np.zeros(sys.maxunicode + 1, np.min_scalar_type(OTHER + len(letters)))
        self._kinds = np.zeros(sys.maxunicode + 1, np.uint8)
        patterns = [np.array([self._alphabet[c] for c in one], self._folded.dtype).tobytes() for _, one in spellings]
        is_small = sum(map(len, patterns)) <= LARGEST_TABLE
        self._search = BytesAhoCorasick(patterns, implementation=Implementation.DFA if is_small else None)
        self._term_of_pattern = np.array([number for number, _ in spellings], np.intp)
        self._mentions = lru_cache(maxsize=1 << 13)(self._described)

    def find(self, texts: Sequence[str]) -> dict[int, Mentions]:
        """By row, for the texts that mention any topic."""
        found: dict[int, Mentions] = {}
        ends = np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1)
        for first, stop in pairwise([*_run_starts(ends // CHARACTERS_A_SEARCH).tolist(), len(texts)]):
            terms, places = self._whole_terms("\0".join(["", *texts[first:stop], ""]))
            rows = ends.searchsorted(places + (ends[first - 1] if first else 0))
            pairs = np.sort(rows * len(self._terms) + terms)
            rows, terms = np.divmod(pairs[_run_starts(pairs)], len(self._terms))
            starts, packed = _run_starts(rows), terms.astype(np.uint32).tobytes()
            keys = [packed[start:end] for start, end in pairwise([*(4 * starts).tolist(), len(packed)])]
            found.update(zip(rows[starts].tolist(), map(self._mentions, keys), strict=True))
        return found

    def _whole_terms(self, text: str) -> tuple[Positions, Positions]:
        """The number and place of each term that stands as whole words in a text that starts and ends with NUL."""
        characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        folded = self._fold(characters)
        is_dropped = folded == IGNORED
        is_dropped[1:] |= (folded[1:] == SPACE) & (folded[:-1] == SPACE)
        finds = self._search.find_matches_as_indexes(folded[~is_dropped].tobytes(), overlapping=True)
        patterns, starts, ends = np.fromiter(chain.from_iterable(finds), np.intp, 3 * len(finds)).reshape(-1, 3).T
        is_aligned = starts % folded.itemsize == 0  # with many letters, each takes several bytes
        # Where the characters before, at the start of, at the end of and after each find are in the text.
        sides: Positions = np.stack([starts - 1, starts, ends - 1, ends]) // folded.itemsize
        dropped = np.flatnonzero(is_dropped)
        sides += (dropped - np.arange(len(dropped))).searchsorted(sides, "right")
        before, first, last, after = self._kinds[characters[sides]]
        breaks = np.minimum(_OPENINGS[before, first], _CLOSINGS[last, after]) * is_aligned
        is_whole, places = breaks == BREAK, sides[1]
        for find in np.flatnonzero(breaks == HUMP).tolist():
            is_whole[find] = bool(_OPEN_TAG.search(text, max(places[find] - LONGEST_TAG, 0), places[find]))
        return self._term_of_pattern[patterns[is_whole]], places[is_whole]

    def _fold(self, characters: NDArray[np.uint32]) -> NDArray[np.unsignedinteger]:
        folded = self._folded.take(characters)
        if folded.all():
            return folded
        for code in set(characters[folded == UNSEEN].tolist()):
            self._kinds[code] = _kind(chr(code))
            self._folded[code] = self._alphabet.get(_plain(chr(code)), OTHER)
        return self._folded.take(characters)

    def _described(self, packed_terms: bytes) -> Mentions:
        mentions = Mentions()
        for number in memoryview(packed_terms).cast("I"):
            name, term = self._terms[number]
            mentions.setdefault(name, []).append(term)
        return mentions


def _run_starts(ordered: Positions) -> Positions:
    """Where each run of equal numbers starts."""
    return np.flatnonzero(np.diff(ordered, prepend=-1))


def _plain(character: str) -> str:
    """The character that stands for all those that match alike: a space for any separator, and none for a mark."""
    if _IGNORED.match(character):
        return ""
    usual = unicodedata.normalize("NFKC", character)
    letter = (usual if len(usual) == 1 else character).lower()[0].translate(_ALIKE)
    return " " if _SPACE.match(letter) else letter


def _kind(character: str) -> int:
    if _UNSPACED.match(character) or not (character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")):
        return NO_WORD
    if _ARABIC.match(character):
        return ARABIC
    return DIGIT if character.isnumeric() else UPPER if character.isupper() else LOWER


def _spellings(term: str) -> Iterator[str]:
    """The folded forms in which a term is written: a phrase with and without its spaces, Arabic with its prefixes."""
    forms = {"".join(map(_plain, unicodedata.normalize(form, term.replace("\0", " ")))) for form in ("NFC", "NFD")}
    for first, *others in filter(None, map(str.split, forms)):
        gaps = product(("", " "), repeat=len(others)) if len(others) < MIXED_WORDS else ([""], [" "])
        rests = {"".join(gap + word for gap, word in zip(cycle(some), others, strict=False)) for some in gaps}
        yield from map("".join, product(_with_prefixes(first), rests))


def _with_prefixes(word: str) -> list[str]:
    """A term that has the article keeps it, since without that it is often another word."""
    if not _ARABIC.match(word):
        return [word]
    if word.startswith("ال"):
        return [prefix + word[2:] for prefix in ARABIC_PREFIXES if prefix.endswith(("ال", "لل"))]
    return [prefix + word for prefix in ARABIC_PREFIXES]


def _breaks(humps: Sequence[tuple[int, int]]) -> NDArray[np.uint8]:
    """What lies between two characters, by their kinds. A word also ends where Arabic meets another script."""
    table = np.full((ARABIC + 1, ARABIC + 1), BREAK, np.uint8)
    table[LOWER:ARABIC, LOWER:ARABIC] = table[ARABIC, ARABIC] = NO_BREAK
    table[tuple(zip(*humps, strict=True))] = HUMP
    return table


_OPENINGS = _breaks([(LOWER, UPPER), (DIGIT, UPPER)])
_CLOSINGS = _breaks([(LOWER, UPPER), (LOWER, DIGIT)])
