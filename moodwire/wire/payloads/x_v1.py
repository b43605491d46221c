"""Tweets of X's v1.1 API, from its stream, its REST endpoints and an account's archive."""

from collections.abc import Mapping
from typing import Any

import msgspec

from moodwire.errors import PayloadError
from moodwire.times import X_TIME
from moodwire.wire.payloads.common import Found, Platform, Values, x_post

NOTICES = frozenset(
    ["delete", "disconnect", "friends", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning"]
)


class User(msgspec.Struct, gc=False):
    screen_name: str | None = None


class Extension(msgspec.Struct, gc=False):
    full_text: str | None = None


class Body(msgspec.Struct, gc=False):
    id_str: str | None = None
    text: str | None = None
    full_text: str | None = None
    extended_tweet: Extension | None = None
    user: User | None = None


class Tweet(Body, gc=False):
    id: int | str | float | None = None
    created_at: str | None = None
    lang: str | None = None
    retweeted_status: Body | None = None
    tweet: "Tweet | None" = None
    """An archive wraps each tweet."""
    statuses: "list[Tweet] | None" = None
    """A page of search results."""


def read(found: Tweet) -> Found | None:
    """Reads tweets that have what only X writes, since anyone's record may have `id`, `text` and `user`."""
    if found.id_str is not None and (found.user or X_TIME.fullmatch(found.created_at or "")):
        return [values(found)]
    if found.retweeted_status is not None or found.extended_tweet is not None:
        return [values(found)]
    inner = [found.tweet] if found.tweet else found.statuses
    return list(map(values, inner)) if inner and all(tweet.id_str for tweet in inner) else None


def notice_kind(found: Mapping[str, Any]) -> str | None:
    """`delete` or `notice` for the stream's messages about itself."""
    keys = found.keys() - {"timestamp_ms"}
    if len(keys) != 1 or not keys <= NOTICES:
        return None
    return "delete" if "delete" in keys else "notice"


def values(tweet: Tweet) -> Values:
    original = tweet.retweeted_status
    # A retweet's own text is cut short to make room for "RT @name: ". An archive has nothing else.
    text = (original and _whole_text(original)) or _whole_text(tweet)
    if text is None:
        raise PayloadError("no text")
    number = tweet.id_str or (None if tweet.id is None else str(tweet.id))
    author, repost_of = tweet.user.screen_name if tweet.user else None, None
    if original is not None:
        repost_of = original.id_str or ""
    elif tweet.user is None and text.startswith("RT @"):
        repost_of = ""
    reposted_author = original.user.screen_name if original and original.user else None
    return x_post(number, text, tweet.created_at, author, tweet.lang, repost_of, reposted_author)


def _whole_text(body: Body) -> str | None:
    if body.extended_tweet and body.extended_tweet.full_text:
        return body.extended_tweet.full_text
    return body.text if body.full_text is None else body.full_text


PLATFORM = Platform(
    NOTICES | {"id_str", "extended_tweet", "retweeted_status", "tweet", "statuses"}, msgspec.json.Decoder(Tweet), read
)
