"""The trainer's first pass: which words the corpus has, and how often."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.characters import IS_UPPER, SCRIPT_LIMIT
from moodwire.models.text.scanner import IN_TAG, OPENS_CLAUSE, SIGN
from moodwire.models.text.texts import scan_texts
from moodwire.models.trainer.corpus import Corpus
from moodwire.models.trainer.key_counts import KeyCounts, find_examples, locate

NAME_SHARE = 0.6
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


def find_names(corpus: Corpus, alphabet: Alphabet) -> set[int]:
    """The words that, inside a sentence, are mostly written like a name."""
    inside, capitalised = Counter[int](), Counter[int]()
    for part in corpus:
        scanned = scan_texts(part.texts, alphabet)
        tokens = np.delete(scanned.tokens, scanned.offsets[scanned.offsets < len(scanned.tokens)])
        tokens = tokens[tokens["marks"] & (SIGN | IN_TAG | OPENS_CLAUSE) == 0]
        first, second = (IS_UPPER[scanned.data[tokens["start"] + offset]].astype(bool) for offset in (0, 1))
        inside.update(tokens["key"][~second].tolist())
        capitalised.update(tokens["key"][first & ~second].tolist())
    return {key for key, count in capitalised.items() if count > NAME_SHARE * (inside[key] + 1)}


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
