"""Posts whose text is kept apart from the streams: those that people labelled, and alerts' examples and themes.

They are JSON documents in the hash `quotes`. Each says which post it quotes, so that an erasure can find it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar

import msgspec

from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.wire.deletions import Identity

VERSION = 1
CHANGES = "changes"
"""The one field that is no quote. It counts the changes, so that a reader can tell when to read again."""


class Quote(msgspec.Struct, kw_only=True):
    v: int = VERSION
    id: str | None = None
    author: str | None = None
    entry: str | None = None
    """The input entry that the post came in."""
    text: str
    repost_of: str | None = None
    reposted_author: str | None = None
    numbered: bool = False

    @classmethod
    def of(cls, post: Identity, longest: int, **more: Any) -> Self:
        """Quotes the start of a post. `more` has the fields that a subclass adds."""
        named = {
            name: getattr(post, name) for name in ("id", "author", "entry", "repost_of", "reposted_author", "numbered")
        }
        return cls(text=post.text[:longest], **named, **more)

    @property
    def identity(self) -> Identity:
        return Identity(
            self.id, self.author, self.entry or "0-0", self.text, self.repost_of, self.reposted_author, self.numbered
        )


Kind = TypeVar("Kind", bound=Quote)


@script("quotes.lua", repair=False)
def write_quotes(first: Partition, /, *, kept: dict[str, str], dropped: list[str]) -> None:
    """Stores and drops quotes, and counts the change."""


def as_documents(quotes: Mapping[str, Quote]) -> dict[str, str]:
    return {name: msgspec.json.encode(quote).decode() for name, quote in quotes.items()}


def keep(store: Store, quotes: Mapping[str, Quote]) -> None:
    """Stores quotes. A quote's name is its kind, a colon, and whatever tells it from others of that kind."""
    write_quotes(store.first, kept=as_documents(quotes), dropped=[])


def drop(store: Store, names: Collection[str]) -> None:
    if names:
        write_quotes(store.first, kept={}, dropped=list(names))


def fetch(store: Store, names: Sequence[str], kind: type[Kind]) -> list[Kind | None]:
    stored = store.first.call("HMGET", store.first.keys.quotes, *names) if names else []
    return [value and msgspec.json.decode(value, type=kind) for value in stored]


def scan(store: Store, pattern: str, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
    """The quotes whose names match, a page at a time. One may come twice."""
    for name, value in store.first.scan(store.first.keys.quotes, pattern):
        yield name, msgspec.json.decode(value, type=kind)


def changes(store: Store) -> int:
    return int(store.first.call("HGET", store.first.keys.quotes, CHANGES) or 0)
