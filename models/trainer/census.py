"""The trainer's first pass: the corpus's words and languages, and how strongly each word marks a text as foreign."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moodwire.models.text.alphabet import SCRIPT_LIMIT, Alphabet
from moodwire.models.text.scanner import SIGN
from moodwire.models.text.table import Keys
from moodwire.models.text.texts import scan_texts
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.lists import read_lists

SIEVE_SIZE = 1 << 18
SCRIPT_SHARE = 0.02
"""A script with a smaller share of the words is a guest in the corpus."""
ENGLISH = "en"
SCRIPT_LANGUAGES = {
    "ARABIC": "ar fa ur ps ckb sd ug", "ARMENIAN": "hy", "BENGALI": "bn as", "CJK": "zh ja",
    "CYRILLIC": "ru uk bg sr be mk kk mn", "DEVANAGARI": "hi mr ne", "ETHIOPIC": "am ti", "GEORGIAN": "ka",
    "GREEK": "el", "GUJARATI": "gu", "GURMUKHI": "pa", "HANGUL": "ko", "HEBREW": "he yi", "HIRAGANA": "ja",
    "KANNADA": "kn", "KHMER": "km", "LAO": "lo", "MALAYALAM": "ml", "MYANMAR": "my", "SINHALA": "si",
    "TAMIL": "ta", "TELUGU": "te", "THAI": "th",
}  # fmt: skip
"""Outside the Latin script, a corpus is taken to be in all the main languages of its script."""

LANGUAGE_SHARE = 0.04
"""A language's list must explain this share of a corpus's words, beyond what the lists before it explain."""
FIRST_LANGUAGE_SHARE = 0.2

NEW_WORD = 2.1
"""The most that a word in no list may count, so that two rare words or typos do not make a text foreign."""
TOP_WORD_RATE, RANK_OFFSET = 0.1, 3
"""By Zipf's law, the word at a rank in a list has about the rate TOP_WORD_RATE / (rank + RANK_OFFSET)."""
UNLISTED_RATE = 2e-5
"""The rate of a word that is in neither the corpus nor its language's list."""
PRIOR_WORDS = 20_000
"""The lists count as a corpus of this size, so they decide for a small corpus and hardly matter to a large one."""
FOREIGN_NEW_WORD_RATE = 0.5
LOAN_RATE, LOAN_SHARE = 4e-6, 0.05
"""Any word can occur in another language: as a name at LOAN_RATE, and as a loanword at LOAN_SHARE of its own rate."""
STRONGEST = 4.0
SINGLE_LETTER = 1.5
KNOWN_WORD = -0.2
"""The highest log odds of being foreign for a listed foreign word, a listed letter, and a word of the model's own."""


class KeyCounts:
    """Distinct keys in order, with their counts."""

    def __init__(self) -> None:
        self.keys: Keys = np.empty(0, np.uint64)
        self.counts: NDArray[np.int64] = np.empty(0, np.int64)

    def add(self, keys: Keys) -> None:
        distinct, counts = np.unique(keys, return_counts=True)
        places, known = locate(self.keys, distinct)
        self.counts[places[known]] += counts[known]
        self.keys = np.insert(self.keys, places[~known], distinct[~known])
        self.counts = np.insert(self.counts, places[~known], counts[~known])


def locate(ordered: Keys, keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Finds where each key belongs among the ordered ones, and whether it is there."""
    places = np.searchsorted(ordered, keys)
    if not len(ordered):
        return places, np.zeros(len(keys), np.bool_)
    return places, ordered.take(places, mode="clip") == keys


def find_examples(keys: Keys, wanted: Keys) -> NDArray[np.intp]:
    """Finds the first position in `keys` of each of the ordered keys `wanted`."""
    sieve = np.zeros(SIEVE_SIZE, np.bool_)
    sieve[wanted % SIEVE_SIZE] = True
    likely = np.flatnonzero(sieve[keys % SIEVE_SIZE])  # a filter that spares most keys the search
    distinct, first = np.unique(keys[likely], return_index=True)
    return likely[first[locate(wanted, distinct)[1]]]


@dataclass(frozen=True, slots=True)
class Census:
    """What a corpus's words are. Each goes by the scanner's key."""

    alphabet: Alphabet
    min_count: int
    spellings: dict[int, str]
    counts: dict[int, int]
    """Both are of the tokens that occur `min_count` times."""
    total: int
    """How many words there are, repeats included."""
    new_word_foreignness: float
    """The log odds that an unseen word is foreign. They grow with the corpus, which then lacks fewer of its own."""
    scripts: tuple[str, ...]
    languages: tuple[str, ...]

    def word_foreignness(self, known: set[int]) -> dict[int, float]:
        """Gives the log of each word's rate in other languages over its rate in these, for `known` and listed words."""
        lists, at_home = read_lists(), listed_rates(set(self.languages))
        abroad = listed_rates(lists.common.keys() - set(self.languages)) if self.languages else {}
        odds = {}
        for key in known | at_home.keys() | abroad.keys():
            expected = PRIOR_WORDS * at_home.get(key, UNLISTED_RATE)
            home_rate = (self.counts.get(key, 0) + expected) / (self.total + PRIOR_WORDS)
            foreign_rate = abroad.get(key, LOAN_RATE) + LOAN_SHARE * home_rate
            if key in at_home or key not in abroad:
                most = KNOWN_WORD
            else:
                most = STRONGEST if len(lists.spellings[key]) > 1 else SINGLE_LETTER
            odds[key] = min(math.log(foreign_rate / home_rate), most)
        return odds


def take_census(corpus: Corpus, alphabet: Alphabet, min_count: int, languages: Sequence[str] | None) -> Census:
    """Counts the corpus's words. Its languages are detected, unless they are given."""
    tally = KeyCounts()
    spellings: dict[int, str] = {}
    spelled = np.empty(0, np.uint64)
    by_script = np.zeros(SCRIPT_LIMIT, np.int64)
    for part in corpus:
        scanned = scan_texts(part.texts, alphabet)
        tokens = scanned.tokens
        keys = np.ascontiguousarray(tokens["key"])
        by_script += np.bincount(tokens["script"][tokens["marks"] & SIGN == 0], minlength=SCRIPT_LIMIT)
        tally.add(keys)
        frequent = tally.keys[tally.counts >= min_count]
        fresh = frequent[~locate(spelled, frequent)[1]]
        examples = find_examples(keys, fresh)
        spellings.update(zip(keys[examples].tolist(), scanned.spellings(examples), strict=True))
        spelled = frequent
    total = int(by_script.sum())
    shares = dict(zip(alphabet.scripts, (by_script / max(total, 1)).tolist(), strict=False))
    scripts = {script: share for script, share in shares.items() if share >= SCRIPT_SHARE}
    counts = dict(zip(spelled.tolist(), tally.counts[tally.counts >= min_count].tolist(), strict=True))
    new_word_rate = (int(tally.counts[tally.counts <= min_count].sum()) + 1) / (total + 1)  # judged by the rarest here
    odds = min(max(math.log(FOREIGN_NEW_WORD_RATE / new_word_rate), 0.0), NEW_WORD)
    if languages is None:
        languages = detect_languages(counts, total, scripts)
    return Census(alphabet, min_count, spellings, counts, total, odds, tuple(scripts), tuple(languages))


def detect_languages(counts: dict[int, int], total: int, scripts: dict[str, float]) -> tuple[str, ...]:
    """Tells a corpus's languages from its words' counts, and from its scripts with their shares of the words."""
    lists = read_lists()
    found = {code for script in scripts for code in SCRIPT_LANGUAGES.get(script, "").split()}
    vocabularies = {language: set(keys) for language, keys in lists.common.items()}
    vocabularies[ENGLISH] |= lists.word_valence.keys()
    unexplained = Counter(counts)
    needed = FIRST_LANGUAGE_SHARE * scripts.get("LATIN", 1.0)
    while True:
        explained = {language: sum(unexplained[key] for key in keys) for language, keys in vocabularies.items()}
        best = max(explained, key=explained.__getitem__)
        if explained[best] <= needed * total:
            return tuple(sorted(found))
        found.add(best)
        needed = LANGUAGE_SHARE
        for key in vocabularies[best]:
            del unexplained[key]


def listed_rates(languages: set[str]) -> dict[int, float]:
    """Gives each word's highest rate in these languages."""
    common = read_lists().common
    rates: dict[int, float] = {}
    for language in sorted(languages & common.keys()):
        for rank, key in enumerate(common[language]):
            rates[key] = max(rates.get(key, 0.0), TOP_WORD_RATE / (rank + RANK_OFFSET))
    return rates
