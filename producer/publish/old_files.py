"""Finds the records that releases 0.1.0 and 0.2.0 kept of a file, and puts them in today's form.

Both knew a file by the posts that they read from it, so its record can be migrated only when it is pushed again. They
may have taken its texts from other cells than today's readers do, so each way of taking them is tried.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_hexdigest, xxh3_128

from moodwire.errors import SourceError
from moodwire.posts import Posts
from moodwire.producer.publish.known_files import OPENING_POSTS, Known, Sample, SourceFile, Verdict, digest_of
from moodwire.producer.publish.positions import measure
from moodwire.producer.sources import read_bytes
from moodwire.store import pushes
from moodwire.store.pipeline import Store
from moodwire.store.pushes import Position

Texts = Callable[[Posts], list[str]]

TEXT_DIGEST = slice(8, 16)


class OldRecord(Struct):
    checkpoint: str
    topics: str
    options: str
    opening: list[str] = []
    ended: list[Position] = []


def find(store: Store, file: SourceFile) -> tuple[Known | None, bool]:
    """The file's record, if it has one, and whether that is of the same bytes."""
    known, is_copy = _of_0_2(store, file)
    return (known, is_copy) if known else (_of_0_1(store, file), False)


def _of_0_2(store: Store, file: SourceFile) -> tuple[Known | None, bool]:
    @cache
    def summed(decompress: bool) -> bytes:
        total = xxh3_128()
        for chunk in read_bytes(file.name, decompress):
            total.update(chunk)
        return total.digest()

    def read(*names: str) -> OldRecord | None:
        found = next(filter(None, pushes.sources(store).get(*names)), None)
        return msgspec.json.decode(found.value, type=OldRecord) if found else None

    at_path, copy, way = read(file.place), None, None
    for texts_of in _ways(file.opening):
        texts = texts_of(file.opening)
        copy = read(
            *(f"copy:{digest_of(summed(decompress), texts)}" for decompress in (not file.has_ids, file.has_ids))
        )
        if copy or (at_path and at_path.opening[:2] == [xxh3_64_hexdigest(text.encode()) for text in texts[:2]]):
            way = texts_of
            break
    if not (old := copy or at_path):
        return None, False
    reached = pushes.positions(store, old.checkpoint)
    if way and way is not _as_read and old.options == file.options_digest and any(one.count for one in reached):
        return _carried_over(store, file, way, reached), copy is not None
    known = Known(
        v=2,
        source=old.checkpoint,
        topics=old.topics,
        options=old.options,
        is_identified=file.has_ids,
        dropped=pushes.dropped_unread(store),
        ended=old.ended,
        sample=Sample(runs=[int(digest, 16) for digest in set(old.opening)]),
    )
    return known, copy is not None


def _of_0_1(store: Store, file: SourceFile) -> Known | None:
    """It named a file's positions after its options and its first posts, and noted each path's options."""
    records, options = pushes.sources(store), _hash(file.options.identity)
    [noted] = records.get(f"path:{_hash(bytes(file.path))}")
    opening = Posts.join(list(file.read(limit=OPENING_POSTS)))
    numbers = [str(row + 1) for row in range(len(opening))]
    for texts_of in _ways(opening) if opening else ():
        names = [name for ids in (opening.column("id"), numbers) for name in _names(options, ids, texts_of(opening))]
        for name, seen in zip(names, records.get(*(f"seen:{name}" for name in names)), strict=True):
            # It pushed a file in order, and each position counted and digested all the posts so far.
            if seen and (reached := max(pushes.positions(store, name), key=lambda one: one.count)).count:
                return _carried_over(store, file, texts_of, [reached])
    if noted:
        raise SourceError(f"{file.name} {Verdict.READ_OTHERWISE.value}")
    return None


def _carried_over(store: Store, file: SourceFile, texts_of: Texts, reached: list[Position]) -> Known:
    """Counts the posts that were pushed as today's readers read them. Raises if the file does not start with them."""
    count = sum(one.count for one in reached)
    as_then = (posts.with_columns(posts.columns | {"text": texts_of(posts)}) for posts in file.read(limit=count))
    found = measure(as_then, [sys.maxsize] * len(reached))
    if [one.digest[TEXT_DIGEST] for one in found] != [one.digest[TEXT_DIGEST] for one in reached]:
        raise SourceError(f"{file.name} {Verdict.READ_OTHERWISE.value}")
    start = file.measure(len(store.partitions), count)
    source = f"file:{digest_of(file.copies[-1], file.options_digest, start)}"
    pushes.start_positions(store, source, start)
    return Known(v=2, source=source, topics=file.topics_digest, options=file.options_digest)


def _ways(opening: Posts) -> Iterator[Texts]:
    """Today's texts; those without a title that some column has; and each column's own cells."""
    yield _as_read
    for name in opening.columns.keys() - {"text"}:
        yield partial(_without_title, name)
        yield partial(_cells, name)


def _as_read(posts: Posts) -> list[str]:
    return posts.texts


def _without_title(name: str, posts: Posts) -> list[str]:
    titled = zip(posts.texts, posts.column(name), strict=True)
    return ["" if text == title else text.removeprefix(f"{title}\n\n") for text, title in titled]


def _cells(name: str, posts: Posts) -> list[str]:
    return [str(cell or "") for cell in posts.column(name)]


def _names(options: str, ids: list[str], texts: list[str]) -> list[str]:
    """The names that a file would have had with its first 16 posts, its first 15, and so on."""
    name, names = options, list[str]()
    for post in zip(ids, texts, strict=True):
        name = _hash(name, post)
        names.insert(0, f"file:{name}")
    return names


def _hash(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:24]
