"""Pushes what is left of a file, and keeps the records by which it is known again."""

import logging
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from moodwire.errors import SourceError, StreamError
from moodwire.fingerprint import fingerprints
from moodwire.posts import Posts
from moodwire.producer.publish import old_files
from moodwire.producer.publish.known_files import (
    Comparison,
    Known,
    LastPost,
    Sample,
    SourceFile,
    Verdict,
    copy_name,
    digest_of,
    hash_of_bytes,
    judge,
    row_digest,
)
from moodwire.producer.publish.positions import RewindError, Rows
from moodwire.producer.publish.publisher import ENTRY_POSTS, Publisher
from moodwire.store import pushes
from moodwire.store.erasure import erase
from moodwire.store.fingerprints import release
from moodwire.store.pushes import Position
from moodwire.store.store import Store
from moodwire.threads import read_ahead
from moodwire.wire.deletions import Deletion

log = logging.getLogger("moodwire")

VERSION = 2
KEPT_COPIES = 100
"""When a file keeps changing, a copy is recognised by one of the last so many records."""
MOST_GATHERED = 4
STILL_SECONDS = 1.0
"""A file whose last line has no end counts as finished once it has not changed for this long."""


def push_file(publisher: Publisher, file: SourceFile, read: Callable[[], Iterator[Posts]]) -> None:
    """Pushes what is new in a file. `read` gives its posts, and accounts for them to the user."""
    again = publisher.settings.again
    while True:
        try:
            return FilePush(publisher, file).run(read, again)
        except RewindError:
            again = False
            log.warning("Redis has lost recent writes. Reading %s again.", file.name, extra={"event": "rewound"})


def note_output(store: Store, path: Path) -> None:
    """Notes that the pipeline has had the posts of its own recording or export, in case that is pushed back."""
    if path.is_file():
        hashes = (hash_of_bytes(str(path), decompress) for decompress in {False, path.suffix == ".gz"})
        names = [copy_name(one.hexdigest()) for one in hashes]
        with suppress(StreamError):  # a user who may only read can still save results
            pushes.sources(store).put(dict.fromkeys(names, _encoded(Known(v=VERSION, source="-", is_output=True))))


class FilePush:
    def __init__(self, publisher: Publisher, file: SourceFile) -> None:
        self._publisher, self._store, self._file = publisher, publisher.store, file
        self._records = pushes.sources(self._store)
        self._stamp = _stamp(file.path)

    def run(self, read: Callable[[], Iterator[Posts]], again: bool) -> None:
        file, publisher, persist = self._file, self._publisher, self._publisher.waiter.persist
        known = persist(lambda: self._start(again))
        stored = persist(lambda: pushes.positions(self._store, known.source))
        if done := sum(one.count for one in stored):
            log.info("Resuming %s after its first %s posts.", file.name, f"{done:,}", extra={"event": "resuming"})
        progress, sample = Rows(known.source, stored), Sample(lines=file.unpacked[1])
        held: list[Posts] = []
        publisher.pace.restart()
        publisher.push(_but_the_last(read_ahead(_gathered(read())), held, sample), progress, live_posts=0)
        if not held:
            return
        [posts] = held
        is_cut = sum(one.count for one in progress.reached) + len(posts) == file.options.limit
        if is_cut or not (file.content.is_unended or self._is_changing(0)):
            publisher.push([posts], progress, live_posts=0)
            last = None
        else:
            publisher.push([posts[:-1]], progress, live_posts=0)
            last = self._push_last(posts[-1:], progress, known.last)
        if not is_cut:
            persist(lambda: self._finish(replace(known, ended=progress.reached, last=last, sample=sample.thinned())))

    def _push_last(self, post: Posts, progress: Rows, earlier: LastPost | None) -> LastPost | None:
        """Gives a post that may be from half a line an entry of its own, unless the file is still being written."""
        if self._is_changing(STILL_SECONDS):
            log.warning("%s is still being written, so its last post is left for the next push.", self._file.name)
            return None
        before, publisher = list(progress.reached), self._publisher
        publisher.last_added = None
        publisher.push([post], progress, live_posts=0)
        if earlier and earlier.before == before and not publisher.last_added:
            return earlier
        entry = publisher.last_added[1] if publisher.last_added else None
        return LastPost(before, row_digest(post), post.columns["id"][0], entry, int(fingerprints(post)[0]))

    def _is_changing(self, patience: float) -> bool:
        time.sleep(min(max(self._stamp[0] + patience - time.time(), 0), patience))
        return _stamp(self._file.path) != self._stamp

    def _start(self, again: bool) -> Known:
        """Decides where the push starts, and records that. Raises if it would count posts twice."""
        file = self._file
        while True:
            stored, *copies = (record and record.value for record in self._records.get(file.place, *file.copies))
            at_path, copy = _parse(stored), next(filter(None, map(_parse, copies)), None)
            known = Known(
                v=VERSION,
                source=f"file:{secrets.token_hex(12)}",
                topics=file.topics_digest,
                options=file.options_digest,
                content=file.content.digest,
                size=file.content.size,
                is_identified=file.has_ids,
                dropped=pushes.dropped_unread(self._store),
                copies=[
                    *(name for name in (at_path.copies if at_path else ()) if name not in file.copies),
                    *file.copies,
                ],
                sample=Sample(lines=list(file.unpacked[1])),
            )
            known.sample.add(file.opening.texts)
            known.sample = known.sample.thinned()
            if not again:
                known = self._placed(known, copy, at_path)
            if self._save(known, stored):
                return known

    def _placed(self, known: Known, copy: Known | None, at_path: Known | None) -> Known:
        """The record, with the positions that the push goes on from."""
        file, earlier, is_copy = self._file, copy or at_path, copy is not None
        if earlier is None and self._publisher.target.migrated_at:
            earlier, is_copy = old_files.find(self._store, file)
        if earlier is None:
            return self._from(known, [])
        compared = Comparison(file, earlier, pushes.positions(self._store, earlier.source), is_copy, known.dropped)
        match verdict := judge(compared):
            case Verdict.NEW if not compared.was_pushed and compared.has_same_options and compared.has_old_bytes:
                return replace(known, source=earlier.source)  # another producer may be about to push it
            case Verdict.NEW:
                return self._from(known, [])
            case Verdict.RESUME if compared.resumes_at == compared.reached:
                if at_path and at_path.source == earlier.source:
                    known = replace(known, last=at_path.last, sample=at_path.sample)
                ended = earlier.ended if is_copy else []
                return replace(known, source=earlier.source, dropped=earlier.dropped, ended=ended)
            case Verdict.RESUME:
                return self._from(known, earlier.ended)
            case Verdict.DONE:
                return self._from(known, file.measure(len(self._store.partitions)))
            case Verdict.REPLACE_LAST if earlier.last:
                self._take_back(earlier.last)
                return self._from(known, earlier.last.before)
            case Verdict.OTHER_TOPICS | Verdict.OTHER_OPTIONS:
                raise SourceError(
                    f"{file.name} was pushed before with other {verdict.value}, and its posts would count twice or not "
                    "at all. For an answer from the file alone, use `moodwire report`. Or give another --pipeline, or "
                    "start afresh with `moodwire drop`."
                )
        raise SourceError(f"{file.name} {verdict.value}")

    def _from(self, known: Known, start: Sequence[Position]) -> Known:
        """Gives a file positions of its own. Producers that decide alike at the same time get the same ones."""
        source = f"file:{digest_of(self._file.copies[-1], known.options, known.dropped, start)}"
        pushes.start_positions(self._store, source, start)
        return replace(known, source=source)

    def _take_back(self, last: LastPost) -> None:
        """Erases a half-written post, and its fingerprint, because the whole post may have the same one."""
        if last.entry:
            erase(self._store, [Deletion(reason="edited", id=last.id, entry=last.entry)])
            for partition in self._store.partitions:
                release(partition, np.array([last.fingerprint], np.uint64))

    def _finish(self, known: Known) -> None:
        [record] = self._records.get(self._file.place)
        if record and (now := _parse(record.value)) and (now.content, now.source) == (known.content, known.source):
            self._save(known, record.value)

    def _save(self, known: Known, stored: str | None) -> bool:
        """Writes nothing if another producer has changed the path's record meanwhile."""
        records = dict.fromkeys(self._file.copies, _encoded(replace(known, copies=[], sample=Sample(), last=None)))
        records[self._file.place] = _encoded(replace(known, copies=known.copies[-KEPT_COPIES:]))
        return self._records.put(records, drop=known.copies[:-KEPT_COPIES], expected={self._file.place: stored})


def _parse(stored: str | None) -> Known | None:
    """Decodes a record. It gives None for one that an earlier release wrote, which `old_files` reads."""
    fields = msgspec.json.decode(stored) if stored else {}
    return msgspec.convert(fields, Known) if fields.get("v") == VERSION else None


def _encoded(known: Known) -> str:
    return msgspec.json.encode(known).decode()


def _stamp(path: Path) -> tuple[float, int]:
    status = path.stat()
    return status.st_mtime, status.st_size


def _gathered(batches: Iterable[Posts]) -> Iterator[Posts]:
    """Joins small batches, as each entry has a fixed cost. A block of raw payloads holds only a few hundred posts."""
    small: list[Posts] = []
    try:
        for posts in batches:
            small.append(posts)
            if len(small) == MOST_GATHERED or sum(map(len, small)) >= ENTRY_POSTS:
                yield Posts.join(small)
                small = []
    except SourceError:
        yield Posts.join(small)
        raise
    yield Posts.join(small)


def _but_the_last(batches: Iterable[Posts], held: list[Posts], sample: Sample) -> Iterator[Posts]:
    """Samples each batch, and passes all on but the last, which is left in `held` unless the reading fails."""
    try:
        for posts in filter(None, batches):
            sample.add(posts.texts)
            yield from held
            held[:] = [posts]
    except SourceError:
        yield from held
        raise
