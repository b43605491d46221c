"""Tweets as snscrape saved them."""

import msgspec

from moodwire.wire.payloads.common import Found, Platform, x_post


class User(msgspec.Struct, gc=False):
    username: str | None = None


class Item(msgspec.Struct, gc=False, rename="camel"):
    kind: str = msgspec.field(default="", name="_type")
    id: int | str | None = None
    raw_content: str | None = None
    content: str | None = None
    rendered_content: str | None = None
    date: str | None = None
    lang: str | None = None
    user: User | None = None
    retweeted_tweet: "Item | None" = None


def read(item: Item) -> Found | None:
    if not (item.kind.startswith("snscrape.") or item.raw_content is not None or item.rendered_content is not None):
        return None
    for source in filter(None, (item.retweeted_tweet, item)):
        if (text := source.content if source.raw_content is None else source.raw_content) is not None:
            number, author = None if item.id is None else str(item.id), item.user and item.user.username
            repost_of = str(item.retweeted_tweet.id or "") if item.retweeted_tweet else None
            reposted_author = source.user.username if source is not item and source.user else None
            return [x_post(number, text, item.date, author or None, item.lang, repost_of, reposted_author)]
    return "tombstone"


PLATFORM = Platform(frozenset(["_type", "rawContent", "renderedContent"]), msgspec.json.Decoder(Item), read)
