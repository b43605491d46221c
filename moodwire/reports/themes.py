"""Themes: phrases of one to three words that are much commoner in some texts than in the others.

A phrase is ranked by its log odds ratio in standard errors, with a prior that pulls both sides toward its overall
rate (Monroe, Colaresi and Quinn 2008). A text counts once however often it has the phrase.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwire.reports.figures import Theme
from moodwire.reports.phrases import phrases_in
from moodwire.reports.rows import gist_hash

THEMES = 8
EXAMPLES = 3
CANDIDATES = 250
FEWEST_TEXTS = 3
SMALLEST_RATIO = 2
SMALLEST_Z = 1.7
PRIOR_SHARE = 0.1
PHRASE_BONUS = 1.5
"""Several words are rarer than one, and so weaker evidence, but they say far more."""
SMALLEST_BESIDE_FIRST = 0.03
SAME_POSTS = 0.5
"""Two phrases are one theme if this share of the rarer one's texts also have the other."""
NAMING_SHARE = 0.3
"""A longer phrase names a theme if it is in this share of the theme's texts: `on hold` says more than `hold`."""

Mask = NDArray[np.bool_]


class Phrases:
    """An index of the phrases in some distinct texts, from which the themes of any part of them can be read."""

    def __init__(self, texts: pl.Series, ignore: Iterable[str] = ()) -> None:
        """No phrase has a word of `ignore`, such as a topic's own terms. Earlier texts are preferred as examples."""
        self._texts = texts
        found = phrases_in(texts, ignore).filter(pl.len().over("phrase") >= FEWEST_TEXTS).sort("phrase", "row")
        runs = found["phrase"].rle().struct.unnest()
        self._names: list[str] = runs["value"].to_list()
        self._ends = np.concatenate([[0], runs["len"].to_numpy().cumsum(dtype=np.int64)])
        self._rows = found["row"].to_numpy()
        self._words = runs["value"].str.count_matches(" ").to_numpy() + 1

    def themes(self, inside: Mask, *outsides: Mask, most: int = THEMES, scale: float = 1) -> list[Theme]:
        """The themes against any of `outsides`. If the texts are a sample, each stands for `scale` texts."""
        if not self._names or not inside.any():
            return []
        here = self._count(inside)
        strengths = [_strength(here, int(inside.sum()), self._count(one), int(one.sum())) for one in outsides]
        strength = np.max(strengths, axis=0) * np.where(self._words > 1, PHRASE_BONUS, 1)
        best = np.lexsort((-self._words, -strength))[:CANDIDATES]
        rows = {phrase: self._rows_with(phrase, inside) for phrase in best[strength[best] > 0].tolist()}
        return [
            Theme(self._names[phrase], round(len(rows[phrase]) * scale), self._examples(rows[phrase]))
            for phrase in self._merged(rows, most)
        ]

    def _count(self, among: Mask) -> NDArray[np.int64]:
        return np.asarray(np.add.reduceat(among[self._rows], self._ends[:-1], dtype=np.int64))

    def _rows_with(self, phrase: int, among: Mask) -> set[int]:
        rows = self._rows[self._ends[phrase] : self._ends[phrase + 1]]
        return set(rows[among[rows]].tolist())

    def _merged(self, rows: dict[int, set[int]], most: int) -> list[int]:
        """One phrase for each theme, out of candidates that are in order of strength."""
        chosen: list[int] = []
        for phrase in rows:
            phrase = self._fullest(phrase, rows)
            if not any(self._is_same_theme(phrase, other, rows) for other in chosen):
                chosen.append(phrase)
            if len(chosen) == most:
                break
        chosen.sort(key=lambda phrase: -len(rows[phrase]))
        return [phrase for phrase in chosen if len(rows[phrase]) >= SMALLEST_BESIDE_FIRST * len(rows[chosen[0]])]

    def _fullest(self, phrase: int, rows: dict[int, set[int]]) -> int:
        """A word grows into a phrase readily, but two words into three only if they seldom stand alone."""
        share = NAMING_SHARE if self._words[phrase] == 1 else 2 * NAMING_SHARE
        longer = [other for other in rows if other != phrase and self._is_within(phrase, other)]
        fullest = max(longer, key=lambda other: len(rows[other]), default=None)
        if fullest is None or len(rows[fullest]) < share * len(rows[phrase]):
            return phrase
        return self._fullest(fullest, rows)

    def _is_within(self, phrase: int, other: int) -> bool:
        return f" {self._names[phrase]} " in f" {self._names[other]} "

    def _is_same_theme(self, phrase: int, other: int, rows: dict[int, set[int]]) -> bool:
        if _stem(self._names[phrase]) == _stem(self._names[other]):
            return True
        return len(rows[phrase] & rows[other]) > SAME_POSTS * min(len(rows[phrase]), len(rows[other]))

    def _examples(self, rows: set[int]) -> list[str]:
        return self._texts.gather(sorted(rows)[:EXAMPLES]).to_list()


def find_themes(
    inside: Sequence[str], outside: Sequence[str], ignore: Iterable[str] = (), most: int = THEMES
) -> list[Theme]:
    """The themes of some texts against others. Copies count once. Give some tens of thousands of texts at most."""
    texts = pl.DataFrame(
        {"text": [*inside, *outside], "inside": [True] * len(inside) + [False] * len(outside)},
        {"text": pl.String, "inside": pl.Boolean},
    )
    distinct = texts.filter(gist_hash(pl.col("text")).is_first_distinct())
    is_inside = distinct["inside"].to_numpy()
    return Phrases(distinct["text"], ignore).themes(is_inside, ~is_inside, most=most)


def _stem(phrase: str) -> str:
    """Enough to take `delay`, `delays` and `delayed` for one theme."""
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|s|'s)\b", "", phrase)


def _strength(here: NDArray[np.int64], inside: int, there: NDArray[np.int64], outside: int) -> NDArray[np.float64]:
    """Positive for the phrases that can be themes. With nothing to compare with, the commonest are the strongest."""
    if not outside:
        return np.where(here >= FEWEST_TEXTS, here, 0.0)
    rate = (here + there) / (inside + outside)
    log_odds, variance = [], 0.0
    for count, texts in ((here, inside), (there, outside)):
        having = count + PRIOR_SHARE * texts * rate + 0.5
        lacking = texts - count + PRIOR_SHARE * texts * (1 - rate) + 0.5
        log_odds.append(np.log(having / lacking))
        variance += 1 / having + 1 / lacking
    log_ratio = log_odds[0] - log_odds[1]
    z = log_ratio / np.sqrt(variance)
    return np.where((here >= FEWEST_TEXTS) & (log_ratio >= np.log(SMALLEST_RATIO)) & (z >= SMALLEST_Z), z, 0.0)
