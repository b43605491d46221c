"""A caller's strings and dicts to batches of posts."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import islice
from typing import Any

import msgspec

from moodwire.errors import UsageError
from moodwire.posts import MAX_FIELDS, MAX_POST_BYTES, MAX_TEXT_BYTES, TEXT_FIELDS, Post, Posts, Value, is_repost
from moodwire.producer.publish.outlet import ENTRY_POSTS
from moodwire.wire.plain import as_text

PostLike = str | Mapping[str, Any]
LARGEST_INTEGER = 2**63


def batches(posts: PostLike | Iterable[PostLike]) -> Iterator[Posts]:
    """A post that cannot be sent raises, after all those before it have been handed on."""
    if hasattr(posts, "to_dict") and hasattr(posts, "columns"):  # iterating a DataFrame gives its column names
        if "text" not in posts.columns:
            raise UsageError("The frame has no column 'text'. Name it so: frame.rename(columns={'...': 'text'})")
        posts = posts.to_dict("records")
    if not isinstance(posts, Iterable):
        raise UsageError(f"push takes strings, dicts or a DataFrame, not {type(posts).__name__}.")
    remaining, number = iter([posts] if isinstance(posts, str | Mapping) else posts), 0
    while chunk := list(islice(remaining, ENTRY_POSTS)):
        if ready := _as_they_are(chunk):
            number += len(chunk)
            yield ready
            continue
        rows = []
        try:
            for post in chunk:
                number += 1
                rows.append(_converted(post, number))
        except UsageError:
            yield Posts.from_rows(rows)
            raise
        yield Posts.from_rows(rows)


def _as_they_are(chunk: list[Any]) -> Posts | None:
    kinds = set(map(type, chunk))
    if kinds not in ({str}, {dict}):
        return None
    posts = Posts({"text": chunk}) if kinds == {str} else Posts.from_rows(chunk)
    for name, column in posts.columns.items():
        allowed = (
            {str} if name == "text" else {str, type(None)} if name in TEXT_FIELDS else {str, int, bool, type(None)}
        )
        if not isinstance(name, str) or not set(map(type, column)) <= allowed:
            return None
    try:
        small = len(msgspec.msgpack.encode(posts.columns)) <= MAX_TEXT_BYTES
    except (UnicodeEncodeError, OverflowError):
        return None
    return posts if small and len(posts.columns) <= MAX_FIELDS else None


def _converted(post: object, number: int) -> Post:
    fields = {"text": post} if isinstance(post, str) else post
    if not isinstance(fields, Mapping) or not isinstance(fields.get("text"), str):
        raise UsageError(
            f"Post {number} is neither a str nor a dict with a str under 'text'. Those before it were pushed."
        )
    row = {str(_value("", str(name))): _value(name, value) for name, value in fields.items()}
    too_long = len(str(row["text"]).encode()) > MAX_TEXT_BYTES or len(msgspec.msgpack.encode(row)) > MAX_POST_BYTES
    if too_long or len(row) > MAX_FIELDS:
        raise UsageError(
            f"Post {number} is too large: the limits are {MAX_TEXT_BYTES:,} bytes of text, {MAX_POST_BYTES:,} in all, "
            f"and {MAX_FIELDS} fields. Those before it were pushed."
        )
    return row


def _value(name: str, value: Any) -> Value:
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        value = value.tolist()
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if value is None or str(value) in ("nan", "NaT", "<NA>"):
        return None
    if name == "repost":
        return "true" if is_repost(value) else None
    if name in ("topics", "lang") and isinstance(value, list | tuple | set):
        return ",".join(map(str, value))
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, int | float):
        return as_text(value) if name in TEXT_FIELDS or abs(value) >= LARGEST_INTEGER else value
    return msgspec.json.encode(value, enc_hook=str).decode() if isinstance(value, dict | list | tuple) else str(value)
