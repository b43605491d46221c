"""Building a text pipeline for a corpus: its words, their terms, and the pairs of terms."""

import re
from bisect import bisect_right
from collections.abc import Callable, Container

import numpy as np
from msgspec.structs import replace

from moodwire.models.layout import store_records
from moodwire.models.text.features import (
    CONTRAST,
    NEGATOR,
    NO_PAIR,
    PLAIN,
    SILENT,
    STRETCH,
    WORD,
    TextPipeline,
    TextSettings,
    Words,
)
from moodwire.models.text.table import ABSENT, Keys
from moodwire.models.text.texts import scan_texts
from moodwire.models.trainer.census import ENGLISH, Census, KeyCounts
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.lists import Lists, read_lists, single_tokens
from moodwire.models.trainer.names import usual_names
from moodwire.models.trainer.vectors import Encoder, Vectors, common_words, learned_valence, shortened

GRADE_CUTS = (0.4, 0.8, 1.4, 2.0, 2.6)
LEFT_OUT = re.compile(rf"([a-z])\1{{{STRETCH - 1}}}|\d{{5}}|^.{{41}}|^http..")
"""Stretched words, which are looked up squeezed; long numbers and strings, which may identify someone; cut links."""
HAS_MEANING = re.compile(r"^[a-z]\D*$|^[^ -~]")
"""Words and emoji get a vector; numbers, emoticons and punctuation do not."""
DOUBLED = re.compile(r"([a-z])\1")
SLIP_RATIO = 50
"""A word with a doubled letter, like "soo", is a slip for the one without if that is so much more frequent.

It goes the other way too: "realy" is a slip for "really".
"""
SHORTEST_ALIAS = 4
HAS_ENDING = re.compile(r"[a-z]*(?:[sey]|ed|ing|al|er|ic|nt|ion|ou|ism|ful|ll|or|i)")
"""The words that Porter's stemmer may change. It is the slowest part of training `nb`, so it gets no others."""


def build_pipeline(
    corpus: Corpus, census: Census, encoder: Encoder | None = None, by_length: bool = True
) -> tuple[TextPipeline, Vectors | None]:
    """Makes the pipeline, and with an encoder its words' vectors."""
    # An encoder has opinions on people, groups and brands, which a post about them should not inherit.
    names = usual_names(corpus, census.alphabet, census.counts) if encoder else set()
    terms, keys, words, vectors = build_words(census, encoder, names)
    unpaired = TextPipeline(
        settings=TextSettings(by_length=by_length),
        pages=census.alphabet.pages,
        characters=census.alphabet.rows,
        all_scripts=census.alphabet.scripts,
        scripts=census.scripts,
        new_word_foreignness=census.new_word_foreignness,
        terms=terms,
        word_keys=keys,
        word_columns=store_records(words),
        pair_keys=np.empty(0, np.uint64),
        vector_count=0 if vectors is None else len(vectors),
    )
    return replace(unpaired, pair_keys=frequent_pairs(corpus, census, unpaired)), vectors


def build_words(
    census: Census, encoder: Encoder | None, names: set[int]
) -> tuple[tuple[str, ...], Keys, Words, Vectors | None]:
    lists, languages = read_lists(), census.languages
    english = ENGLISH in languages or not languages
    valence = (lists.word_valence if english else {}) | lists.sign_valence
    roles = word_roles(lists, languages or (ENGLISH,))
    listed = {key: lists.spellings[key] for key in (*valence, *roles)}
    unseen = dict(single_tokens(common_words(encoder, english)).values()) if encoder else {}
    candidates = unseen | listed | census.spellings
    # Frequent words come first, so that the weights in most use lie together in the processor's cache.
    by_frequency = sorted(candidates, key=lambda key: (-census.counts.get(key, 0), key))
    spellings = {key: candidates[key] for key in by_frequency if not LEFT_OUT.search(candidates[key])}

    stem = stemmer(english)
    stems = {key: stem(spelling) for key, spelling in spellings.items() if roles.get(key) != SILENT}
    terms = tuple(dict.fromkeys(text for key, text in stems.items() if key in census.counts))
    numbers = {text: number for number, text in enumerate(terms)}

    vectors, places = None, {}
    if encoder:
        meaningful = (
            key for key in stems if HAS_MEANING.search(spellings[key]) and (key in listed or key not in names)
        )
        places = {key: place for place, key in enumerate(meaningful)}
        vectors = shortened(encoder.vectors([spellings[key] for key in places]))
        if english:
            encoder.report("Learning a valence for each word")
            learned = learned_valence(vectors, {places[key]: valence[key] for key in valence.keys() & places})
            valence |= dict(zip(places, learned.tolist(), strict=True)) | lists.sign_valence

    attested = (census.counts.keys() | listed.keys()) & stems.keys()
    odds = census.word_foreignness({key for key in attested if spellings[key][0].isalpha()})
    records = {
        key: (
            numbers.get(stems.get(key, ""), ABSENT),
            places.get(key, ABSENT),
            odds.get(key, 0.0),
            grade(valence[key]) if key in valence and key not in roles else 0,
            roles.get(key, PLAIN),
        )
        for key in spellings.keys() | odds.keys()
    }
    for alias, key in aliases(spellings, census.counts, protected=listed.keys()).items():
        if alias in spellings or alias not in records:
            records[alias] = records[key]
    keys = sorted(records)
    words = np.zeros(len(keys), WORD)
    words[:] = [records[key] for key in keys]
    return terms, np.array(keys, np.uint64), words, vectors


def word_roles(lists: Lists, languages: tuple[str, ...]) -> dict[int, int]:
    roles = dict.fromkeys(lists.silent, SILENT)
    for language in languages:
        roles |= dict.fromkeys(lists.contrasts.get(language, ()), CONTRAST)
        roles |= dict.fromkeys(lists.negators.get(language, ()), NEGATOR)
    return roles


def grade(valence: float) -> int:
    size = bisect_right(GRADE_CUTS, abs(valence))
    return size if valence > 0 else -size


def stemmer(english: bool) -> Callable[[str], str]:
    if not english:
        return str
    from nltk.stem.porter import PorterStemmer  # NLTK takes up to a second to import

    porter = PorterStemmer()

    def english_stem(word: str) -> str:
        if word.endswith("n't"):
            return word.replace("'", "")
        return str(porter.stem(word)) if HAS_ENDING.fullmatch(word) else word

    return english_stem


def aliases(spellings: dict[int, str], counts: dict[int, int], protected: Container[int]) -> dict[int, int]:
    """Finds keys that stand for other words: "hapy" for "happy", so that "haaappyyy" is found, and "soo" for "so"."""
    doubled = {key: DOUBLED.sub(r"\1", spelling) for key, spelling in spellings.items() if DOUBLED.search(spelling)}
    squeezed = single_tokens(doubled.values())
    found = {}
    for key in sorted(doubled, key=lambda key: (counts.get(key, 0), key)):  # the most frequent word wins
        if doubled[key] not in squeezed:
            continue
        single, spelling = squeezed[doubled[key]]
        is_long = len(spelling) >= SHORTEST_ALIAS
        is_slip = single not in protected and counts.get(key, 0) >= SLIP_RATIO * counts.get(single, 1)
        if single in spellings and key not in protected and counts.get(single, 0) >= SLIP_RATIO * counts.get(key, 1):
            found[key] = single
        elif is_long and (single not in spellings or is_slip):
            found[single] = key
    return found


def frequent_pairs(corpus: Corpus, census: Census, pipeline: TextPipeline) -> Keys:
    tally = KeyCounts()
    for part in corpus:
        scanned = scan_texts(part.texts, census.alphabet)
        pipeline.rows_of(scanned)
        tally.add(scanned.tokens["pair"])
    return tally.keys.compress((tally.counts >= census.min_count) & (tally.keys != NO_PAIR))
