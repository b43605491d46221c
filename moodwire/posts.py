"""Posts: their fields, their limits, and the spelling of their labels. A batch of them is a few columns."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Self

Value = str | int | float | bool | None
Post = dict[str, Value]

FEDIVERSE_FIELD = "fediverse_uri"
"""A Mastodon post's address, which is the same on every server, as its id and its author's name are not."""
REPOSTED_AUTHOR = "reposted_author"
"""Whose text a repost holds, so that forgetting that author reaches it."""
TEXT_FIELDS = (
    *("id", "text", "created_at", "author", "lang", "url", "topics", "repost", "repost_of", "truth"),
    FEDIVERSE_FIELD,
    REPOSTED_AUTHOR,
)
"""Fields with a meaning, always strings. `topics` is comma-separated, and `repost` is "true" or absent."""
TIME_FIELD = "moodwire_time"
"""When a post was written, in Unix seconds. Charts and counts go by it; without it, they go by arrival."""
NUMBERED_FIELD = "moodwire_numbered"
"""How `Posts.numbered` is written in a stream's entry or in a file."""
MENTIONS_FIELD = "moodwire_mentions"
"""For a post about several topics: the words that name each in its text, as a JSON object. It stays out of results."""
RESULT_FIELDS = ("label", "confidence", "score", "model", "entry", "reason", "probabilities", "toward", "key")

MAX_TEXT_BYTES = 1 << 20
"""The longest text, in UTF-8."""
MAX_POST_BYTES = 2 << 20
"""The most that all the fields of one post may hold."""
MAX_FIELDS = 512
MAX_TOPICS = 100
"""That can be tracked, or counted apart. Further ones still reach their results."""
MAX_TOPIC_LENGTH = 64
LATEST_SECONDS = 4_102_444_800
"""The year 2100. No post is dated later."""

SHORT_FORMS = {"pos": "positive", "neg": "negative", "neu": "neutral", "neut": "neutral"}

_NOT_LETTERS = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)([.,]0*)?")


@dataclass(frozen=True, slots=True)
class Posts:
    """Columns of equal length, by field name. `text` is always there; None stands for a field that a post lacks."""

    columns: dict[str, list[Any]]
    numbered: list[bool] | None = None
    """Whether each post's id is only a row number, which tells nothing about which post it is. None if no id is."""

    @classmethod
    def from_marked(cls, columns: Mapping[str, list[Any]]) -> Self:
        """Reads columns as a stream or a file has them, with NUMBERED_FIELD among them. `marked` is the way back."""
        others = dict(columns)
        marks = others.pop(NUMBERED_FIELD, ())
        yes = {mark for mark in set(marks) if is_repost(mark)}
        return cls(others, list(map(yes.__contains__, marks)) if yes else None)

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, Value]]) -> Self:
        names = dict.fromkeys(chain(["text"], chain.from_iterable(rows)))
        return cls({name: [row.get(name) for row in rows] for name in names})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        columns: dict[str, list[Any]] = {name: [] for part in parts for name in part.columns} or {"text": []}
        for part in parts:
            for name, column in columns.items():
                column += part.column(name)
        if not any(part.numbered for part in parts):
            return cls(columns)
        return cls(columns, list(chain.from_iterable(part.numbered or [False] * len(part) for part in parts)))

    def marked(self) -> dict[str, list[Any]]:
        """The columns to write to a stream or a file, with NUMBERED_FIELD if some id is a row number."""
        if not self.numbered or not any(self.numbered):
            return self.columns
        marks = self.numbered if all(self.numbered) else [mark or None for mark in self.numbered]
        return self.columns | {NUMBERED_FIELD: marks}

    def with_columns(self, columns: dict[str, list[Any]]) -> Self:
        """The same posts, with these columns in place of all that they have."""
        return type(self)(columns, self.numbered)

    @property
    def texts(self) -> list[str]:
        return self.columns["text"]

    def column(self, name: str) -> list[Any]:
        return self.columns.get(name) or [None] * len(self)

    def reposts(self) -> list[bool]:
        """Whether each post is marked as a repost, or starts as a retweet does."""
        # Just the texts that start with "RT @" sort between these two. It is twice as quick as `startswith`.
        retweets = ["RT @" <= text < "RT A" for text in self.texts]
        if not (marks := self.columns.get("repost")):
            return retweets
        yes = {mark for mark in set(marks) if is_repost(mark)}
        return [is_retweet or mark in yes for is_retweet, mark in zip(retweets, marks, strict=True)]

    def take(self, rows: Sequence[int]) -> Self:
        columns = {name: [column[row] for row in rows] for name, column in self.columns.items()}
        return type(self)(columns, self.numbered and [self.numbered[row] for row in rows])

    def without(self, rows: Collection[int]) -> Self:
        return self.take([row for row in range(len(self)) if row not in rows]) if rows else self

    def rows(self) -> Iterator[Post]:
        for values in zip(*self.columns.values(), strict=True):
            yield {name: value for name, value in zip(self.columns, values, strict=True) if value is not None}

    def __getitem__(self, rows: slice) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return type(self)(columns, self.numbered and self.numbered[rows])

    def __len__(self) -> int:
        return len(self.texts)


@lru_cache(maxsize=1024)
def _folded(name: str) -> str:
    return _NOT_LETTERS.sub("", name).casefold() or name


@lru_cache(maxsize=1024)
def words_of(name: str) -> str:
    """Makes `user.createdAt` into `user created at`."""
    return _NOT_LETTERS.sub(" ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])).lower().strip()


def find_names(names: Collection[str], given: str) -> list[str]:
    """The columns that a user could mean: the same name, else one that folds alike, else a path that ends in it."""
    if given in names:
        return [given]
    alike = [name for name in names if fold(name) == fold(given)]
    return alike or [name for name in names if name.endswith(f".{given}")]


def fold(name: str) -> str:
    """Makes `Tweet ID`, `tweet_id` and `tweetId` the same."""
    return _folded(name) if len(name) < 100 else name


def passing_names(names: Iterable[str]) -> list[str]:
    """The names under which input fields reach a result: one that a result uses itself gains `input_`."""
    given = list(names)
    passed = []
    for name in given:
        if name in RESULT_FIELDS:
            while name in RESULT_FIELDS or name in given:
                name = f"input_{name}"
        passed.append(name)
    return passed


def plain_author(author: str) -> str:
    """Authors are compared in this form."""
    return author.strip().lower().removeprefix("@")


def is_repost(mark: object) -> bool:
    """Whether a `repost` field says yes, however its producer spells that."""
    return str(mark).strip().lower() in ("true", "yes", "y", "t", "1", "1.0")


class Spelling:
    """Applies a label map, whose keys are labels or ranges such as `1-2`. An empty meaning leaves a label out."""

    def __init__(self, label_map: Mapping[str, str]) -> None:
        self._meanings = {_plain(given): _plain(meant) for given, meant in label_map.items()}
        self._ranges = [(ends, meant) for given, meant in self._meanings.items() if (ends := label_range(given))]

    def label(self, cell: str | None) -> str | None:
        plain = _plain(cell or "")
        meaning = self._meaning(plain)
        return (plain if meaning is None else meaning) or None

    def is_bare_number(self, cell: str | None) -> bool:
        """A number that the label map does not explain: 2 is neutral in one corpus and positive in the next."""
        plain = _plain(cell or "")
        return self._meaning(plain) is None and _NUMBER.fullmatch(plain) is not None

    def _meaning(self, plain: str) -> str | None:
        if plain in self._meanings or not _NUMBER.fullmatch(plain):
            return self._meanings.get(plain)
        number = float(plain.replace(",", "."))
        return next((meant for (low, high), meant in self._ranges if low <= number <= high), None)


def label_range(given: str) -> tuple[float, float] | None:
    """The ends of `1-2` or `-1--0.05`, which both belong to the range."""
    ends = re.fullmatch(r"([+-]?\d*\.?\d+) ?(?:-|–|\.\.) ?([+-]?\d*\.?\d+)", given)
    return (float(ends[1]), float(ends[2])) if ends else None


def is_sentiment(cell: str) -> bool:
    return len(cell) < 20 and _plain(cell) in SHORT_FORMS.values()


def _plain(cell: str) -> str:
    word = unicodedata.normalize("NFKC", cell).strip().lower().removesuffix(".")
    whole = _WHOLE_NUMBER.fullmatch(word)
    return whole[1] if whole else SHORT_FORMS.get(word, word)
