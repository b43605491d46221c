"""Reading results as a named consumer group, so that a reader that restarts misses none."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from moodwire.connection.address import BLOCK_MS
from moodwire.connection.failures import NotSetUpError, Waiter
from moodwire.errors import UnavailableError, UsageError
from moodwire.results import Results
from moodwire.store.pipeline import Partition, Store
from moodwire.store.results import MOST_ENTRIES, decode, is_packed, rest
from moodwire.times import Id, id_before, show_id
from moodwire.wire.plain import Entry

READ_BYTES = 1 << 20


class GroupReader:
    """Reads results as a consumer group. Retention keeps whatever the group has not acknowledged."""

    def __init__(self, store: Store, group: str, consumer: str = "reader", since: Id = (0, 0)) -> None:
        if not group or not consumer:
            raise UsageError("A group and its consumer need names.")
        self._store, self._group, self._consumer = store, group, consumer
        self._start = show_id(id_before(since))
        self._count = 1
        store.set_up()
        for partition in store.partitions:
            self._join(partition)
        self._behind = set(store.partitions)
        """Partitions where this consumer may hold results from before a restart or a lost reply."""

    def batches(self, stop: threading.Event, follow: bool = True) -> Iterator[Results]:
        """Results not yet acknowledged. An entry is acknowledged when the caller asks for what follows it."""
        waiter = Waiter(stop, patience=None if follow else 0)
        while not stop.is_set():
            idle, failure = True, None
            for partition in self._store.partitions:
                block = follow and len(self._store.partitions) == 1
                try:
                    entries = self.read(partition, BLOCK_MS if block else 0)
                except UnavailableError as error:
                    failure = error
                    continue
                idle &= not (entries or block)
                for in_packs, alike in groupby(entries, is_packed):
                    run = list(alike)
                    for part in [[entry] for entry in run] if in_packs else [run]:
                        yield from decode(part)
                        Waiter(stop).persist(partial(self.acknowledge, partition, part))
            if idle and not follow and not failure:
                return
            rest(waiter, stop, idle, failure)

    def read(self, partition: Partition, block_ms: int = 0) -> list[Entry]:
        try:
            if partition in self._behind and (entries := self._read(partition, "0")):
                return entries
            self._behind.discard(partition)
            return self._read(partition, ">", *(("BLOCK", block_ms) if block_ms else ()))
        except UnavailableError as error:
            self._behind.add(partition)
            if isinstance(error, NotSetUpError):
                self._store.repair(partition)
                self._join(partition)
            raise

    def acknowledge(self, partition: Partition, entries: Sequence[Entry]) -> None:
        partition.call("XACK", partition.keys.results, self._group, *(entry[0] for entry in entries))

    def _join(self, partition: Partition) -> None:
        partition.run("join", {"group": self._group, "start": self._start})

    def _read(self, partition: Partition, position: str, *options: str | int) -> list[Entry]:
        reply = partition.call(
            *("XREADGROUP", "GROUP", self._group, self._consumer, "COUNT", self._count, *options),
            *("STREAMS", partition.keys.results, position),
        )
        entries: list[Entry] = reply[0][1] if reply else []
        if entries:
            each = max(len(entry[1][1]) if entry[1] else 0 for entry in entries) + 1
            self._count = max(min(4 * len(entries), READ_BYTES // each, MOST_ENTRIES), 1)
        return entries


def remove_group(store: Store, group: str) -> bool:
    """Stop keeping results for a group. Returns whether there was one."""
    return sum(part.call("XGROUP", "DESTROY", part.keys.results, group) for part in store.partitions) != 0
