"""Finds where texts mention topics, in about the same time for a hundred topics as for one."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from ahocorasick_rs import AhoCorasick

Mentions = dict[str, list[str]]
"""The topics that one text mentions, each with the words that do so, as they are written there."""

# Letters and digits of the scripts that put spaces between words.
_WORDLIKE = r"[^\W_\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff]"
WORD_EDGE = re.compile(rf"(?<!{_WORDLIKE})|(?!{_WORDLIKE})")
_START_IN_TAG = re.compile(r"(?<=[#@_])|(?<=[a-z0-9])(?=[A-Z])")
_END_IN_TAG = re.compile(r"(?<=[a-z])(?=[A-Z0-9])")
_OPEN_TAG = re.compile(r"[#@]\w*\Z")
LONGEST_TAG = 140


class MentionFinder:
    """Matches whole words in any letter case. `#AcmeFail` and `@acme_help` have the word acme; `pacmen` has not."""

    def __init__(self, topics: Mapping[str, Sequence[str]]) -> None:
        """`topics` has each topic's terms."""
        by_first_word = defaultdict(list)
        for name, terms in topics.items():
            for words in filter(None, (_folded(term).split() for term in terms)):
                by_first_word[words[0]].append((name, re.compile(r"[\s_-]*".join(map(re.escape, words)))))
        self._first_words = AhoCorasick(list(by_first_word))
        self._terms = list(by_first_word.values())
        self._order = {name: place for place, name in enumerate(topics)}

    def find(self, texts: Sequence[str]) -> dict[int, Mentions]:
        """By row, for the texts that mention any topic. One search of the batch finds where a term could start."""
        joined = "\0".join(texts)
        folded, starts = _folded(joined), [0, *accumulate(len(text) + 1 for text in texts)]
        found: defaultdict[int, Mentions] = defaultdict(dict)
        for number, start, _ in self._first_words.find_matches_as_indexes(folded, overlapping=True):
            for name, term in self._terms[number]:
                if (match := term.match(folded, start)) and _is_whole(joined, start, match.end()):
                    words = found[bisect_right(starts, start) - 1].setdefault(name, [])
                    if (written := joined[start : match.end()]) not in words:
                        words.append(written)
        return {row: self._in_order(mentions) for row, mentions in found.items()}

    def _in_order(self, mentions: Mentions) -> Mentions:
        if len(mentions) == 1:
            return mentions
        return {name: mentions[name] for name in sorted(mentions, key=self._order.__getitem__)}


def _folded(text: str) -> str:
    """Every character keeps its position. İ is the one letter whose lower case is longer."""
    return text.replace("İ", "i").lower().replace("’", "'").replace("ς", "σ")


def _is_whole(text: str, start: int, end: int) -> bool:
    """Whether a span is whole words. Inside a tag or a handle, a capital starts a word too."""
    ends_word = WORD_EDGE.match(text, end)
    if ends_word and WORD_EDGE.match(text, start):
        return True
    if not (_START_IN_TAG.match(text, start) and (ends_word or _END_IN_TAG.match(text, end))):
        return False
    return bool(_OPEN_TAG.search(text, max(start - LONGEST_TAG, 0), start))
