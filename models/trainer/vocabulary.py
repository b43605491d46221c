"""Building a text pipeline for a corpus: its words, their terms, and the pairs of terms."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from moodwire.models.text.alphabet import build_alphabet
from moodwire.models.text.features import CONTRAST, NEGATOR, NO_PAIR, PLAIN, SILENT, STRETCH, WORD, Words
from moodwire.models.text.pipeline import TextPipeline, TextSettings
from moodwire.models.text.table import ABSENT, Keys
from moodwire.models.text.texts import scan_texts
from moodwire.models.trainer.census import Census, take_census
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.languages import ENGLISH, detect_languages, new_word_foreignness, word_foreignness
from moodwire.models.trainer.lists import Lists, read_lists, single_tokens
from moodwire.models.trainer.tally import Tally

GRADE_CUTS = (0.4, 0.8, 1.4, 2.0, 2.6)
LEFT_OUT = re.compile(rf"([a-z])\1{{{STRETCH - 1}}}|\d{{5}}|^.{{41}}|^http..")
"""Stretched words, which are looked up squeezed; long numbers and strings, which may identify someone; cut links."""
DOUBLED = re.compile(r"([a-z])\1")
HAS_ENDING = re.compile(r"[a-z]*(?:[sey]|ed|ing|al|er|ic|nt|ion|ou|ism|ful|ll|or|i)")
"""The Porter stemmer changes no other word, and is the slowest part of training."""
SLIP_RATIO = 50
"""A word with a doubled letter, like "soo", is a slip for the word without it if that is so much more frequent."""
SHORTEST_ALIAS = 4


def build_pipeline(
    corpus: Corpus, settings: TextSettings, min_count: int, languages: tuple[str, ...] | None
) -> tuple[TextPipeline, tuple[str, ...]]:
    """Returns the pipeline and its languages, which are detected unless given."""
    alphabet, lists = build_alphabet(), read_lists()
    census = take_census(corpus, alphabet, min_count)
    if languages is None:
        languages = detect_languages(census, lists)
    terms, keys, words = build_words(census, lists, languages)
    odds = new_word_foreignness(census)
    unpaired = TextPipeline(settings, alphabet, tuple(census.scripts), odds, terms, keys, words, np.empty(0, np.uint64))
    return replace(unpaired, pair_keys=frequent_pairs(corpus, unpaired, min_count)), languages


def build_words(census: Census, lists: Lists, languages: tuple[str, ...]) -> tuple[tuple[str, ...], Keys, Words]:
    english = ENGLISH in languages or not languages
    valence = (lists.word_valence if english else {}) | lists.sign_valence
    roles = word_roles(lists, languages or (ENGLISH,))
    candidates = {key: lists.spellings[key] for key in (*valence, *roles)} | census.spellings
    spellings = {key: spelling for key, spelling in candidates.items() if not LEFT_OUT.search(spelling)}

    stem = english_stemmer() if english else str
    stems = {key: stem(spelling) for key, spelling in spellings.items() if roles.get(key) != SILENT}
    terms = tuple(sorted({text for key, text in stems.items() if key in census.counts}))
    numbers = {text: number for number, text in enumerate(terms)}

    wordlike = {key for key, spelling in spellings.items() if spelling[0].isalpha() and key in stems}
    odds = word_foreignness(census, lists, languages, wordlike)
    records = {
        key: (
            numbers.get(stems.get(key, ""), ABSENT),
            odds.get(key, 0.0),
            grade(valence[key]) if key in valence and key not in roles else 0,
            roles.get(key, PLAIN),
        )
        for key in spellings.keys() | odds.keys()
    }
    for alias, key in aliases(spellings, census.counts, protected=valence.keys() | roles.keys()).items():
        if alias in spellings or alias not in records:
            records[alias] = records[key]
    keys = sorted(records)
    words = np.zeros(len(keys), WORD)
    words[:] = [records[key] for key in keys]
    return terms, np.array(keys, np.uint64), words


def word_roles(lists: Lists, languages: tuple[str, ...]) -> dict[int, int]:
    roles = dict.fromkeys(lists.silent, SILENT)
    for language in languages:
        roles |= dict.fromkeys(lists.contrasts.get(language, ()), CONTRAST)
        roles |= dict.fromkeys(lists.negators.get(language, ()), NEGATOR)
    return roles


def grade(valence: float) -> int:
    size = bisect_right(GRADE_CUTS, abs(valence))
    return size if valence > 0 else -size


def english_stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    porter = PorterStemmer().stem

    def stem(word: str) -> str:
        if word.endswith("n't"):
            return word.replace("'", "")
        return str(porter(word)) if HAS_ENDING.fullmatch(word) else word

    return stem


def aliases(spellings: dict[int, str], counts: dict[int, int], protected: set[int]) -> dict[int, int]:
    """Keys that stand for other words: "hapy" for "happy", so that "haaappyyy" is found, and "soo" for "so"."""
    doubled = {key: DOUBLED.sub(r"\1", spelling) for key, spelling in spellings.items() if DOUBLED.search(spelling)}
    squeezed = single_tokens(doubled.values())
    found = {}
    for key in sorted(doubled, key=lambda key: (counts.get(key, 0), key)):  # the most frequent word wins
        if doubled[key] not in squeezed:
            continue
        single, spelling = squeezed[doubled[key]]
        if single not in spellings:
            if len(spelling) >= SHORTEST_ALIAS:
                found[single] = key
        elif key not in protected and counts.get(single, 0) >= SLIP_RATIO * counts[key]:
            found[key] = single
    return found


def frequent_pairs(corpus: Corpus, pipeline: TextPipeline, min_count: int) -> Keys:
    tally = Tally()
    for texts, _ in corpus:
        scanned = scan_texts(texts, pipeline.alphabet)
        pipeline.rows_of(scanned)
        tally.add(scanned.tokens["pair"])
    return tally.keys.compress((tally.counts >= min_count) & (tally.keys != NO_PAIR))
