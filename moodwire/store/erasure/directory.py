"""Finds posts by id or author among millions, without reading them all each time.

A stream is cut into blocks of consecutive entries. A block lists a 4-byte hash of each id and author in it, and only
the blocks that list a wanted hash are read. The blocks are saved in Redis, so that each entry is hashed only once.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from moodwire.connection.failures import FullError
from moodwire.connection.server import as_dict
from moodwire.posts import plain_author
from moodwire.store.log import Cursor, Log, Stream
from moodwire.store.scripts import script
from moodwire.store.store import Partition
from moodwire.times import FIRST_ID, Id, id_after, parse_id, show_id
from moodwire.wire.contents import posts_in
from moodwire.wire.deletions import Deletion, Identity
from moodwire.wire.plain import Entry

VERSION = "2"
BLOCK_POSTS = 500
HASH = np.dtype("<u4")

Hashes = NDArray[np.uint32]


class Block(NamedTuple):
    after: Id
    last: Id
    hashes: Hashes
    """Sorted."""
    saved_as: bytes | None = None

    def lists_any(self, wanted: Hashes) -> bool:
        """Whether it has any of some sorted hashes. The shorter array is looked up in the longer."""
        few, many = sorted((wanted, self.hashes), key=len)
        return bool(len(few) and (many.take(many.searchsorted(few), mode="clip") == few).any())


@dataclass
class Tail:
    """The newest entries, too few for a block."""

    after: Id
    last: Id
    posts: int = 0
    names: set[str | None] = field(default_factory=set)

    def add(self, entry: Id, posts: list[Identity]) -> None:
        self.last, self.posts = entry, self.posts + len(posts)
        for post in posts:
            author = post.author and plain_author(post.author)
            self.names.update((post.id, post.repost_of, author, post.original_author))

    def as_block(self) -> Block:
        return Block(self.after, self.last, _hashes(self.names))


def _hashes(names: Iterable[str | None]) -> Hashes:
    return np.sort(np.fromiter((xxh32_intdigest(name.encode()) for name in names if name is not None), HASH))


@script("erasure.lua", effect="grows")
def save_block(partition: Partition, hashes: bytes, /, *, v: str, stream: str, after: str, last: str) -> None:
    """Stores a block, if it follows the last one of its stream."""


class Directory:
    """The blocks of one partition's streams."""

    def __init__(self, partition: Partition, saves: bool = False, after: Id = FIRST_ID) -> None:
        """With `saves`, new blocks are stored in Redis. Entries up to `after` need not be searched."""
        self.partition, self._saves = partition, saves
        self._blocks: defaultdict[str, list[Block]] = defaultdict(list)
        self._tails: defaultdict[str, Tail] = defaultdict(lambda: Tail(after, after))
        self._saved = Cursor(Log(partition, "directory"), FIRST_ID)

    def search(self, stream: Stream, deletions: Collection[Deletion]) -> Iterator[tuple[Entry, list[Identity]]]:
        """Each entry, with its posts, that may hold an id or an author of the deletions."""
        wanted = _hashes({name for one in deletions for name in (one.id, one.author and plain_author(one.author))})
        if not len(wanted):
            return
        self._load()
        self._drop_trimmed(stream)
        self._read_on(stream)
        for block in (*self._blocks[stream], self._tails[stream].as_block()):
            if block.lists_any(wanted):
                yield from self._read(stream, block.after, block.last)

    def _read(self, stream: Stream, after: Id, last: Id | None = None) -> Iterator[tuple[Entry, list[Identity]]]:
        log = Log(self.partition, stream)
        for page in log.forward(id_after(after), last or log.last_id()):
            for entry in page:
                yield entry, posts_in(stream, entry, self.partition.store.settings.text_field)

    def _read_on(self, stream: Stream) -> None:
        for entry, posts in self._read(stream, self._tails[stream].last):
            tail = self._tails[stream]
            tail.add(parse_id(entry[0]), posts)
            if tail.posts >= BLOCK_POSTS:
                self._adopt(stream, block := tail.as_block())
                self._save(stream, block)

    def _save(self, stream: Stream, block: Block) -> None:
        """Redis refuses it if another process has saved a block for these entries. `_load` then reads that one."""
        if self._saves:
            span = {"after": show_id(block.after), "last": show_id(block.last)}
            try:
                save_block(self.partition, block.hashes.tobytes(), v=VERSION, stream=stream, **span)
            except FullError:
                self._saves = False

    def _load(self) -> None:
        while page := self._saved.read():
            for entry, flat in page:
                if (fields := as_dict(flat))["v"] == VERSION.encode():
                    hashes = np.frombuffer(fields["hashes"], HASH)
                    block = Block(parse_id(fields["after"]), parse_id(fields["last"]), hashes, entry)
                    self._adopt(fields["stream"].decode(), block)

    def _adopt(self, stream: Stream, block: Block) -> None:
        """Blocks follow each other with no gap, so a saved one replaces whatever was hashed past its start."""
        blocks = self._blocks[stream]
        while blocks and blocks[-1].after >= block.after:
            blocks.pop()
        blocks.append(block)
        self._tails[stream] = Tail(block.last, block.last)

    def _drop_trimmed(self, stream: Stream) -> None:
        cut = Log(self.partition, stream).trimmed_to() or FIRST_ID
        trimmed = [block for block in self._blocks[stream] if block.last <= cut]
        del self._blocks[stream][: len(trimmed)]
        if self._saves and (saved := [block.saved_as for block in trimmed if block.saved_as]):
            self.partition.call("XDEL", self.partition.keys.directory, *saved)
