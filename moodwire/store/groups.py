"""Reading results as a named consumer group, so that a reader that restarts misses none."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from moodwire.connection.address import BLOCK_MS
from moodwire.connection.failures import NotSetUpError, Waiter
from moodwire.errors import UnavailableError, UsageError
from moodwire.results import Results
from moodwire.store import erased
from moodwire.store.pipeline import Partition, Store
from moodwire.store.results import MOST_ENTRIES, decode, is_packed, rest
from moodwire.store.status import Snapshot
from moodwire.store.window import TrimWatch, Window
from moodwire.times import id_before, show_id
from moodwire.wire.plain import Entry

log = logging.getLogger("moodwire")

READ_BYTES = 1 << 20


class Delivery(NamedTuple):
    """One packed entry's results, or a run of plain ones."""

    batches: list[Results]
    acknowledge: Callable[[], None]
    ends_read: bool
    """Whether the reader holds no further results. Those that it holds may be erased before they are handed out."""


class GroupReader:
    """Reads results as a consumer group. Retention keeps whatever the group has not acknowledged."""

    def __init__(self, store: Store, group: str, consumer: str = "reader", window: Window | None = None) -> None:
        """A new group starts at the window, or else at the oldest result that is kept."""
        if not group or not consumer:
            raise UsageError("A group and its consumer need names.")
        self._store, self._group, self._consumer = store, group, consumer
        self._start = show_id(id_before(window.since if window else (0, 0)))
        self._count = 1
        store.set_up()
        is_new = group not in Snapshot(store.first).readers
        if window and is_new and (warning := TrimWatch(store, "results", window).warning):
            log.warning(warning, extra={"event": "partial"})
        for partition in store.partitions:
            self._join(partition)
            erased.refresh(partition)  # so that decoding has them if Redis goes away
        self._behind = set(store.partitions)
        """Partitions where this consumer may hold results from before a restart or a lost reply."""
        self._given: dict[Partition, bytes] = {}
        """The last entry that this reader has handed out."""

    def batches(self, stop: threading.Event, follow: bool = True) -> Iterator[Results]:
        """Results not yet acknowledged. A delivery is acknowledged when the caller asks for what follows it."""
        for delivery in filter(None, self.deliveries(stop, follow)):
            yield from delivery.batches
            delivery.acknowledge()

    def deliveries(self, stop: threading.Event, follow: bool = True) -> Iterator[Delivery | None]:
        """Results not yet acknowledged, for the caller to acknowledge. None says that nothing more is waiting."""
        waiter, may_block = Waiter(stop, patience=None if follow else 0), False
        while not stop.is_set():
            idle, failure = True, None
            for partition in self._store.partitions:
                try:
                    entries = self.read(partition, BLOCK_MS if may_block else 0)
                except UnavailableError as error:
                    failure = error
                    continue
                idle &= not entries
                for part in _parts(entries):
                    acknowledge = partial(
                        Waiter(stop).persist, partial(self.acknowledge, partition, [entry[0] for entry in part])
                    )
                    yield Delivery(list(decode(part, partition)), acknowledge, ends_read=part[-1] is entries[-1])
            if idle and not follow and not failure:
                return
            if idle:
                yield None
            may_block = idle and not failure and len(self._store.partitions) == 1
            rest(waiter, stop, idle and not may_block, failure)

    def read(self, partition: Partition, block_ms: int = 0) -> list[Entry]:
        try:
            if partition in self._behind and (entries := self._read(partition, self._given.get(partition, b"0"))):
                return entries
            self._behind.discard(partition)
            return self._read(partition, b">", block_ms)
        except UnavailableError as error:
            self._behind.add(partition)
            if isinstance(error, NotSetUpError):
                self._store.repair(partition)
                self._join(partition)
            raise

    def acknowledge(self, partition: Partition, ids: Sequence[bytes]) -> None:
        partition.call("XACK", partition.keys.results, self._group, *ids)

    def _join(self, partition: Partition) -> None:
        partition.run("join", {"group": self._group, "start": self._start})

    def _read(self, partition: Partition, position: bytes, block_ms: int = 0) -> list[Entry]:
        """The next read asks for about READ_BYTES, going by the largest entry of this one."""
        key = partition.keys.results
        entries = partition.read_group(key, self._group, self._consumer, position, self._count, block_ms)
        if entries:
            self._given[partition] = entries[-1][0]
            largest = max(len(entry[1][1]) if entry[1] else 0 for entry in entries) + 1
            self._count = max(min(4 * len(entries), READ_BYTES // largest, MOST_ENTRIES), 1)
        return entries


def _parts(entries: list[Entry]) -> Iterator[list[Entry]]:
    for in_packs, alike in groupby(entries, is_packed):
        if in_packs:
            yield from ([entry] for entry in alike)
        else:
            yield list(alike)


def remove_group(store: Store, group: str) -> bool:
    """Stop keeping results and deletions for a group. Returns whether there was one."""
    if store.first.call("EXISTS", store.first.keys.deletions):
        store.first.call("XGROUP", "DESTROY", store.first.keys.deletions, group)
    return sum(part.call("XGROUP", "DESTROY", part.keys.results, group) for part in store.partitions) != 0
