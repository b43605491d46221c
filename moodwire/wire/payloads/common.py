"""What the platforms' mappings share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from moodwire.posts import Post
from moodwire.times import iso_time

FIELDS = ("id", "text", "created_at", "author", "lang", "url", "repost", "repost_of")
Values = tuple[str | None, ...]
"""A post, in the order of FIELDS."""
Found = list[Values] | str
"""A payload's posts, or the kind of notice that it is."""


class Platform(NamedTuple):
    marks: frozenset[str]
    """An object with none of these keys is not from this platform."""
    decoder: msgspec.json.Decoder[Any]
    read: Callable[[Any], Found | None]
    """From what the decoder gives. None if it is someone's own record after all."""


def named(values: Values) -> Post:
    return {name: value for name, value in zip(FIELDS, values, strict=True) if value is not None}


def unescaped(text: str) -> str:
    """X escapes these three and no others, so a general unescape would damage `&copy=2` in a link."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def x_post(
    number: str | None, text: str, created: str | None, author: str | None, lang: str | None, repost_of: str | None
) -> Values:
    """`repost_of` is the original's id, "" for a repost that does not name it, and None for any other post."""
    repost = None if repost_of is None else "true"
    url = number and f"https://x.com/{author or 'i'}/status/{number}"
    return number, unescaped(text), iso_time(created), author, lang, url, repost, repost_of or None
