"""Finds posts by id or author among millions, without reading them all each time.

A stream is cut into blocks of consecutive entries. A block lists a 4-byte hash of each id and author in it, and only
the blocks that list a wanted hash are read. Feeds save the blocks in Redis, so that each entry is hashed only once.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from moodwire.connection.failures import FullError
from moodwire.connection.server import as_dict
from moodwire.posts import plain_author
from moodwire.store.log import Log
from moodwire.store.log import Stream as Which
from moodwire.store.pipeline import Partition, Store
from moodwire.times import Id, parse_id, show_id
from moodwire.wire.contents import posts_in
from moodwire.wire.deletions import Deletion, Identity
from moodwire.wire.plain import Entry

STREAMS: tuple[Which, ...] = ("tweets", "results", "dead")
VERSION = b"1"
BLOCK_POSTS = 500
BLOCKS_A_READ = 50
HASH = np.dtype("<u4")

Hashes = NDArray[np.uint32]


class Block(NamedTuple):
    after: Id
    last: Id
    hashes: Hashes
    """Sorted."""
    saved_as: bytes | None = None

    def lists_any(self, wanted: Hashes) -> bool:
        """`wanted` is sorted too, so the shorter is looked up in the longer."""
        few, many = sorted((wanted, self.hashes), key=len)
        return bool(len(few) and (many.take(many.searchsorted(few), mode="clip") == few).any())


@dataclass
class Tail:
    """The newest entries, too few for a block."""

    after: Id
    last: Id
    posts: int = 0
    hashes: set[int] = field(default_factory=set)

    def as_block(self) -> Block:
        return Block(self.after, self.last, _sorted(self.hashes))


def _sorted(hashes: set[int]) -> Hashes:
    return np.sort(np.fromiter(hashes, HASH, len(hashes)))


def hashes_of(posts: Collection[Identity] | Collection[Deletion], *more_ids: str | None) -> set[int]:
    authors = {plain_author(author) for author in {post.author for post in posts} if author}
    names = (*authors, *(post.id for post in posts), *more_ids)
    return {xxh32_intdigest(name.encode()) for name in names if name is not None}


class Directory:
    """The blocks of one partition's streams."""

    def __init__(self, store: Store, partition: Partition, saves: bool = False, after: Id = (0, 0)) -> None:
        """With `saves`, new blocks are stored in Redis. Entries up to `after` need not be searched."""
        self._store, self.partition, self._saves = store, partition, saves
        self._blocks: dict[str, list[Block]] = {which: [] for which in STREAMS}
        self._tails = {which: Tail(after, after) for which in STREAMS}
        self._loaded_to = b"0-0"

    def search(self, which: Which, wanted: set[int]) -> Iterator[tuple[Entry, list[Identity]]]:
        """Each entry, with its posts, that may hold one of the wanted hashes."""
        self._load()
        self._drop_trimmed(which)
        self._read_on(which)
        hashes = _sorted(wanted)
        for block in (*self._blocks[which], self._tails[which].as_block()):
            if block.lists_any(hashes):
                yield from self._read(which, block.after, block.last)

    def _read(self, which: Which, after: Id, last: Id | None = None) -> Iterator[tuple[Entry, list[Identity]]]:
        for page in (log := Log(self.partition, which)).forward((after[0], after[1] + 1), last or log.last_id()):
            for entry in page:
                yield entry, posts_in(which, entry, self._store.settings.text_field)

    def _read_on(self, which: Which) -> None:
        waiting: list[Identity] = []
        for entry, posts in self._read(which, self._tails[which].last):
            waiting += posts
            if self._tails[which].posts + len(waiting) >= BLOCK_POSTS:
                self._extend_tail(which, waiting, parse_id(entry[0]))
                self._close_tail(which)
                waiting = []
            last = entry[0]
        if waiting:
            self._extend_tail(which, waiting, parse_id(last))

    def _extend_tail(self, which: Which, posts: list[Identity], last: Id) -> None:
        tail = self._tails[which]
        tail.hashes |= hashes_of(posts, *{post.repost_of for post in posts})
        tail.last, tail.posts = last, tail.posts + len(posts)

    def _close_tail(self, which: Which) -> None:
        block = self._tails[which].as_block()
        self._blocks[which].append(block)
        self._save(which, block)
        self._tails[which] = Tail(block.last, block.last)

    def _save(self, which: Which, block: Block) -> None:
        """Redis refuses it if another process has saved a block for these entries. `_load` then reads that one."""
        if self._saves:
            plan = {"stream": which, "after": show_id(block.after), "last": show_id(block.last), "v": VERSION.decode()}
            try:
                self.partition.run("directory", plan, block.hashes.tobytes())
            except FullError:
                self._saves = False

    def _load(self) -> None:
        key = self.partition.keys.directory
        while page := self.partition.call("XRANGE", key, b"(" + self._loaded_to, "+", "COUNT", BLOCKS_A_READ):
            for entry, flat in page:
                if (fields := as_dict(flat))["v"] == VERSION:
                    hashes = np.frombuffer(fields["hashes"], HASH)
                    block = Block(parse_id(fields["after"]), parse_id(fields["last"]), hashes, entry)
                    self._adopt(fields["stream"].decode(), block)
            self._loaded_to = page[-1][0]

    def _adopt(self, which: Which, block: Block) -> None:
        """Saved blocks follow each other with no gap, so one takes the place of whatever was hashed past its start."""
        blocks = self._blocks[which]
        while blocks and blocks[-1].after >= block.after:
            blocks.pop()
        blocks.append(block)
        self._tails[which] = Tail(block.last, block.last)

    def _drop_trimmed(self, which: Which) -> None:
        cut = parse_id(self.partition.call("HGET", self.partition.keys.state, f"{which}_trimmed_to") or "0")
        trimmed = [block for block in self._blocks[which] if block.last <= cut]
        del self._blocks[which][: len(trimmed)]
        if self._saves and (saved := [block.saved_as for block in trimmed if block.saved_as]):
            self.partition.call("XDEL", self.partition.keys.directory, *saved)
