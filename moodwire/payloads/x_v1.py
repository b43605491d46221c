"""Tweets of X's v1.1 API, from its stream and its REST endpoints."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

import msgspec

from moodwire.errors import PayloadError

FIELDS = ("id", "text", "created_at", "author", "lang", "url", "repost")
Values = tuple[str | None, ...]

NOTICES = frozenset(
    ["delete", "disconnect", "friends", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning"]
)
MARKS = NOTICES | {"id_str", "extended_tweet", "retweeted_status"}
"""An object with none of these keys is neither a tweet nor a notice."""

_TIME = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:[0-5]\d [+-]\d{4} \d{4}", re.ASCII)


class User(msgspec.Struct, gc=False):
    screen_name: str | None = None


class Extension(msgspec.Struct, gc=False):
    full_text: str | None = None


class Body(msgspec.Struct, gc=False):
    text: str | None = None
    full_text: str | None = None
    extended_tweet: Extension | None = None


class Tweet(Body, gc=False):
    id_str: str | None = None
    id: int | str | float | None = None
    created_at: str | None = None
    lang: str | None = None
    user: User | None = None
    retweeted_status: Body | None = None


DECODER = msgspec.json.Decoder(Tweet)


def is_tweet(found: Tweet) -> bool:
    """Anyone's record may have `id`, `text` and `user`, so this asks for what only the platform writes."""
    if found.id_str is not None and (found.user or _TIME.fullmatch(found.created_at or "")):
        return True
    return found.retweeted_status is not None or found.extended_tweet is not None


def notice_kind(found: Mapping[str, Any]) -> str | None:
    """`delete` or `notice` for the stream's messages about itself."""
    keys = found.keys() - {"timestamp_ms"}
    if len(keys) != 1 or not keys <= NOTICES:
        return None
    return "delete" if "delete" in keys else "notice"


def values(tweet: Tweet) -> Values:
    """The post, in the order of FIELDS."""
    original = tweet.retweeted_status
    # A retweet's own text is cut short to make room for "RT @name: ".
    text = (original and _whole_text(original)) or _whole_text(tweet)
    if text is None:
        raise PayloadError("no text")
    if "&" in text:
        text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    number = tweet.id_str or (None if tweet.id is None else str(tweet.id))
    author = tweet.user.screen_name if tweet.user else None
    url = f"https://x.com/{author or 'i'}/status/{number}" if tweet.id_str else None
    return number, text, _iso_time(tweet.created_at), author, tweet.lang, url, "true" if original else None


def _whole_text(body: Body) -> str | None:
    if body.extended_tweet and body.extended_tweet.full_text:
        return body.extended_tweet.full_text
    return body.text if body.full_text is None else body.full_text


def _iso_time(given: str | None) -> str | None:
    if given is None:
        return None
    if _TIME.fullmatch(given):
        # Parsing a date costs as much as decoding the tweet, so the tweets of one minute share the work.
        minute = _iso_minute(given[:16], given[20:])
        return minute and f"{minute}{given[16:19]}Z"
    try:
        return f"{_in_utc(datetime.fromisoformat(given)).isoformat(timespec='seconds')}Z"
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=4096)
def _iso_minute(minute: str, zone_and_year: str) -> str | None:
    try:
        return _in_utc(parsedate_to_datetime(f"{minute}:00 {zone_and_year}")).isoformat(timespec="minutes")
    except (ValueError, OverflowError):
        return None


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
