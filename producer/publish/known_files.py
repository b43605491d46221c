"""Whether a file was pushed before, and so where its push starts.

A file resumes if it is an identical copy of one that was pushed, or if it is at the same path and has only grown. Any
other file is new, whatever it shares with them, and only posts with fingerprints are dropped from it as repeats.

The first partition's `checkpoints` hash has a record for each content (`copy:DIGEST`) and each path (`at:DIGEST`).
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from moodwire.producer.publish import old_files
from moodwire.producer.publish.checkpoints import Checkpoint
from moodwire.producer.publish.last_post import LastPost
from moodwire.producer.publish.source_file import SourceFile, digest_of
from moodwire.store.pipeline import Store
from moodwire.wire.deletions import text_digest

KEPT_VERSIONS = 50
"""When a file keeps changing, a copy is recognised if it is of one of its last so many versions."""


class Known(Struct, omit_defaults=True):
    v: int
    checkpoint: str
    """The field that holds the file's checkpoint on each partition. Identical copies share it."""
    topics: str
    options: str
    # Only a path's record has the rest.
    versions: list[str] = []
    opening: list[str] = []
    """Digests of its first texts."""
    ended: list[Checkpoint] = []
    """Where its last complete push ended. A copy that has grown since may have moved the shared checkpoint."""
    last: LastPost | None = None


@dataclass(frozen=True)
class Start:
    checkpoint: str
    seeds: Sequence[Checkpoint] = ()
    """For a new checkpoint, the posts that count as pushed."""
    outgrown: LastPost | None = None
    """A half-written post, whose whole line is now there."""


class KnownFiles:
    def __init__(self, store: Store) -> None:
        self._store = store

    def start(self, file: SourceFile, again: bool) -> Start:
        """Decides and records where a push starts. Raises if it would count posts twice."""
        while True:
            stored, copy = self._stored(file)
            known = _parse(stored)
            start = Start(f"file:{secrets.token_hex(12)}") if again else self._decide(file, known, _parse(copy))
            if start.outgrown:
                start.outgrown.take_back(self._store)
            self._seed(start)
            if self._record(file, stored, _updated(file, known, start)):
                return start

    def finish(self, file: SourceFile, ended: list[Checkpoint], last: LastPost | None) -> None:
        stored, _ = self._stored(file)
        if (known := _parse(stored)) and known.versions[-1] == file.content:
            self._record(file, stored, replace(known, ended=ended, last=last or known.last))

    def checkpoints(self, name: str) -> list[Checkpoint]:
        return [Checkpoint.read(partition, name) for partition in self._store.partitions]

    def _decide(self, file: SourceFile, known: Known | None, copy: Known | None) -> Start:
        options = digest_of(file.options.identity)
        fresh = f"file:{digest_of(file.content, options)}"
        if copy and copy.options == options:
            return Start(copy.checkpoint)
        earlier = copy or known
        if earlier is None:
            return Start(fresh, old_files.checkpoints_of(self._store, file))
        reached = self.checkpoints(earlier.checkpoint)
        if not any(one.position for one in reached):
            return Start(earlier.checkpoint if earlier.options == options else fresh)
        if earlier.options == options:
            if reached != earlier.ended and file.starts_with(reached):
                return Start(earlier.checkpoint)
            if earlier.last and earlier.last.is_outgrown_in(file):
                return Start(fresh, earlier.last.before, earlier.last)
            if earlier.ended and file.starts_with(earlier.ended):
                return Start(earlier.checkpoint) if reached == earlier.ended else Start(fresh, earlier.ended)
        _check_differences(file, earlier, is_copy=copy is not None)
        return Start(fresh)

    def _stored(self, file: SourceFile) -> list[bytes | None]:
        first = self._store.first
        return list(first.call("HMGET", first.keys.checkpoints, f"at:{file.place}", f"copy:{file.content}"))

    def _seed(self, start: Start) -> None:
        for partition, seed in zip(self._store.partitions, start.seeds, strict=False):
            plan = {"path": start.checkpoint, "records": {start.checkpoint: f"{seed.position} {seed.digest} - -"}}
            partition.run("know", plan | {"forget": []})

    def _record(self, file: SourceFile, stored: bytes | None, known: Known) -> bool:
        path, copy = f"at:{file.place}", Known(known.v, known.checkpoint, known.topics, known.options)
        records = {path: replace(known, versions=known.versions[-KEPT_VERSIONS:]), f"copy:{file.content}": copy}
        plan = {
            "path": path,
            "expected": stored and stored.decode(),
            "records": {field: msgspec.json.encode(record).decode() for field, record in records.items()},
            "forget": [f"copy:{content}" for content in known.versions[:-KEPT_VERSIONS]],
        }
        return bool(self._store.first.run("know", plan))


def _parse(stored: bytes | None) -> Known | None:
    return msgspec.json.decode(stored.partition(b" ")[2], type=Known) if stored else None


def _topics_of(file: SourceFile) -> str:
    return digest_of(sorted((name, sorted(terms)) for name, terms in file.options.track.items()))


def _updated(file: SourceFile, known: Known | None, start: Start) -> Known:
    versions = [*(one for one in (known.versions if known else ()) if one != file.content), file.content]
    opening = list(map(text_digest, file.opening.texts))
    new = Known(1, start.checkpoint, _topics_of(file), digest_of(file.options.identity), versions, opening)
    if known and known.checkpoint == start.checkpoint:
        return replace(new, ended=known.ended, last=known.last if known.versions[-1] == file.content else None)
    return new


def _check_differences(file: SourceFile, earlier: Known, is_copy: bool) -> None:
    """Raises for a file that has posts which were pushed before, and which would be doubled or lose their topics."""
    opening = set(earlier.opening)
    shared, is_identified = file.survey(opening)
    has_other_options = earlier.options != digest_of(file.options.identity)
    fewest = 1 if has_other_options else 2  # one post in common is no sign of an edit
    if not is_copy and len(shared) < max(len(opening) / 2, fewest):
        return
    if earlier.topics != _topics_of(file):
        raise file.pushed_otherwise("topics")
    if is_identified:
        return
    if has_other_options:
        raise file.pushed_otherwise("filters or columns")
    raise file.edited()
