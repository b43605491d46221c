"""Which platform a payload is from."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from moodwire.errors import PayloadError
from moodwire.posts import Post
from moodwire.wire.payloads import bluesky, mastodon, snscrape, x_v1, x_v2
from moodwire.wire.payloads.common import FIELDS, Found, Platform
from moodwire.wire.payloads.parsing import OBJECT, ShapeError, parse, require_utf8

PLATFORMS = (x_v1.PLATFORM, bluesky.PLATFORM, mastodon.PLATFORM, snscrape.PLATFORM, x_v2.PLATFORM)
MARKS = frozenset().union(*(platform.marks for platform in PLATFORMS))
"""An object with none of these keys is from no platform."""
USUAL_NAMES = ("tweet", "account", "data")


def may_hold(records: list[dict[str, Any]]) -> bool:
    """Whether any of these could be a payload. People's own records often have a `tweet`, but as a string."""
    marks = MARKS.intersection(chain.from_iterable(records))
    return any(
        mark not in USUAL_NAMES or any(isinstance(one.get(mark), dict | list) for one in records) for mark in marks
    )


class Recogniser:
    """Tries the last payload's platform first, so that a file of one kind is decoded once a line."""

    def __init__(self) -> None:
        self._last = PLATFORMS[0]

    def read_alike(self, lines: Iterable[bytes]) -> list[Found | None]:
        """The start of the lines, as far as they are sound payloads of the last platform's shape."""
        found: list[Found | None] = []
        with suppress(ValueError, RecursionError, PayloadError, msgspec.DecodeError):
            found += map(self._last.read, map(self._last.decoder.decode, lines))
        return found

    def read(self, raw: bytes) -> Found | None:
        """For JSON that could be anyone's: its posts, its kind of notice, or None unless a platform wrote it."""
        if (found := _as_from(self._last, raw)) is not None and not isinstance(found, str):
            return found
        record = parse(raw, OBJECT)
        for platform in PLATFORMS:
            if not platform.marks.isdisjoint(record) and (found := _as_from(platform, raw)) is not None:
                self._last = platform
                return found
        return x_v1.notice_kind(record)


def _as_from(platform: Platform, raw: bytes) -> Found | None:
    try:
        return platform.read(parse(raw, platform.decoder))
    except ShapeError:
        return None


_shared = Recogniser()


def decode(raw: bytes) -> list[Post]:
    """The posts in what is known to be a payload; none in a notice. Raises PayloadError for anything else."""
    require_utf8(raw)
    found = _shared.read(raw)
    if found is None:  # a bare object with a text, which is the least that X's two versions have in common
        found = [x_v1.values(parse(raw, x_v1.PLATFORM.decoder))]
    posts = [] if isinstance(found, str) else found
    return [{name: value for name, value in zip(FIELDS, post, strict=True) if value is not None} for post in posts]
