"""Finds the column that holds the posts, by its name and by what a sample of the rows has in it."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import Any

from moodwire.admission.names import ANY_TEXT, LIKE_TEXT, TEXT, TITLE, best_named, rank
from moodwire.posts import is_sentiment, words_of

Sample = dict[str, list[Any]]
"""Some rows of a file, as columns. A value inside an object is a column with a dotted name."""

SAMPLE_ROWS = 500
JUDGED_CELLS, JUDGED_CHARACTERS = 100, 300
SENTENCE_WORDS = 4
MANY_TEXTS = 50
"""A column with this many different texts in the sample varies, however often each of them comes."""
DELETED = frozenset(["[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"])
"""What Reddit leaves in place of a text."""
MISSING = frozenset(["", "NA", "N/A", "nan", "NaN", "null", "NULL", "None"])
"""What programs write in a cell that has no value. It says nothing of its column, though a post may read so."""

_NO_WORDS = re.compile(
    r"[ -@\[-`{-~\s]*|(https?|at)://\S*|([a-z\d@_-]++\.)++[a-z]{2,30}(/\S*)?|true|false|yes|no|y|n|nan"
    r"|[\d:.+-]+T[\d:.+-]+Z?",
    re.IGNORECASE,
)
_NO_TEXT = DELETED | MISSING
_JSON = re.compile(r"""\[?\{\s*["']|\[["']""")
_WORD = re.compile(r"(?<![^\s\"'(“])[^\W\d_]+")
_UNSPACED_SENTENCE = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{7}")
_SECONDARY = re.compile(
    r"\b(quoted?|retweet(ed)?|parent|repl(y|ies)|embed|card|flair|alt|label(?= )|html|context|includes|errors?)\b"
)
"""Names of texts that accompany a post."""
_DESCRIBING = re.compile(
    r"\b(user|author|account|owner|profile|bio|product|name|location|address)\b(?! (comment|review|post)\b)"
)
"""Names of what describes a writer or a thing."""


def is_sentence(cell: str) -> bool:
    """Several words, and not all with a capital first, as names and places have."""
    words = _WORD.findall(cell, 0, JUDGED_CHARACTERS)
    if len(words) >= SENTENCE_WORDS and not all(map(str.istitle, words)):
        return not _JSON.match(cell)
    return _UNSPACED_SENTENCE.search(cell, 0, JUDGED_CHARACTERS) is not None


class Content:
    """What one column of the sample holds."""

    def __init__(self, cells: list[Any]) -> None:
        self._cells = cells

    @cached_property
    def texts(self) -> list[str]:
        return [cell for cell in self._cells if isinstance(cell, str) and cell.strip() not in _NO_TEXT]

    @property
    def is_blank(self) -> bool:
        return not self.texts and all(isinstance(cell, str | None) for cell in self._cells)

    @cached_property
    def has_words(self) -> bool:
        """Unlike numbers, flags, links, domains and labels."""
        judged = self.texts[:JUDGED_CELLS]
        wordless = sum(bool(_NO_WORDS.fullmatch(text) or is_sentiment(text)) for text in judged)
        return 2 * wordless <= len(judged) > 0

    @property
    def is_category(self) -> bool:
        """A few single words, over and over."""
        distinct = set(self.texts)
        return 2 * len(distinct) <= len(self.texts) and all(text.isascii() and " " not in text for text in distinct)

    @cached_property
    def varies(self) -> bool:
        """Posts differ from row to row, unlike the name of the product or app that they are about."""
        return len(set(self.texts)) > min(len(self.texts) / 2, MANY_TEXTS)

    @property
    def has_phrases(self) -> bool:
        """Whether most texts have several words, which are no names, though they may be too few for a sentence."""
        words = [_WORD.findall(text, 0, JUDGED_CHARACTERS) for text in self.texts[:JUDGED_CELLS]]
        phrases = sum(len(some) > 1 and not all(map(str.istitle, some)) for some in words)
        return self.varies and self.has_words and 2 * phrases > len(words) and not _JSON.match(self.texts[0])

    @cached_property
    def sentences(self) -> float:
        """About how many different sentences there are, or 0 if those are a small part of the texts."""
        distinct = dict.fromkeys(self.texts if self.varies else ())
        share = sum(map(is_sentence, islice(distinct, JUDGED_CELLS))) / max(min(len(distinct), JUDGED_CELLS), 1)
        return share * len(distinct) if share >= 0.25 else 0


class TextFinder:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._content = {name: Content(cells) for name, cells in sample.items()}
        self._own = [name for name in sample if not _accompanies(name)]

    def guesses(self) -> list[str]:
        """For when no name tells: one column if the choice is plain, and otherwise those that it lies between."""
        return self.by_content() or self._by_name_alone() or self._by_phrases()

    def by_name(self) -> list[str]:
        """Columns that are named as texts are, and that hold words."""
        named = [name for name in self._own if rank(name, (*TEXT, *LIKE_TEXT)) is not None]
        filled = [name for name in named if self._content[name].has_words and self._is_varied_enough(name)]
        if found := _surest(filled):
            return self._strongest(found)
        # Posts that so far have only a title, as links on Reddit do.
        empty = _surest(name for name in named if self._content[name].is_blank and rank(name, TEXT) is not None)
        return [name for name in empty if (title := self.title_of(name)) and self._content[title].sentences]

    def by_content(self) -> list[str]:
        """Columns of sentences, or else a title."""
        names = [name for name in self._own if not _DESCRIBING.search(words_of(name))]
        prose = [name for name in names if self._content[name].sentences]
        bodies = [name for name in prose if rank(name, TITLE) is None]
        return self._strongest(bodies or prose)

    def _is_varied_enough(self, name: str) -> bool:
        """A column that is named for texts may repeat them, unless they are single words or there is only one."""
        content = self._content[name]
        is_constant = len(set(content.texts)) == 1 and rank(name, TEXT[:2]) is None
        return content.varies or not (content.is_category or is_constant)

    def _by_phrases(self) -> list[str]:
        return [name for name in self._own if not is_about_others(name) and self._content[name].has_phrases]

    def _by_name_alone(self) -> list[str]:
        """A fitting name, with nothing better in sight. Only `text` and `full_text` may hold mere numbers."""
        return _surest(
            name
            for name, content in self._content.items()
            if rank(name, ANY_TEXT) is not None
            and (content.has_words or content.is_blank or rank(name, TEXT[:2]) is not None)
            and (content.varies or content.is_blank or rank(name, TITLE) is None)
            and not any(isinstance(cell, list) for cell in self._sample[name])
        )

    def _strongest(self, names: list[str]) -> list[str]:
        """Leaves out a column that repeats another, or has far fewer sentences, unless they take turns."""
        if len(names) < 2 or self.take_turns(names):
            return names
        most = max(self._content[name].sentences for name in names)
        different = {tuple(self._content[name].texts): name for name in reversed(names)}.values()
        return [name for name in names if name in different and 3 * self._content[name].sentences >= most]

    def take_turns(self, names: list[str]) -> bool:
        """Whether no record has more than one of these keys, as in a file of both posts and comments."""
        rows = list(zip(*(self._sample[name] for name in names), strict=True))
        return bool(rows) and all(len(row) - row.count(None) <= 1 for row in rows)

    def title_of(self, body: str) -> str | None:
        """The column of the posts' own titles. A product's or a film's title would repeat from row to row."""
        beside = [name for name in self._sample if name != body and name.count(".") == body.count(".")]
        for title in best_named(beside, TITLE, near=body)[:1]:
            pairs = {
                (str(one), str(other))
                for one, other in zip(self._sample[title], self._sample[body], strict=True)
                if one
            }
            if self._content[title].has_words and 2 * len({one for one, _ in pairs}) > len(pairs):
                return title
        return None

    def example(self, name: str) -> str:
        return next(iter(self._content[name].texts), "")


def is_about_others(name: str) -> bool:
    """Whether a column's name says that it describes a writer, a thing or another post."""
    return bool(_SECONDARY.search(words_of(name)) or _DESCRIBING.search(words_of(name)))


def _accompanies(name: str) -> bool:
    parents = name.rpartition(".")[0]
    return bool(_SECONDARY.search(words_of(name)) or _DESCRIBING.search(words_of(parents)))


def _surest(names: Iterable[str]) -> list[str]:
    """A usual name beats one that is only like it. Then the least deeply nested wins, and then the more usual."""
    keys = {name: (rank(name, TEXT) is None, name.count("."), rank(name, ANY_TEXT)) for name in names}
    best = min(keys.values(), default=None)
    return [name for name, key in keys.items() if key == best]
