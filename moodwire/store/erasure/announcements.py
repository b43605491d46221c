"""The stream `deletions`, on which erasures are announced for whoever keeps a copy of the results.

A copy may hold posts that Redis has trimmed, so it needs a feed's deletes even where Redis finds no post. But those
are the deletes of a whole network. So a sink marks each id and author that it holds in the bitmap `copied`, which is a
Bloom filter with one hash, and hears only of the deletes whose bit is set.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from xxhash import xxh32_intdigest

from moodwire.connection.server import as_dict
from moodwire.store.log import Consumer, Log
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, Id, id_after, parse_id
from moodwire.wire.deletions import Deletion

MOST_KEPT, FEWEST_KEPT = 50_000, 1000
MAXMEMORY_A_DELETION = 4000
"""A small Redis keeps one deletion for so many bytes of its `maxmemory`. Each takes about a thirtieth of that."""
DELETIONS_A_CALL = 1000
BITS = 1 << 23
SHORTEST_PLATFORM_NUMBER = 15
HASHED_CHARACTERS = 200
"""A copy may keep only the start of a long name."""


def most_kept(store: Store) -> int:
    """How many deletions stay on the stream, apart from those that a group has not acknowledged."""
    fitting = int(store.first.info("memory").get("maxmemory", 0)) // MAXMEMORY_A_DELETION or MOST_KEPT
    return min(max(fitting, FEWEST_KEPT), MOST_KEPT)


@script("erasure.lua", confirm=True)
def add_announcements(first: Partition, /, *, deletions: list[list[str]], most: int) -> None:
    """Adds deletions to the stream, and drops old ones that every group has acknowledged."""


def announce(store: Store, deletions: Sequence[Deletion]) -> None:
    fields = [deletion.fields() for deletion in dict.fromkeys(deletion.public() for deletion in deletions)]
    for start in range(0, len(fields), DELETIONS_A_CALL):
        add_announcements(store.first, deletions=fields[start : start + DELETIONS_A_CALL], most=most_kept(store))


class Position(NamedTuple):
    """How far a reader has got in the announcements."""

    created: int
    added: int
    last: Id


def announced_since(store: Store, position: Position | None) -> tuple[list[Deletion] | None, Position]:
    """The deletions after a position, and the next position. They are None if it is None, or if any were missed."""
    first, log = store.first, Log(store.first, "deletions")
    created = int(first.call("HGET", first.keys.settings, "created") or 0)
    about = as_dict(first.call("XINFO", "STREAM", log.key)) if first.call("EXISTS", log.key) else None
    now = Position(
        created, *((about["entries-added"], parse_id(about["last-generated-id"])) if about else (0, FIRST_ID))
    )
    if position is None or position.created != now.created:
        return None, now
    entries = list(chain.from_iterable(log.forward(id_after(position.last), now.last)))
    is_whole = len(entries) == now.added - position.added
    return [Deletion.from_fields(fields) for _, fields in entries] if is_whole else None, now


def bit_of(name: str) -> int | None:
    """The bit for an id or an author. Only a platform's have one: others, which no feed deletes, would fill the map."""
    is_a_platforms = ":" in name or (len(name) >= SHORTEST_PLATFORM_NUMBER and name.isdecimal())
    return xxh32_intdigest(name[:HASHED_CHARACTERS].encode()) % BITS if is_a_platforms else None


@script("erasure.lua", confirm=True)
def mark_copied(first: Partition, /, *, bits: list[int], complete_for: str | None) -> None:
    """Sets bits of `copied`. `complete_for` is a group whose copy holds nothing that is unmarked from now on."""


class DeletionReader:
    """Reads the deletions as a consumer group. A deletion is announced only after its posts have left the results."""

    def __init__(self, store: Store, group: str, consumer: str = "reader") -> None:
        self._store = store
        self._consumer = Consumer(Log(store.first, "deletions"), group, consumer)
        self._given: list[bytes] = []
        store.set_up()
        self._consumer.join()

    def read(self) -> list[Deletion]:
        """The oldest that are not acknowledged, perhaps none. It does not wait for any."""
        entries = list(chain.from_iterable(self._consumer.read_pending() or self._consumer.read_new()))
        self._given = [entry for entry, _ in entries]
        return [Deletion.from_fields(fields) for _, fields in entries if fields]

    def acknowledge(self) -> None:
        """Acknowledges what the last `read` gave, and frees its memory if the stream is over its limit."""
        if self._given:
            self._consumer.acknowledge(self._given)
            self._given = []
            add_announcements(self._store.first, deletions=[], most=most_kept(self._store))

    @property
    def has_marked_all(self) -> bool:
        first = self._store.first
        return bool(first.call("HEXISTS", first.keys.state, f"copied:{self._consumer.group}"))

    def mark(self, names: Iterable[str | None]) -> None:
        """Notes that the copy holds posts with these ids and authors. Call it before acknowledging their results."""
        if bits := [bit for bit in map(bit_of, set(filter(None, names))) if bit is not None]:
            mark_copied(self._store.first, bits=bits, complete_for=None)

    def mark_all(self, pages: Iterable[Collection[str | None]]) -> None:
        """Does the same for all that the copy holds. Until it has, the group hears of every delete."""
        for names in pages:
            self.mark(names)
        mark_copied(self._store.first, bits=[], complete_for=self._consumer.group)
