"""Which posts are the same post. Pushes, reports, recordings and erasure all ask this one function."""

from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from moodwire.grouping import written_times
from moodwire.posts import FEDIVERSE_FIELD, Posts, plain_author

Fingerprints = NDArray[np.uint64]

NO_FINGERPRINT = 0
SHORTEST_UNDATED_ID = 12
"""A shorter id may count from 1 in each shop or file, so it names a post only together with a date."""

_DATE_MIXER = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(posts: Posts) -> Fingerprints:
    """A 64-bit hash of each post's id, author and text, and of its date too if the id is short.

    A post that nothing identifies has NO_FINGERPRINT, and is the repeat of no other. Redis stores these hashes, so
    a change to them needs a migration.
    """
    if not (identified := _identified(posts)) or not identified.rows.any():
        return np.zeros(len(posts), np.uint64)
    spelled = map(str.encode, map("\0".join, zip(identified.ids, _authors(posts), posts.texts, strict=True)))
    hashes = np.fromiter(map(xxh3_64_intdigest, spelled), np.uint64, len(posts))
    return (hashes ^ identified.seconds * _DATE_MIXER) * identified.rows


def old_fingerprints(posts: Posts) -> Fingerprints:
    """Release 0.2.0's, of id, date and text. A pipeline that it filled is asked for them too, until they expire."""
    written = written_times(posts)
    times = [0] * len(posts) if written is None else np.nan_to_num(written * 1000).astype(np.int64).tolist()
    spelled = map(str.encode, map("{}\0{}\0{}".format, posts.column("id"), times, posts.texts))
    return np.fromiter(map(xxh3_64_intdigest, spelled), np.uint64, len(posts)) * are_identified(posts)


def are_identified(posts: Posts) -> NDArray[np.bool_]:
    """Whether each post has a fingerprint: its id is its source's own, and is long or comes with a date."""
    identified = _identified(posts)
    return identified.rows if identified else np.zeros(len(posts), np.bool_)


def marked_where_needed(posts: Posts) -> Posts:
    """The posts for a table that may be read back, with a column that marks row numbers if those could pass for ids."""
    could_pass = posts.numbered and are_identified(Posts(posts.columns))[posts.numbered].any()
    return Posts(posts.marked()) if could_pass else posts


def homes(posts: Posts, partitions: int) -> list[int]:
    """The partition on which each identified post meets its repeats, whatever their source. It goes by the id."""
    return [crc32(post_id.encode()) % partitions for post_id in _ids(posts)]


class _Identified(NamedTuple):
    rows: NDArray[np.bool_]
    ids: list[str]
    seconds: NDArray[np.uint64]
    """The date of each post whose id is short, and 0 for the others."""


def _identified(posts: Posts) -> _Identified | None:
    """Finds which posts have a fingerprint. It gives None at once if no post has an id of its own."""
    if "id" not in posts.columns or (posts.numbered and all(posts.numbered)):
        return None
    ids = _ids(posts)
    lengths = np.fromiter(map(len, ids), np.intp, len(ids))
    is_short = lengths < SHORTEST_UNDATED_ID
    seconds = _seconds(posts) * is_short if is_short.any() else np.zeros(len(ids), np.uint64)
    rows = ~is_short | ((lengths > 0) & (seconds > 0))
    if posts.numbered:
        rows &= ~np.array(posts.numbered, np.bool_)
    # A worker names a post that has no id after its entry, whose id has a dash.
    if (entries := posts.columns.get("entry")) and "-" in "".join(ids):
        rows &= ~np.fromiter(map(str.startswith, ids, entries), np.bool_, len(posts))
    return _Identified(rows, ids, seconds)


def _ids(posts: Posts) -> list[str]:
    """Each Mastodon server has an id of its own for a post, so there the post's address takes the id's place."""
    ids = posts.column("id")
    if addresses := posts.columns.get(FEDIVERSE_FIELD):
        ids = [address or post_id for address, post_id in zip(addresses, ids, strict=True)]
    return ids if all(ids) else [post_id or "" for post_id in ids]


def _authors(posts: Posts) -> list[str]:
    if not (authors := posts.columns.get("author")):
        return [""] * len(posts)
    if addresses := posts.columns.get(FEDIVERSE_FIELD):  # each server spells the author in its own way, too
        authors = [None if address else author for address, author in zip(addresses, authors, strict=True)]
    return [plain_author(author) if author else "" for author in authors]


def _seconds(posts: Posts) -> NDArray[np.uint64]:
    """When each post was written, or 0."""
    written = written_times(posts)
    return np.zeros(len(posts), np.uint64) if written is None else np.nan_to_num(written).astype(np.uint64)
