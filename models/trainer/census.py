"""The trainer's first pass: which words the corpus has, and how often."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moodwire.models.text.alphabet import SCRIPT_LIMIT, Alphabet
from moodwire.models.text.scanner import SIGN
from moodwire.models.text.table import Keys
from moodwire.models.text.texts import scan_texts
from moodwire.models.trainer.corpus import Corpus

SIEVE_SIZE = 1 << 18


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
    """Where each key belongs among the ordered ones, and whether it is there."""
    places = np.searchsorted(ordered, keys)
    if not len(ordered):
        return places, np.zeros(len(keys), np.bool_)
    return places, ordered.take(places, mode="clip") == keys


def find_examples(keys: Keys, wanted: Keys) -> NDArray[np.intp]:
    """The first position in `keys` of each of the ordered keys `wanted`."""
    sieve = np.zeros(SIEVE_SIZE, np.bool_)
    sieve[wanted % SIEVE_SIZE] = True
    likely = np.flatnonzero(sieve[keys % SIEVE_SIZE])  # a filter that spares most keys the search
    distinct, first = np.unique(keys[likely], return_index=True)
    return likely[first[locate(wanted, distinct)[1]]]


SCRIPT_SHARE = 0.02
"""A script with a smaller share of the words is a guest in the corpus."""


@dataclass(frozen=True, slots=True)
class Census:
    spellings: dict[int, str]
    """By key, for the tokens that occur often enough."""
    counts: dict[int, int]
    total: int
    """How many words there are, repeats included."""
    new_word_rate: float
    """The share of a fresh text's words that the model will not know, judged by the rarest words here."""
    scripts: dict[str, float]
    """The corpus's own scripts, with their shares of its words."""


def take_census(corpus: Corpus, alphabet: Alphabet, min_count: int) -> Census:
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
    return Census(
        spellings=spellings,
        counts=dict(zip(spelled.tolist(), tally.counts[tally.counts >= min_count].tolist(), strict=True)),
        total=total,
        new_word_rate=(int(tally.counts[tally.counts <= min_count].sum()) + 1) / (total + 1),
        scripts={script: share for script, share in shares.items() if share >= SCRIPT_SHARE},
    )
