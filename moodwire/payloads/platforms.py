"""Which platform a payload is from."""

from typing import Any

from moodwire.errors import PayloadError
from moodwire.payloads import x_v1
from moodwire.payloads.parsing import OBJECT, ShapeError, parse, require_utf8
from moodwire.records import Post

FIELDS = x_v1.FIELDS
Values = x_v1.Values
MARKS = x_v1.MARKS
"""An object with none of these keys is from no platform."""


def decode(raw: bytes) -> list[Post]:
    """The posts in what is known to be a payload; none in a notice. Raises PayloadError for anything else."""
    require_utf8(raw)
    tweet = parse(raw, x_v1.DECODER)
    try:
        values = x_v1.values(tweet)
    except PayloadError:
        if notice_kind(parse(raw, OBJECT)):
            return []
        raise
    return [{name: value for name, value in zip(FIELDS, values, strict=True) if value is not None}]


def recognise(raw: bytes) -> list[Values] | None:
    """For JSON that could be anyone's: its posts as values of FIELDS, or None unless a platform wrote them."""
    try:
        tweet = parse(raw, x_v1.DECODER)
    except ShapeError:
        return None
    return [x_v1.values(tweet)] if x_v1.is_tweet(tweet) else None


def notice_kind(found: dict[str, Any]) -> str | None:
    return x_v1.notice_kind(found)
