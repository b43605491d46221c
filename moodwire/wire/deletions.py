"""Deletions: which posts must go. docs/formats.md specifies their entries."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from moodwire.admission.names import author_fields
from moodwire.admission.values import as_texts
from moodwire.errors import StreamError
from moodwire.posts import REPOSTED_AUTHOR, Posts, plain_author
from moodwire.times import parse_id

VERSION = "1"
LONGEST_COUNTER = 7
RETWEET = re.compile(r"RT @([\w.@-]*\w)")


class Identity(NamedTuple):
    """What a deletion can know a post by."""

    id: str | None
    author: str | None
    entry: str | None
    """Its input entry, or None for a post that is not on the stream yet."""
    text: str = ""
    repost_of: str | None = None
    """A repost holds its original's text, so whatever names the original covers it too."""
    reposted_author: str | None = None
    numbered: bool = False
    """Whether its id is only a row number."""
    is_guessed: bool = False
    """Whether it was pieced together from an entry that could not be read."""

    @property
    def has_own_id(self) -> bool:
        """Whether its id can be trusted to name no other post: it is neither a row number nor a short counter."""
        return not self.numbered and not is_counter(self.id or "")

    @property
    def original_author(self) -> str | None:
        """For a repost, whose text it holds."""
        return plain_author(self.reposted_author) if self.reposted_author else retweeted_author(self.text)


def identities(posts: Posts) -> list[Identity]:
    """Each post's identity. A result of release 0.1.0 may have a user's own `repost_of`, of any type."""
    ids, entries, *reposts = (as_texts(posts.column(name)) for name in ("id", "entry", "repost_of", REPOSTED_AUTHOR))
    numbered = posts.numbered or [False] * len(posts)
    return list(map(Identity, ids, authors_of(posts), entries, posts.texts, *reposts, numbered))


def authors_of(posts: Posts) -> list[str | None]:
    """Each post's author. Another producer's plain entry keeps its own name for that field, such as `username`."""
    columns = [as_texts(posts.columns[name]) for name in author_fields(tuple(posts.columns))]
    if len(columns) < 2:
        return columns[0] if columns else [None] * len(posts)
    return [next(filter(None, cells), None) for cells in zip(*columns, strict=True)]


def retweeted_author(text: str) -> str | None:
    """Whose text a post repeats, if it starts with `RT @name`."""
    return retweet[1].lower() if (retweet := RETWEET.match(text)) else None


def text_digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())


def is_counter(post_id: str) -> bool:
    """Whether an id is so short that each shop or file may have one like it."""
    return len(post_id) <= LONGEST_COUNTER


def telling_apart(post: Identity) -> tuple[str, str | None, str | None]:
    """What tells a post from others with its id: its author, its text if the id is weak, and a numbered row's entry."""
    text = None if post.has_own_id else post.text
    return plain_author(post.author or ""), text, post.entry if post.numbered else None


def different_posts(copies: Iterable[Identity]) -> list[list[Identity]]:
    """Groups posts that have one id, so that each group is the copies and versions of one post."""
    groups: dict[object, list[Identity]] = {}
    for post in copies:
        groups.setdefault(telling_apart(post), []).append(post)
    if len(groups) == 2 and (anonymous := groups.pop(("", None, None), None)):  # one source left the author out
        return [[*known, *anonymous] for known in groups.values()]
    return list(groups.values())


class Deletion(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Covers the posts with its `id`, or else by its `author`, and their reposts. Its other fields narrow that."""

    reason: Literal["deleted", "edited", "account", "forgotten"]
    id: str | None = None
    author: str | None = None
    """As `plain_author` spells it."""
    before: str | None = None
    """Only posts whose input entry is lower. A later version of the post stays."""
    entry: str | None = None
    """Only the post in this input entry."""
    key: str | None = None
    """In a copy of the results, only the one with this key."""
    # The rest are never announced.
    after: str | None = None
    """Only posts whose input entry is this or higher."""
    digest: str | None = None
    """Only posts whose text has this digest."""
    row_numbers: bool = False
    """Whether `id` may be a row number. It always may if there is an `entry` or a `digest`."""

    @classmethod
    def from_fields(cls, flat: Sequence[bytes]) -> Self:
        fields = {name.decode(): value.decode() for name, value in zip(flat[::2], flat[1::2], strict=True)}
        if fields.get("v") != VERSION:
            raise StreamError("A deletion in this pipeline was written by a later moodwire. Upgrade.")
        return msgspec.convert(fields, cls, strict=False)

    def fields(self) -> list[str]:
        return ["v", VERSION, *(str(part) for pair in msgspec.to_builtins(self).items() for part in pair)]

    def public(self) -> Self:
        return replace(self, digest=None, row_numbers=False)

    @property
    def lasts(self) -> bool:
        """Whether it also covers posts that are still to come."""
        return not (self.before or self.entry)

    def names(self, post: Identity) -> bool:
        """Whether its id and author are the post's own, and not those of an original that the post repeats."""
        if self.author and self.author != plain_author(post.author or ""):
            return False
        may_be_row = self.row_numbers or self.entry or self.digest
        return bool(self.author) if self.id is None else self.id == post.id and bool(may_be_row or not post.numbered)

    def covers(self, post: Identity) -> bool:
        if self.id is None:
            is_repost = self.author is not None and self.author == post.original_author
        else:
            is_repost = self.id == post.repost_of and not self.entry
        is_same_text = not self.digest or self.digest == text_digest(post.text)
        return (is_repost or self.names(post)) and self._covers_entry(post.entry) and is_same_text

    def _covers_entry(self, entry: str | None) -> bool:
        if entry is None:
            return self.lasts
        return (
            self.entry in (None, entry)
            and (self.before is None or parse_id(entry) < parse_id(self.before))
            and (self.after is None or parse_id(entry) >= parse_id(self.after))
        )


class Deletions:
    """A set of deletions that is quick to test posts against. One thread may add to it while others test."""

    def __init__(self, deletions: Iterable[Deletion] = ()) -> None:
        self._by_id: dict[str | None, list[Deletion]] = {}
        self._by_author: dict[str | None, list[Deletion]] = {}
        for deletion in deletions:
            self.add(deletion)

    def add(self, deletion: Deletion) -> None:
        if deletion.id is not None:
            self._by_id.setdefault(deletion.id, []).append(deletion)
        elif deletion.author is not None:
            self._by_author.setdefault(deletion.author, []).append(deletion)

    def covering(self, post: Identity) -> list[Deletion]:
        named = self._by_id.get(post.id, [])
        if post.repost_of:
            named = named + self._by_id.get(post.repost_of, [])
        if self._by_author:
            for author in {plain_author(post.author or ""), post.original_author}:
                named = named + self._by_author.get(author, [])
        return [deletion for deletion in named if deletion.covers(post)]

    def rows_in(self, posts: Posts) -> set[int]:
        """The rows that are covered. Nearly every batch has none, which a few set operations show."""
        names_id = self._by_id and self._by_id.keys() & {*posts.column("id"), *posts.columns.get("repost_of", ())}
        if not names_id and not (self._by_author and self._names_author(posts)):
            return set()
        return {row for row, post in enumerate(identities(posts)) if self.covering(post)}

    def left_of(self, posts: Posts) -> Posts:
        return posts.without(self.rows_in(posts))

    def _names_author(self, posts: Posts) -> bool:
        authors = map(plain_author, filter(None, {*authors_of(posts), *as_texts(posts.column(REPOSTED_AUTHOR))}))
        retweeted = (retweeted_author(text) for text in posts.texts if "RT @" <= text < "RT A")
        return not self._by_author.keys().isdisjoint([*authors, *retweeted])
