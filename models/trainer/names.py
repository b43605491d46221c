"""Telling which words, and pairs of words, are names, by how a corpus capitalises them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from moodwire.models.seen import Mask
from moodwire.models.text.alphabet import IS_LOWER, IS_UPPER, Alphabet
from moodwire.models.text.blocks import ASCII_END
from moodwire.models.text.names import (
    ALWAYS_NAME,
    CHARGED,
    FRESH_START,
    GAPS,
    JOINS_NAMES,
    NEVER_NAME,
    OFTEN_NAME,
    SOMETIMES_NAME,
)
from moodwire.models.text.scanner import FIRST_CAPITAL, IN_TAG, SIGN
from moodwire.models.text.table import Keys
from moodwire.models.text.texts import Scanned, scan_texts
from moodwire.models.trainer.census import KeyCounts, locate
from moodwire.models.trainer.corpus import Corpus, Part
from moodwire.models.trainer.lists import read_groups, read_lines, single_tokens

Numbers = NDArray[np.float64]

FEWEST_PAIRS = 4
RARE_RATE = 1e-5
LEANING_PRIOR = 10
"""A word's texts are joined by so many average ones, so that a rare word does not lean by chance."""


@dataclass(frozen=True)
class Usage:
    """How a corpus writes each of some words, or pairs of words."""

    count: Numbers
    is_rare: Mask
    capitals: Numbers
    """The share that is capitalised where a capital means something: inside a sentence of a text in ordinary case."""
    leaning: Numbers
    """How far the likeliest label of its texts, other than `neutral`, is above that label's share of the corpus."""
    in_tags: Numbers


class Tally:
    """Adds up the Usage of some words, or pairs of words."""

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
        capitals, leaning = (inside + guess) / (telling + 1), above[self._is_mood].max(axis=0)
        return Usage(count, is_rare, capitals, leaning, in_tags / np.maximum(count, 1))


@dataclass(frozen=True)
class Written:
    """How each token of a part of the corpus is written."""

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
        is_capital |= marks & FIRST_CAPITAL > 0
        is_plain = IS_LOWER[first] | ((first >= ASCII_END) & (marks & (SIGN | FIRST_CAPITAL) == 0))
        capitals, plain = (np.bincount(text, kind, len(lengths)) for kind in (is_capital, is_plain))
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


Uses = NDArray[np.uint8]

LISTED_USES = {
    "always": ALWAYS_NAME,
    "capital": OFTEN_NAME,
    "inside": SOMETIMES_NAME,
    "never": NEVER_NAME,
    "joins": JOINS_NAMES,
}
ALWAYS_CAPITALS, RARE_CAPITALS, OFTEN_CAPITALS = 0.6, 0.35, 0.25
"""The shares of capitals from which any word is always a name, a rare word is, and any word is often one."""
CHARGED_LEANING = 0.3
GREETING_LEANING = 0.45
"""A capitalised pair whose texts lean so far, like Happy Birthday, is no name."""
BOUND_SHARE = 0.25
"""A word belongs to the name beside it if the name has it this often: York has New, and Labour does not have Vote."""
SHORTEST_PART = 4
CAPITALISE_NOUNS = {"de", "lb"}
"""The languages in which a capital does not tell a name from a noun."""


@dataclass(frozen=True)
class Listed:
    """What the lists in `data` say, by the scanner's keys."""

    spellings: dict[int, str]
    uses: dict[int, int]
    pairs: list[tuple[int, int]]
    same: dict[int, int]
    """Words that read as another."""


@cache
def listed_for_english() -> Listed:
    groups = [word + plural for words in read_groups("groups.txt").values() for word in words for plural in ("", "s")]
    by_use = read_groups("names.txt")
    by_use["always"] += groups
    tokens = single_tokens(part for words in by_use.values() for word in words for part in word.split("_"))
    keys = {word: key for word, (key, _) in tokens.items()}
    pairs = [word.split("_") for word in by_use["always"] if "_" in word]
    alike = [words for group, words in read_lines("names.txt") if group == "same"]
    return Listed(
        spellings=dict(tokens.values()),
        uses={keys[word]: use for name, use in LISTED_USES.items() for word in by_use[name] if word in keys},
        pairs=[(keys[left], keys[right]) for left, right in pairs],
        same={keys[word]: keys[words[0]] for words in alike for word in words[1:]},
    )


def usual_names(corpus: Corpus, alphabet: Alphabet, words: Iterable[int]) -> set[int]:
    """Those of the words, by key, that the corpus mostly capitalises inside a sentence."""
    keys = np.array(sorted(words), np.uint64)
    return set(keys[study(corpus, alphabet, keys)[0].capitals >= ALWAYS_CAPITALS].tolist())


def word_uses(usage: Usage, in_lexicon: Mask, is_common: Mask) -> Uses:
    """Decides each word's use. Those `in_lexicon` have a listed valence, and signs count as common words."""
    rules = [
        (is_common & ~in_lexicon, NEVER_NAME),
        (is_common, CHARGED),
        (usage.capitals >= ALWAYS_CAPITALS, ALWAYS_NAME),
        (in_lexicon & (usage.capitals >= OFTEN_CAPITALS), SOMETIMES_NAME),
        (in_lexicon, CHARGED),
        (usage.is_rare & (usage.capitals >= RARE_CAPITALS), ALWAYS_NAME),
        (usage.capitals >= OFTEN_CAPITALS, OFTEN_NAME),
        (usage.leaning >= CHARGED_LEANING, CHARGED),
    ]
    return np.select([where for where, _ in rules], [use for _, use in rules], SOMETIMES_NAME).astype(np.uint8)


def name_pairs(pairs: NDArray[np.intp], usage: Usage, words: Usage, uses: Uses) -> NDArray[np.intp]:
    """Those of the pairs that are names, and that the uses of their words alone would not show to be."""
    is_name, is_bound = uses[pairs] >= OFTEN_NAME, usage.count[:, np.newaxis] >= BOUND_SHARE * words.count[pairs]
    is_greeting = (uses[pairs] == CHARGED).any(axis=1) & (usage.leaning >= GREETING_LEANING)
    adds_something = (uses[pairs] < ALWAYS_NAME).any(axis=1) & (uses[pairs] > JOINS_NAMES).all(axis=1)
    chosen = (usage.capitals >= ALWAYS_CAPITALS) & (is_bound | ~is_name).all(axis=1) & ~is_greeting & adds_something
    return np.asarray(pairs[chosen])


def tags_with_names(spellings: list[str], usage: Usage, uses: Uses) -> list[int]:
    """The words such as #donaldtrump and #votelabour: tags in one case that are a name joined to another word."""
    known = set(spellings)
    names = {
        word for word, use in zip(spellings, uses, strict=True) if use == ALWAYS_NAME and len(word) >= SHORTEST_PART
    }

    def has_name(tag: str) -> bool:
        halves = ((tag[:cut], tag[cut:]) for cut in range(2, len(tag) - 1))
        return any({left, right} <= known and {left, right} & names for left, right in halves)

    return [at for at in np.flatnonzero(usage.in_tags > 0.5).tolist() if has_name(spellings[at])]
