"""Which posts are the same post. store/lua/repeats.lua keeps their fingerprints."""

from zlib import crc32

import numpy as np
from xxhash import xxh3_64_digest

from moodwire.grouping import written_times
from moodwire.posts import Posts

FINGERPRINT = "moodwire_fingerprint"
"""The column that holds each post's fingerprint, or None, on its way to the stream. It is not sent."""
SHORTEST_UNDATED_ID = 12
"""A shorter id may be a row number that some program saved, which another file has too."""


def fingerprinted(posts: Posts) -> Posts:
    """Adds a hash of id, text and date for each post that those identify."""
    columns = dict(posts.columns)
    numbered = posts.numbered or [False] * len(posts)
    if "id" not in columns or all(numbered):
        return posts
    seconds = written_times(posts)
    times = [0] * len(posts) if seconds is None else np.nan_to_num(seconds * 1000).astype(np.int64).tolist()
    columns[FINGERPRINT] = [
        xxh3_64_digest(f"{post_id}\0{time}\0{text}".encode())
        if post_id and not is_numbered and (time or len(post_id) >= SHORTEST_UNDATED_ID)
        else None
        for post_id, text, time, is_numbered in zip(columns["id"], posts.texts, times, numbered, strict=True)
    ]
    return posts.with_columns(columns)


def home_of(post_id: str, partitions: int) -> int:
    """A post's id chooses its partition, so that a repeat meets it there, whether it comes from a file or a feed."""
    return crc32(post_id.encode()) % partitions


def are_identified(posts: Posts) -> bool:
    """Whether each of these fingerprinted posts would be known again in any other file."""
    return all(posts.column(FINGERPRINT))


def repeated_rows(fingerprints: list[bytes | None]) -> set[int]:
    """The rows whose post has come earlier in the same batch."""
    if len(set(fingerprints)) == len(fingerprints) or not any(fingerprints):
        return set()
    first_rows: dict[bytes, int] = {}
    return {row for row, one in enumerate(fingerprints) if one and first_rows.setdefault(one, row) != row}
