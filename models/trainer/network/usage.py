"""How a corpus writes its words and pairs of words, from which the trainer tells which are names."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.characters import IS_LOWER, IS_UPPER
from moodwire.models.text.naming import FRESH_START, GAPS
from moodwire.models.text.scanner import IN_TAG, SIGN
from moodwire.models.text.table import Keys
from moodwire.models.text.texts import Scanned, scan_texts
from moodwire.models.trainer.corpus import Corpus, Part
from moodwire.models.trainer.key_counts import KeyCounts, locate

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

FEWEST_PAIRS = 4
RARE_RATE = 1e-5
LEANING_PRIOR = 10
"""A word's texts are joined by so many average ones, so that a rare word does not lean by chance."""


@dataclass(frozen=True)
class Usage:
    """For each of some words, or pairs of words."""

    count: Numbers
    is_rare: Mask
    capitals: Numbers
    """The share that is capitalised where a capital means something: inside a sentence of a text in ordinary case."""
    leaning: Numbers
    """How far the likeliest label of its texts, other than `neutral`, is above that label's share of the corpus."""
    in_tags: Numbers


class Tally:
    def __init__(self, size: int, labels: tuple[str, ...]) -> None:
        self._counts = np.zeros((5, size))
        self._by_label = np.zeros((len(labels), size))
        self._is_mood = np.array(labels) != "neutral"

    def add(
        self, places: NDArray[np.intp], is_capital: Mask, telling: Mask, in_tag: Mask, targets: NDArray[np.float32]
    ) -> None:
        weights = None, is_capital, telling, telling & is_capital, in_tag, *targets.T
        for counts, weight in zip([*self._counts, *self._by_label], weights, strict=True):
            counts += np.bincount(places, weight, len(counts))

    def usage(self, usual: Numbers) -> Usage:
        """`usual` is each label's share of the corpus."""
        count, anywhere, telling, inside, in_tags = self._counts
        above = (self._by_label - np.outer(usual, count)) / (count + LEANING_PRIOR)
        is_rare = count < RARE_RATE * count.sum()
        guess = is_rare * anywhere / (count + 1) / 2  # for a rare word, capitals in tags and headlines are a hint too
        return Usage(
            count,
            is_rare,
            (inside + guess) / (telling + 1),
            above[self._is_mood].max(axis=0),
            in_tags / np.maximum(count, 1),
        )


@dataclass(frozen=True)
class Written:
    """For each token of a part of the corpus."""

    word: NDArray[np.intp]
    """Its place among the words that are asked about, or -1."""
    text: NDArray[np.intp]
    is_capital: Mask
    telling: Mask
    """Whether its capital, or the lack of one, says anything."""
    in_tag: Mask
    follows: Mask
    """Whether it comes straight after another word."""

    @classmethod
    def of(cls, scanned: Scanned, keys: Keys) -> "Written":
        tokens, marks, lengths = scanned.tokens, scanned.tokens["marks"], np.diff(scanned.offsets)
        text = np.repeat(np.arange(len(lengths)), lengths)
        first, second = scanned.data[tokens["start"]], scanned.data[tokens["start"] + 1]
        is_capital = IS_UPPER[first] | IS_UPPER[second] & IS_LOWER[first]  # as in iPhone
        capitals, plain = (np.bincount(text, kind, len(lengths)) for kind in (is_capital, IS_LOWER[first]))
        after_word = (np.diff(text, prepend=-1) == 0) & (np.roll(marks, 1) & SIGN == 0)
        telling = ((capitals > 0) & (plain > capitals))[text] & after_word & (marks & FRESH_START == 0)
        places, known = locate(keys, np.ascontiguousarray(tokens["key"]))
        follows = after_word & (marks & (GAPS | FRESH_START) == 0)
        return cls(np.where(known, places, -1), text, is_capital, telling, marks & IN_TAG != 0, follows)

    def pairs(self, words: int) -> tuple[NDArray[np.intp], Keys]:
        """Where each pair of words begins, and a number for it."""
        starts = np.flatnonzero(self.follows[1:] & (self.word[1:] >= 0) & (self.word[:-1] >= 0))
        return starts, (self.word[starts] * words + self.word[starts + 1]).astype(np.uint64)


def targets_of(part: Part, labels: int) -> NDArray[np.float32]:
    """Each row's probability for each label."""
    if part.probabilities is None:
        return np.eye(labels, dtype=np.float32)[part.classes]
    return np.asarray(part.probabilities, np.float32)


def study(corpus: Corpus, alphabet: Alphabet, keys: Keys) -> tuple[Usage, NDArray[np.intp], Usage]:
    """The usage of the words with these sorted keys, the pairs of them that are ever capitalised, and their usage."""
    words, capitalised, labels = Tally(len(keys), corpus.labels), KeyCounts(), len(corpus.labels)
    usual = np.zeros(labels)
    for part in corpus:
        written, targets = Written.of(scan_texts(part.texts, alphabet), keys), targets_of(part, labels)
        at = np.flatnonzero(written.word >= 0)
        words.add(
            written.word[at], written.is_capital[at], written.telling[at], written.in_tag[at], targets[written.text[at]]
        )
        at, numbers = written.pairs(len(keys))
        capitalised.add(numbers[written.telling[at] & written.is_capital[at] & written.is_capital[at + 1]])
        usual += targets.sum(axis=0) / corpus.rows
    candidates = capitalised.keys[capitalised.counts >= FEWEST_PAIRS]
    pairs = Tally(len(candidates), corpus.labels)
    for part in corpus:
        written, targets = Written.of(scan_texts(part.texts, alphabet), keys), targets_of(part, labels)
        at, numbers = written.pairs(len(keys))
        places, known = locate(candidates, numbers)
        at = at[known]
        both = written.is_capital[at] & written.is_capital[at + 1]
        pairs.add(places[known], both, written.telling[at], written.in_tag[at], targets[written.text[at]])
    return words.usage(usual), np.stack(np.divmod(candidates.astype(np.intp), len(keys)), axis=1), pairs.usage(usual)
