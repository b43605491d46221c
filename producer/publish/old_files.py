"""Migrates the checkpoints of moodwire 0.1.0, which named a file after its options and its first posts."""

import hashlib
import sys
from itertools import compress

import msgspec

from moodwire.posts import Posts
from moodwire.producer.publish.checkpoints import Checkpoint, measure
from moodwire.producer.publish.source_file import OPENING_POSTS, SourceFile
from moodwire.store.pipeline import Store


def checkpoints_of(store: Store, file: SourceFile) -> list[Checkpoint]:
    """For each partition, the posts of this file that 0.1.0 pushed. Empty if there are none."""
    first, options = store.first, file.options.identity
    noted = first.call("HGET", first.keys.checkpoints, f"path:{_hash(bytes(file.path))}")
    if noted and not noted.endswith(_hash(options).encode()):
        raise file.pushed_otherwise("topics, filters or columns")
    names = _names(file)
    seen = first.call("HMGET", first.keys.checkpoints, *(f"seen:{name}" for name in names)) if names else []
    for name in compress(names, seen):
        # It pushed a file in order, and each checkpoint counted and digested all the posts so far.
        reached = max(
            (Checkpoint.read(partition, name) for partition in store.partitions), key=lambda one: one.position
        )
        if reached.position and file.starts_with([reached]):
            return measure(file.read(limit=reached.position), [sys.maxsize] * len(store.partitions))
        if reached.position and noted:
            raise file.edited()
    return []


def _names(file: SourceFile) -> list[str]:
    """The names that the file would have had with its first 16 posts, its first 15, and so on."""
    opening = Posts.join(list(file.read(limit=OPENING_POSTS)))
    name, names = _hash(file.options.identity), list[str]()
    for post in zip(opening.column("id"), opening.texts, strict=True):
        name = _hash(name, post)
        names.insert(0, f"file:{name}")
    return names


def _hash(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:24]
