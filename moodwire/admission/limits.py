"""Finds the posts that cannot go on the stream: those with no text, and those that are too large."""

import msgspec

from moodwire.posts import MAX_FIELDS, MAX_POST_BYTES, MAX_TEXT_BYTES, Post, Posts

ROWS_A_CHECK = 1000
NO_TEXT = "no text"

_pack = msgspec.msgpack.Encoder().encode


def find_faults(posts: Posts, packed_bytes: int | None = None) -> dict[int, str]:
    """Why each unfit post is refused, by row. Raises UnicodeEncodeError for half a surrogate pair.

    For posts that came as msgpack, their `packed_bytes` spares encoding them again to learn their size.
    """
    if packed_bytes and _all_fit(posts, packed_bytes):
        return {}
    faults: dict[int, str] = {}
    for start in range(0, len(posts), ROWS_A_CHECK):
        part = posts if len(posts) <= ROWS_A_CHECK else posts[start : start + ROWS_A_CHECK]
        if not _all_fit(part, len(_pack(part.columns))):
            faults |= {row: fault for row, post in enumerate(part.rows(), start) if (fault := _fault(post))}
    return faults


def size_fault(fields: int, text_bytes: int = 0, post_bytes: int = 0) -> str | None:
    if fields > MAX_FIELDS:
        return f"too many fields: the limit is {MAX_FIELDS}"
    if text_bytes > MAX_TEXT_BYTES:
        return f"too large: a text may have {MAX_TEXT_BYTES:,} bytes, and this has {text_bytes:,}"
    if post_bytes > MAX_POST_BYTES:
        return f"too large: a post may have {MAX_POST_BYTES:,} bytes, and this has {post_bytes:,}"
    return None


def _all_fit(posts: Posts, packed_bytes: int) -> bool:
    """If some posts together are within the limits, each is. That clears nearly every batch in one step."""
    return packed_bytes <= MAX_TEXT_BYTES and len(posts.columns) <= MAX_FIELDS and not _lacks_text(posts)


def _lacks_text(posts: Posts) -> bool:
    return not all(posts.texts) and None in posts.columns["text"]


def _fault(post: Post) -> str | None:
    if "text" not in post:
        return NO_TEXT
    return size_fault(len(post), len(str(post["text"]).encode()), len(_pack(post)))
