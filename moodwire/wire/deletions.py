"""Deletions: which posts must go. docs/formats.md specifies their entries."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, Self

import msgspec
from xxhash import xxh3_64_hexdigest

from moodwire.admission.values import as_texts
from moodwire.errors import StreamError
from moodwire.posts import Posts, plain_author
from moodwire.times import parse_id

VERSION = "1"


class Identity(NamedTuple):
    """What a deletion can know a post by."""

    id: str | None
    author: str | None
    entry: str | None
    """Its input entry, or None for a post that is not on the stream yet."""
    text: str = ""
    repost_of: str | None = None
    """A repost holds its original's text, so whatever names the original covers it too."""


def text_digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())


class Deletion(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Covers the posts with its `id`, or else by its `author`. The other fields narrow that."""

    reason: Literal["deleted", "edited", "account", "forgotten"]
    id: str | None = None
    author: str | None = None
    before: str | None = None
    """Only posts whose input entry is lower. A later version of the post stays."""
    entry: str | None = None
    """Only the post in this input entry."""
    digest: str | None = None
    """Only posts whose text has this digest. It is never announced."""

    @classmethod
    def from_fields(cls, flat: Sequence[bytes]) -> Self:
        fields = {name.decode(): value.decode() for name, value in zip(flat[::2], flat[1::2], strict=True)}
        if fields.get("v") != VERSION:
            raise StreamError("A deletion in this pipeline was written by a later moodwire. Upgrade.")
        return msgspec.convert(fields, cls)

    def fields(self) -> list[str]:
        return ["v", VERSION, *(part for pair in msgspec.to_builtins(self).items() for part in pair)]

    @property
    def lasts(self) -> bool:
        """Whether it also covers posts that are still to come."""
        return not (self.before or self.entry)

    def covers_entry(self, entry: str | None) -> bool:
        if entry is None:
            return self.lasts
        return self.entry in (None, entry) and (self.before is None or parse_id(entry) < parse_id(self.before))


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
            self._by_author.setdefault(plain_author(deletion.author), []).append(deletion)

    def covering(self, post: Identity) -> list[Deletion]:
        named = self._by_id.get(post.id, [])
        if post.repost_of:
            named = named + self._by_id.get(post.repost_of, [])
        if post.author and self._by_author:
            named = named + self._by_author.get(plain_author(post.author), [])
        return [
            deletion
            for deletion in named
            if deletion.covers_entry(post.entry) and (not deletion.digest or deletion.digest == text_digest(post.text))
        ]

    def rows_in(self, posts: Posts) -> set[int]:
        """The rows that are covered. Nearly every batch has none, which a few set operations show."""
        if not self._by_id and not self._by_author:
            return set()
        ids = self._by_id.keys() & {*posts.columns.get("id", ()), *posts.columns.get("repost_of", ())}
        authors = self._covered_authors(posts.columns.get("author", ())) if self._by_author else set()
        if not ids and not authors:
            return set()
        return {
            row
            for row, post in enumerate(identities(posts))
            if (post.id in ids or post.repost_of in ids or post.author in authors) and self.covering(post)
        }

    def left_of(self, posts: Posts) -> Posts:
        return posts.without(self.rows_in(posts))

    def _covered_authors(self, authors: Iterable[Any]) -> set[str]:
        return {author for author in set(authors) if author and plain_author(author) in self._by_author}


def identities(posts: Posts) -> list[Identity]:
    """A result of release 0.1.0 may have a user's own `repost_of`, of any type."""
    return list(map(Identity, *(as_texts(posts.column(name)) for name in Identity._fields)))
