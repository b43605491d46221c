"""Which languages a corpus is in, and how strongly each word says that a text is in another."""

import math
from collections import Counter

from moodwire.models.trainer.census import Census
from moodwire.models.trainer.lists import Lists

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


def detect_languages(census: Census, lists: Lists) -> tuple[str, ...]:
    found = {code for script in census.scripts for code in SCRIPT_LANGUAGES.get(script, "").split()}
    vocabularies = {language: set(keys) for language, keys in lists.common.items()}
    vocabularies[ENGLISH] |= lists.word_valence.keys()
    unexplained = Counter(census.counts)
    needed = FIRST_LANGUAGE_SHARE * census.scripts.get("LATIN", 1.0)
    while True:
        explained = {language: sum(unexplained[key] for key in keys) for language, keys in vocabularies.items()}
        best = max(explained, key=explained.__getitem__)
        if explained[best] <= needed * census.total:
            return tuple(sorted(found))
        found.add(best)
        needed = LANGUAGE_SHARE
        for key in vocabularies[best]:
            del unexplained[key]


def listed_rates(lists: Lists, languages: set[str]) -> dict[int, float]:
    """Each word's highest rate in these languages."""
    rates: dict[int, float] = {}
    for language in sorted(languages & lists.common.keys()):
        for rank, key in enumerate(lists.common[language]):
            rates[key] = max(rates.get(key, 0.0), TOP_WORD_RATE / (rank + RANK_OFFSET))
    return rates


def word_foreignness(census: Census, lists: Lists, languages: tuple[str, ...], known: set[int]) -> dict[int, float]:
    """The log of each word's rate in other languages over its rate in the model's, for `known` and listed words."""
    at_home = listed_rates(lists, set(languages))
    abroad = listed_rates(lists, lists.common.keys() - set(languages)) if languages else {}
    odds = {}
    for key in known | at_home.keys() | abroad.keys():
        expected = PRIOR_WORDS * at_home.get(key, UNLISTED_RATE)
        home_rate = (census.counts.get(key, 0) + expected) / (census.total + PRIOR_WORDS)
        foreign_rate = abroad.get(key, LOAN_RATE) + LOAN_SHARE * home_rate
        if key in at_home or key not in abroad:
            most = KNOWN_WORD
        else:
            most = STRONGEST if len(lists.spellings[key]) > 1 else SINGLE_LETTER
        odds[key] = min(math.log(foreign_rate / home_rate), most)
    return odds


def new_word_foreignness(census: Census) -> float:
    """The log odds that an unseen word is foreign. They grow with the corpus, which then lacks fewer of its own."""
    return min(max(math.log(FOREIGN_NEW_WORD_RATE / census.new_word_rate), 0.0), NEW_WORD)
