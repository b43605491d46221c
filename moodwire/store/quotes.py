"""Posts whose text is kept apart from the streams: those that people labelled, and alerts' examples.

They are JSON documents in the hash `quotes`. Each says which post it quotes, so that an erasure can find it.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

import msgspec

from moodwire.store.pipeline import Store

VERSION = 1
CHANGES = "changes"
"""The one field that is no quote. It counts the changes, so that a reader can tell when to read again."""
RELEASED_EXAMPLE_LENGTH = 280


class Quote(msgspec.Struct, kw_only=True):
    v: int = VERSION
    id: str | None = None
    author: str | None = None
    entry: str | None = None
    """The input entry that the post came in."""
    text: str
    repost_of: str | None = None


Kind = TypeVar("Kind", bound=Quote)


def keep(store: Store, quotes: Mapping[str, Quote]) -> None:
    """A quote's name is its kind, a colon, and whatever tells it from others of that kind."""
    if quotes:
        fields = (part for name, quote in quotes.items() for part in (name, msgspec.json.encode(quote)))
        _change(store, "HSET", *fields)


def drop(store: Store, names: Collection[str]) -> None:
    if names:
        _change(store, "HDEL", *names)


def fetch(store: Store, names: Sequence[str], kind: type[Kind]) -> list[Kind | None]:
    stored = store.first.call("HMGET", store.first.keys.quotes, *names) if names else []
    return [value and msgspec.json.decode(value, type=kind) for value in stored]


def scan(store: Store, pattern: str, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
    """The quotes whose names match, a page at a time. One may come twice."""
    for name, value in store.first.scan(store.first.keys.quotes, pattern):
        yield name, msgspec.json.decode(value, type=kind)


def erase(store: Store, is_gone: Callable[[Quote], bool]) -> int:
    """Drops every quote of a post that is gone, and returns how many there were."""
    names = {name for name, quote in scan(store, "*:*", Quote) if is_gone(quote)}
    drop(store, names)
    return len(names)


def erase_unnamed(store: Store, texts: Collection[str]) -> None:
    """Drops the alerts' examples from release 0.1.0 that quote these texts.

    Those have no id, only the start of a text. They are in the alerts' book until a dashboard moves them here.
    """
    starts, first = {text[:RELEASED_EXAMPLE_LENGTH] for text in texts if text}, store.first
    if not starts:
        return
    drop(store, {name for name, quote in scan(store, "example:*", Quote) if quote.id is None and quote.text in starts})
    book = msgspec.json.decode(first.call("HGET", first.keys.alerts, "book") or b"{}")
    alerts = [*book.get("active", {}).values(), *(event["alert"] for event in book.get("events", ()))]
    if quoting := [alert for alert in alerts if not starts.isdisjoint(alert.get("examples", ()))]:
        for alert in quoting:
            alert["examples"] = [text for text in alert["examples"] if text not in starts]
        first.call("HSET", first.keys.alerts, "book", msgspec.json.encode(book))


def changes(store: Store) -> int:
    return int(store.first.call("HGET", store.first.keys.quotes, CHANGES) or 0)


def _change(store: Store, command: str, *arguments: str | bytes) -> None:
    store.first.call(command, store.first.keys.quotes, *arguments)
    store.first.call("HINCRBY", store.first.keys.quotes, CHANGES, 1)
