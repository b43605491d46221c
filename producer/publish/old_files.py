"""Finds the records that releases 0.1.0 and 0.2.0 kept of a file, and puts them in today's form.

Both knew a file by the posts that they read from it, so its record can be migrated only when it is pushed again. They
may have taken its texts from other cells than today's readers do, so each way of taking them is tried.
"""

import csv
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NoReturn

import msgspec
from msgspec import Struct

from moodwire.errors import SourceError
from moodwire.fingerprint import are_identified
from moodwire.posts import Posts
from moodwire.producer.publish.known_files import OPENING_POSTS, Known, Sample, SourceFile, digest_of, hash_of_bytes
from moodwire.producer.publish.positions import measure
from moodwire.producer.sources import read_bytes
from moodwire.store import pushes
from moodwire.store.pushes import Position
from moodwire.store.records import Record
from moodwire.store.store import Store
from moodwire.wire.deletions import text_digest

Texts = Callable[[Posts], list[str]]

ID_DIGEST, TEXT_DIGEST = slice(0, 8), slice(8, 16)
SEARCHED_BYTES = 100_000
"""Less than the longest cell that the csv module takes."""
JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"?')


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
    """Finds 0.2.0's record. It had one for each path, and for each content together with its first texts."""
    [at_path] = pushes.sources(store).get(file.place)
    status = file.path.stat()
    is_untouched = at_path is not None and max(status.st_mtime, status.st_ctime) * 1000 < at_path.at_ms
    copy, texts_of = (at_path, _as_read) if is_untouched else _copy_of(store, file)
    if not (record := copy or at_path):
        return None, False
    old = msgspec.json.decode(record.value, type=OldRecord)
    reached = pushes.positions(store, old.checkpoint)
    known = Known(
        v=2,
        source=old.checkpoint,
        topics=old.topics,
        options=old.options,
        is_identified=file.has_ids,
        dropped=pushes.dropped_unread(store),
        ended=old.ended,
        sample=Sample(texts=[int(digest, 16) for digest in set(old.opening)]),
    )
    if old.options != file.options_digest or not any(one.count for one in reached):
        return known, copy is not None
    if copy:
        return (known if texts_of is _as_read else _carried_over(store, file, texts_of, reached) or known), True
    if file.has_ids:  # short ids count from 1 in any file
        are_long = are_identified(Posts({"id": file.opening.column("id"), "text": file.opening.texts})).all()
        return (_carried_over(store, file, None, reached) if are_long else None) or known, False
    if file.starts_with(reached):
        return known, False
    return _carried_over(store, file, _way_of(file, old), reached) or _refuse(file), False


def _copy_of(store: Store, file: SourceFile) -> tuple[Record | None, Texts]:
    """The record of the file's content, and the way of taking its texts that led to it."""
    digests = [hash_of_bytes(file.name, decompress).digest() for decompress in (not file.has_ids, file.has_ids)]
    openings = [(texts_of(file.opening), texts_of) for texts_of in _ways(file.opening)]
    for texts, texts_of in [*openings, *((texts, _as_read) for texts in _old_openings(store, file, openings))]:
        for copy in filter(None, pushes.sources(store).get(*(f"copy:{digest_of(one, texts)}" for one in digests))):
            return copy, texts_of
    return None, _as_read


def _old_openings(store: Store, file: SourceFile, openings: list[tuple[list[str], Texts]]) -> Iterator[list[str]]:
    """The first texts of each file that 0.2.0 pushed, if all of them are in this one.

    Only their digests were kept, so they are looked for among its texts, lines, CSV cells and JSON strings.
    """
    start = next(islice(read_bytes(file.name, decompress=True), 1, None), b"")[:SEARCHED_BYTES]
    lines = start.decode("utf-8-sig", "replace").splitlines(keepends=True)
    found = [*chain.from_iterable(texts for texts, _ in openings), *(line.rstrip("\r\n") for line in lines)]
    for separator in ",;\t":
        found += chain.from_iterable(csv.reader(lines, delimiter=separator))
    for string in JSON_STRING.findall(start):
        with suppress(ValueError, msgspec.DecodeError):
            found.append(msgspec.json.decode(string))
    by_digest = {text_digest(text): text for text in found}
    for record in pushes.sources(store).matching("at:*").values():
        opening = msgspec.json.decode(record.value).get("opening")
        if opening and by_digest.keys() >= set(opening):
            yield [by_digest[digest] for digest in opening]


def _way_of(file: SourceFile, old: OldRecord) -> Texts:
    """The way of taking texts that gives the most of the record's first ones."""

    def shared(texts_of: Texts) -> int:
        return sum(text_digest(text) in old.opening for text in texts_of(file.opening))

    return max(_ways(file.opening), key=shared)


def _of_0_1(store: Store, file: SourceFile) -> Known | None:
    """Finds 0.1.0's record. It named positions after a file's options and first posts, and noted each path."""
    records, options = pushes.sources(store), _hash(file.options.identity)
    [noted] = records.get(f"path:{_hash(bytes(file.path))}")
    opening = Posts.join(list(file.read(limit=OPENING_POSTS)))
    numbers = [str(row + 1) for row in range(len(opening))]
    for texts_of in _ways(opening) if opening else ():
        names = [name for ids in (opening.column("id"), numbers) for name in _names(options, ids, texts_of(opening))]
        for name, seen in zip(names, records.get(*(f"seen:{name}" for name in names)), strict=True):
            # It pushed a file in order, and each position counted and digested all the posts so far.
            if seen and (reached := max(pushes.positions(store, name), key=lambda one: one.count)).count:
                return _carried_over(store, file, texts_of, [reached]) or _refuse(file)
    return _refuse(file) if noted else None


def _refuse(file: SourceFile) -> NoReturn:
    raise SourceError(
        f"An earlier release of moodwire pushed {file.name} or a file like it, and noted too little to tell which of "
        "these posts it had. Put the new ones in a file of their own. Or to push all of it, add --again."
    )


def _carried_over(store: Store, file: SourceFile, texts_of: Texts | None, reached: list[Position]) -> Known | None:
    """Counts the posts that were pushed as today's readers read them. None if the file does not start with them.

    They are compared by their texts or, with no `texts_of`, by their ids.
    """
    count, part = sum(one.count for one in reached), TEXT_DIGEST if texts_of else ID_DIGEST
    as_then = (
        posts.with_columns(posts.columns | {"text": (texts_of or _as_read)(posts)}) for posts in file.read(limit=count)
    )
    found = measure(as_then, [sys.maxsize] * len(reached))
    if [one.digest[part] for one in found] != [one.digest[part] for one in reached]:
        return None
    start = file.measure(len(store.partitions), count)
    source = f"file:{digest_of(file.copies[-1], file.options_digest, start)}"
    pushes.start_positions(store, source, start)
    return Known(v=2, source=source, topics=file.topics_digest, options=file.options_digest)


def _ways(opening: Posts) -> Iterator[Texts]:
    """Today's texts; those less or plus a part that some column has; and each column's own cells."""
    yield _as_read
    for name in opening.columns.keys() - {"text"}:
        yield partial(_without_title, name)
        yield partial(_with_body, name)
        yield partial(_cells, name)


def _as_read(posts: Posts) -> list[str]:
    return posts.texts


def _without_title(name: str, posts: Posts) -> list[str]:
    titled = zip(posts.texts, posts.column(name), strict=True)
    return ["" if text == title else text.removeprefix(f"{title}\n\n") for text, title in titled]


def _with_body(name: str, posts: Posts) -> list[str]:
    return ["\n\n".join(filter(None, parts)) for parts in zip(posts.texts, _cells(name, posts), strict=True)]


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
