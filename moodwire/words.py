"""Word breaks, stems and stopwords in the ten languages of the default model, for themes and search.

    vocabulary = Vocabulary.of({"die": 40, "und": 31, "lieferungen": 7})
    vocabulary.languages             # ("de", "en")
    vocabulary.is_stopword("die")    # True, though not for a sample in English alone
    vocabulary.stem("lieferungen")   # "liefer"

Words are given in lower case, with straight apostrophes.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Self

from Stemmer import Stemmer

ELISIONS = "c d j l m n s t qu jusqu lorsqu puisqu quelqu un all dall dell nell sull quest quell anch com cos dov"
"""What French and Italian join to the next word with an apostrophe."""

_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}ー]]"
WORD = "|".join(
    [
        rf"(?:{ELISIONS.replace(' ', '|')})'",
        rf"{_LETTER}+(?:['-]{_LETTER}+)*",
        r"\p{Han}+(?:しい|[いきみりれ])?",
        r"[\p{Katakana}ー]+",
        r"\p{Hiragana}[\p{Hiragana}ー]*",
    ]
)
"""A pattern for polars that finds one word. `l'eau` is two words, and Japanese breaks where its script changes."""

ENGLISH = "en"
LANGUAGE_SHARE = 0.01
"""A sample is in a language if that one's stopwords are this share of its words, beyond those of other languages."""

_GRAMMAR = re.compile(r".*'|[ぁ-ゟー]+")
"""An elided word, or a run of hiragana, in which Japanese writes its particles and endings."""
_MARKS = re.compile("[\u0300-\u036f\u0640\u064b-\u0655]")
_LANGUAGE_BY_SCRIPT = {"CYRILLIC": "ru", "ARABIC": "ar"}
_NOT_LATIN = {"ja", *_LANGUAGE_BY_SCRIPT.values()}


class Vocabulary:
    """Sorts the words of texts in some languages. Use each from one thread at a time."""

    def __init__(self, languages: tuple[str, ...] = (ENGLISH,)) -> None:
        """Words in the Latin script are stemmed as the first of `languages` that is written in it."""
        self.languages = languages
        listed = _listed("stopwords").keys() - _NOT_LATIN
        latin = next((language for language in languages if language in listed), ENGLISH)
        self._stemmers = {script: Stemmer(code) for script, code in (_LANGUAGE_BY_SCRIPT | {"LATIN": latin}).items()}
        self._stopwords, self._vague, self._moods = map(self._plain_words, ("stopwords", "vague-words", "mood-words"))
        inflected = (language for language in (latin, *_NOT_LATIN) if language != ENGLISH)
        self._mood_stems = {self.stem(word) for language in inflected for word in _listed("mood-words")[language]}

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> Self:
        """The vocabulary for a sample, given how often it has each word. English is always among its languages."""
        unexplained = Counter[str]()
        for word, count in counts.items():
            unexplained[plain(word)] += count
        needed = LANGUAGE_SHARE * unexplained.total()
        languages: list[str] = []
        stopwords = {language: set(map(plain, words)) for language, words in _listed("stopwords").items()}
        while True:
            explained = {language: sum(unexplained[word] for word in words) for language, words in stopwords.items()}
            best = max(explained, key=explained.__getitem__)
            if explained[best] <= needed:
                return cls(tuple(dict.fromkeys([*languages, ENGLISH])))
            languages.append(best)
            for word in stopwords[best]:
                del unexplained[word]

    def stem(self, word: str) -> str:
        """What the forms of a word have in common, by Snowball's rules. It is for comparing, and not for showing."""
        stemmer = self._stemmers.get(unicodedata.name(word[:1] or " ", "").partition(" ")[0])
        return plain(stemmer.stemWord(word) if stemmer else word)

    def is_stopword(self, word: str) -> bool:
        """Whether a word names no subject, like `the`."""
        return plain(word) in self._stopwords or bool(_GRAMMAR.fullmatch(word))

    def is_mood_word(self, word: str) -> bool:
        """Whether a word carries a mood and no subject, like `awful`."""
        return plain(word) in self._moods or self.stem(word) in self._mood_stems

    def is_vague(self, word: str) -> bool:
        """Whether a word says too little alone, like `time`, though it may be part of a phrase."""
        return plain(word) in self._vague

    def _plain_words(self, name: str) -> set[str]:
        """A list's words in these languages, and in those whose script keeps them from being mistaken."""
        return {plain(word) for language in {*self.languages, *_NOT_LATIN} for word in _listed(name).get(language, ())}


def plain(word: str) -> str:
    """A word without its accents, its Arabic vowel marks or a final 's."""
    bare = word.removesuffix("'s")
    return bare if bare.isascii() else unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", bare)))


@cache
def _listed(name: str) -> dict[str, list[str]]:
    """A file's words by language. Each line has a language's code and then words."""
    listed = defaultdict[str, list[str]](list)
    for line in (files("moodwire") / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            language, *words = line.split()
            listed[language] += words
    return listed
