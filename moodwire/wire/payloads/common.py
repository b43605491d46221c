"""What the platforms' mappings share."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

FIELDS = ("id", "text", "created_at", "author", "lang", "url", "repost")
Values = tuple[str | None, ...]
"""A post, in the order of FIELDS."""
Found = list[Values] | str
"""A payload's posts, or the kind of notice that it is."""

X_TIME = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:[0-5]\d (?:[+-]\d{4}|[A-Z]{3}) \d{4}", re.ASCII)


class Platform(NamedTuple):
    marks: frozenset[str]
    """An object with none of these keys is not from this platform."""
    decoder: msgspec.json.Decoder[Any]
    read: Callable[[Any], Found | None]
    """From what the decoder gives. None if it is someone's own record after all."""


def x_post(
    number: str | None, text: str, created: str | None, author: str | None, lang: str | None, repost: bool
) -> Values:
    """X escapes these three and no others, so a general unescape would damage `&copy=2` in a link."""
    if "&" in text:
        text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    url = number and f"https://x.com/{author or 'i'}/status/{number}"
    return number, text, iso_time(created), author, lang, url, "true" if repost else None


def iso_time(given: str | None) -> str | None:
    """In UTC, to the second."""
    if given is None:
        return None
    if X_TIME.fullmatch(given):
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
