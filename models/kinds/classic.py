"""The text pipelines of the two textbook recipes. They call NLTK's tokenizer and stemmer, and download nothing."""

import re
import string
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain
from typing import Any, ClassVar

from moodwire.models.choices import CLASSIC_KNN, CLASSIC_NB
from moodwire.models.layout import Component, require
from moodwire.models.rows import Rows
from moodwire.models.text.texts import cleaned

# The textbook's pattern for a link runs to the end of the line, and takes the words after it too.
_TICKER, _RETWEET, _LINK = re.compile(r"\$\w*"), re.compile(r"^RT\s+"), re.compile(r"https?://\S+")
_WORD = re.compile(r"\b(?:[^\W\d_]|-)+\b")
_PIECE = re.compile(r"(?s).{1,500}(?:\s|$)|.{1,500}")
"""NLTK's tokenizer is quadratic on some texts, so a long one is cut, at spaces if it can be."""


@cache
def _nltk() -> tuple[Callable[[str], list[str]], Callable[[str], str]]:
    from nltk.stem.porter import PorterStemmer
    from nltk.tokenize.casual import TweetTokenizer

    tokenizer = TweetTokenizer(preserve_case=False, strip_handles=True, reduce_len=True)
    return tokenizer.tokenize, lru_cache(maxsize=1 << 16)(PorterStemmer().stem)


def tweet_stems(text: str, stopwords: frozenset[str]) -> list[str]:
    tokenize, stem = _nltk()
    bare = _LINK.sub("", _RETWEET.sub("", _TICKER.sub("", text))).replace("#", "")
    tokens = chain.from_iterable(map(tokenize, _PIECE.findall(bare)))
    return [stem(token) for token in tokens if token not in stopwords and token not in string.punctuation]


def review_words(text: str) -> list[str]:
    """Finds the words of letters and hyphens. Most are only letters, and need no regular expression."""
    words = []
    for piece in text.lower().split():
        if piece.isalpha():
            words.append(piece)
        else:
            words += _WORD.findall(piece)
    return words


class ClassicPipeline(Component, frozen=True, tag="classic"):
    """The pipeline of `classic-nb`, which counts the stems of a tweet's tokens."""

    terms: tuple[str, ...]
    stopwords: tuple[str, ...]
    lemmas: dict[str, str]
    """For `classic-knn`: the words whose lemma is a term but not the word itself, or the reverse."""

    recipe: ClassVar[str] = CLASSIC_NB

    def __post_init__(self) -> None:
        require(len(set(self.terms)) == len(self.terms), "terms are repeated")

    @property
    def feature_count(self) -> int:
        return len(self.terms)

    def rows(self, texts: list[Any]) -> Rows:
        columns = self._columns
        found = [[columns[word] for word in self._words(cleaned(text)) if word in columns] for text in texts]
        return Rows.of([0, *accumulate(map(len, found))], list(chain.from_iterable(found)), 1)

    def named_rows(self, texts: list[Any]) -> tuple[Rows, list[str]]:
        """Gives the rows, and for each cell the words that it stands for."""
        rows = self.rows(texts)
        return rows, [self.terms[column] for column in rows.used["column"].tolist()]

    def _words(self, text: str) -> list[str]:
        return tweet_stems(text, self._stopwords)

    @cached_property
    def _stopwords(self) -> frozenset[str]:
        return frozenset(self.stopwords)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}


class LemmaPipeline(ClassicPipeline, frozen=True):
    """The pipeline of `classic-knn`, which counts the lemmas of a review's words."""

    recipe: ClassVar[str] = CLASSIC_KNN

    def _words(self, text: str) -> list[str]:
        return review_words(text)

    @cached_property
    def _columns(self) -> dict[str, int]:
        columns = {term: column for column, term in enumerate(self.terms)}
        lemmas = {word: self.lemmas.get(word, word) for word in (*columns, *self.lemmas) if word not in self._stopwords}
        return {word: columns[lemma] for word, lemma in lemmas.items() if lemma in columns}
