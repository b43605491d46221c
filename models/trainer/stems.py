"""NLTK's Porter stemmer, spared the words and steps that it would leave alone. It is the slowest part of `nb`."""

import re

from nltk.stem.porter import PorterStemmer

HAS_ENDING = re.compile(r"[a-z]*(?:[sey]|ed|ing|al|er|ic|nt|ion|ou|ism|ful|ll|or|i)")


class _Porter(PorterStemmer):  # type: ignore[misc]
    """Each of these steps tries a long list of endings, which all finish in one of a few pairs of letters."""

    def _step2(self, word: str) -> str:
        return super()._step2(word) if word[-2:] in "al ci er li on or sm ss ti gi" else word

    def _step3(self, word: str) -> str:
        return super()._step3(word) if word[-2:] in "te ve ze ti al ul ss" else word

    def _step4(self, word: str) -> str:
        return super()._step4(word) if word[-2:] in "al ce er ic le nt on ou sm te ti us ve ze" else word


_porter = _Porter().stem


def english_stem(word: str) -> str:
    if word.endswith("n't"):
        return word.replace("'", "")
    return str(_porter(word)) if HAS_ENDING.fullmatch(word) else word
