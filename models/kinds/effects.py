"""Explaining a network's label by each word's effect: how far the log odds fall when the word is unknown to it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from moodwire.models.classifier import Explanation
from moodwire.models.text.alphabet import Alphabet
from moodwire.models.text.features import Codes
from moodwire.models.text.scanner import NAMED
from moodwire.models.text.subjects import MARK
from moodwire.models.text.texts import Scanned, scan_texts

Scoring = Callable[[Scanned], tuple[NDArray[np.float64], Codes]]
"""Gives each text's log odds for every label, and its code."""

MOST_TOKENS = 1 << 20
"""A text is read again for each distinct word, up to so many tokens in all. Later words count as part of the bias."""


def explain_by_effects(text: str, alphabet: Alphabet, score: Scoring, labels: tuple[str, ...]) -> Explanation | None:
    """`bias` is what the words' weights leave of the log odds of the best label against the next."""
    scanned = scan_texts([text], alphabet)
    (whole,), (code,) = score(scanned)
    if code < 0:
        return None
    best, second = np.argsort(-whole, kind="stable")[:2]
    log_odds = float(whole[best] - whole[second])
    spellings = np.array(scanned.spellings(slice(None)), object)
    unnamed = np.flatnonzero((scanned.tokens["marks"] & NAMED == 0) & (spellings != MARK))
    _, firsts = np.unique(scanned.tokens["key"][unnamed], return_index=True)
    tried = unnamed[np.sort(firsts)][: max(MOST_TOKENS // len(scanned.tokens), 1)]
    without, _ = score(_each_unknown(scanned, tried))
    effects = (log_odds - (without[:, best] - without[:, second])).round(6).tolist()
    words = sorted(zip(spellings[tried], effects, strict=True), key=lambda word: -abs(word[1]))
    return {
        "for": labels[best],
        "against": labels[second],
        "log_odds": round(log_odds, 6),
        "bias": round(log_odds - sum(effects), 6),
        "words": [{"word": word, "weight": effect} for word, effect in words if effect],
    }


def _each_unknown(scanned: Scanned, tried: NDArray[np.intp]) -> Scanned:
    """A copy of one text for each of the tokens `tried`, in which that word is a name wherever it occurs."""
    copies = np.tile(scanned.tokens, (len(tried), 1))
    chosen = copies["key"] == scanned.tokens["key"][tried, np.newaxis]
    copies["marks"][chosen] |= NAMED
    return Scanned(scanned.data, copies.ravel(), np.arange(len(tried) + 1) * len(scanned.tokens))
