"""Where a source has got to, and knowing a file again by its posts, whatever its path."""

import hashlib
import secrets
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
from isal.isal_zlib import crc32

from moodwire.posts import Posts
from moodwire.store.pipeline import Partition, Store
from moodwire.wire.packed import container_header

OPENING_POSTS = 16
DIGESTED = ("id", "text", "truth")
LARGEST_ROW_NUMBER = 4 * OPENING_POSTS


def _hash(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:24]


@dataclass(frozen=True)
class Checkpoint:
    """On one partition: how many of the source's posts come before the next one due there, and their digest."""

    position: int = 0
    digest: str = "-"

    @classmethod
    def parse(cls, stored: bytes | None) -> Self:
        if stored is None:
            return cls()
        _, position, digest, *_ = stored.decode().split()
        return cls(int(position), digest)

    @classmethod
    def read(cls, partition: Partition, name: str) -> Self:
        return cls.parse(partition.call("HGET", partition.keys.checkpoints, name))


@dataclass(frozen=True)
class Digest:
    """A digest of all posts so far that does not depend on how they were cut into batches."""

    sums: tuple[int, ...] = (0,) * len(DIGESTED)

    def plus(self, posts: Posts) -> "Digest":
        columns = (msgspec.msgpack.encode(posts.column(name)) for name in DIGESTED)
        cells = (memoryview(column)[container_header(column)[1] :] for column in columns)
        return Digest(tuple(map(crc32, cells, self.sums)))

    def __str__(self) -> str:
        return "".join(f"{part:08x}" for part in self.sums)


@dataclass(frozen=True)
class Identity:
    name: str
    """The field that holds the source's checkpoint on each partition."""
    edited: bool = False
    """Whether it opens almost, but not quite, like a source pushed before."""
    aliases: tuple[str, ...] = ()
    """Further fields that lead to this source."""

    @classmethod
    def anonymous(cls) -> Self:
        """For posts that are new each time. Their checkpoint only keeps a lost reply from doubling them."""
        return cls(f"once:{secrets.token_hex(12)}")

    @classmethod
    def of(cls, store: Store, opening: Posts, options: object) -> Self:
        """A file is named after its first posts. One that had fewer when last pushed is found by those."""
        posts = list(zip(opening.column("id"), opening.texts, strict=True))[:OPENING_POSTS]
        name = _hash(options)
        names: list[str] = []
        for post in posts:
            name = _hash(name, post)
            names.insert(0, f"file:{name}")
        # Row numbers are left out, as one row added at the top changes them all.
        anchors = list({f"post:{_hash(options, _own_id(post_id), text)}" for post_id, text in posts})
        found = store.first.call("HMGET", store.first.keys.checkpoints, *(f"seen:{name}" for name in names), *anchors)
        known = next((name for name, seen in zip(names, found, strict=False) if seen), None)
        lookalikes = Counter(stored.split()[-1] for stored in found[len(names) :] if stored)
        alike = max(lookalikes.values(), default=0)
        name = known or names[0]
        return cls(name, not known and alike > 1 and 2 * alike >= len(anchors), (f"seen:{name}", *anchors))

    def remember(self, store: Store) -> None:
        if self.aliases:
            store.first.run("remember", {"fields": self.aliases, "value": self.name})

    def reset(self, store: Store) -> None:
        for partition in store.partitions:
            partition.call("HDEL", partition.keys.checkpoints, self.name)


def read_otherwise_before(store: Store, path: str, options: object) -> bool:
    """Whether the path was last pushed with other options, which make it another source. Notes the present ones."""
    field, now = f"path:{_hash(bytes(Path(path).resolve()))}", _hash(options)
    before = store.first.call("HGET", store.first.keys.checkpoints, field)
    store.first.run("remember", {"fields": [field], "value": now})
    return bool(before) and not before.endswith(now.encode())


def _own_id(post_id: str | None) -> str | None:
    is_row_number = post_id and len(post_id) < 4 and post_id.isdecimal() and int(post_id) <= LARGEST_ROW_NUMBER
    return None if is_row_number else post_id
