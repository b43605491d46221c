"""What the platforms' mappings share: a post's fields, and JSON parsing whose every failure is a PayloadError."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import msgspec

from moodwire.admission.mapper import unescaped
from moodwire.errors import PayloadError
from moodwire.posts import FEDIVERSE_FIELD, REPOSTED_AUTHOR, Post
from moodwire.times import iso_time

FIELDS = ("id", "text", "created_at", "author", "lang", "url", "repost", "repost_of", REPOSTED_AUTHOR, FEDIVERSE_FIELD)
Values = tuple[str | None, ...]
"""A post, in the order of FIELDS."""
Found = list[Values] | str
"""A payload's posts, or the kind of notice that it is."""

T = TypeVar("T")

OBJECT = msgspec.json.Decoder(dict[str, Any])

_SURROGATE = re.compile("[\ud800-\udfff]")


class Platform(NamedTuple):
    marks: frozenset[str]
    """An object with none of these keys is not from this platform."""
    decoder: msgspec.json.Decoder[Any]
    read: Callable[[Any], Found | None]
    """From what the decoder gives. None if it is someone's own record after all."""


def named(values: Values) -> Post:
    return {name: value for name, value in zip(FIELDS, values, strict=True) if value is not None}


def post_values(
    post_id: str | None,
    text: str,
    created: str | None,
    author: str | None,
    lang: str | None,
    url: str | None,
    repost_of: str | None = None,
    reposted_author: str | None = None,
    address: str | None = None,
) -> Values:
    """Puts a post in order. `repost_of` is "" for a repost that does not name its original, and None for no repost."""
    repost = None if repost_of is None else "true"
    return post_id, text, iso_time(created), author, lang, url, repost, repost_of or None, reposted_author, address


def x_post(
    number: str | None, text: str, created: str | None, author: str | None, lang: str | None, *repost: str | None
) -> Values:
    """The same for a post of X, whose text is escaped and whose address follows from its number."""
    url = number and f"https://x.com/{author or 'i'}/status/{number}"
    return post_values(number, unescaped(text), created, author, lang, url, *repost)


class ShapeError(PayloadError):
    """JSON of another shape than the decoder's."""


class EncodingError(PayloadError):
    """Bytes that are not UTF-8."""

    def __str__(self) -> str:
        return "not valid UTF-8"


def require_utf8(raw: bytes) -> None:
    """Checks all the bytes, since a typed decoder does not check the fields that it skips."""
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        raise EncodingError from error


def parse(raw: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        try:
            return decoder.decode(raw)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return decoder.decode(_mended(raw))
    except msgspec.ValidationError as error:
        raise ShapeError(f"JSON of an unexpected shape ({error})") from error
    except UnicodeDecodeError as error:
        raise EncodingError from error
    except RecursionError as error:
        raise PayloadError("JSON that is nested too deeply") from error
    except (msgspec.DecodeError, ValueError) as error:
        cause = f"{error.msg}, character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
        raise PayloadError(f"broken or cut-off JSON ({cause})") from error


def _mended(raw: bytes) -> bytes:
    """Strict JSON from what real writers emit: half a surrogate pair, NaN, a bare tab, a byte-order mark."""
    value = json.loads(raw.decode("utf-8-sig"), strict=False, parse_constant=lambda _: None)
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
