"""How much of a server's memory a partition may fill by default. Pipelines on one server share it."""

import time
from contextlib import suppress
from typing import NamedTuple

from moodwire.errors import StreamError
from moodwire.store.pipeline import Partition, Store

LARGEST_DEFAULT = 4096 << 20
SHARE_OF_MAXMEMORY = 0.55
"""The rest is left for the allocator's rounding, fingerprints, models, rollups and client buffers."""
SHARE_OF_SYSTEM = 0.25
OVERDRAFT = 1.25
"""While another pipeline holds more than its even share, all of them together may hold this much of the budget."""
REFRESH_SECONDS = 0.5
TAKEN_FIELDS = ("waiting_bytes", "tweets_bytes", "results_bytes", "dead_bytes")
FREED_FIELDS = ("tweets_freed", "results_freed", "dead_freed")


class ServerMemory(NamedTuple):
    used: int
    most: int
    """The server's `maxmemory`, or 0."""
    system: int

    @classmethod
    def of(cls, info: dict[str, str]) -> "ServerMemory":
        """Hosted servers leave out any of these."""
        used, spared, most, system = (
            int(info.get(name, 0))
            for name in ("used_memory", "mem_not_counted_for_evict", "maxmemory", "total_system_memory")
        )
        return cls(max(used - spared, 0), most, system)

    @property
    def budget(self) -> float:
        if self.most:
            return self.most * SHARE_OF_MAXMEMORY
        return min(self.system * SHARE_OF_SYSTEM or LARGEST_DEFAULT, LARGEST_DEFAULT)


class Budget:
    """A pipeline may use what the others leave, and can always grow towards an even share as they shrink."""

    def __init__(self, store: Store, partition: Partition) -> None:
        self._store = store
        self._partition = partition
        self._measured_at = -REFRESH_SECONDS
        self._others: list[int] = []
        self.bytes = 0.0
        self.memory = ServerMemory(0, 0, 0)

    @property
    def pipelines(self) -> int:
        """How many pipelines hold posts on this partition's server, counting this one."""
        return 1 + len(self._others)

    def refresh(self) -> None:
        if time.monotonic() - self._measured_at < REFRESH_SECONDS:
            return
        self.memory = ServerMemory.of(self._partition.info("memory"))
        with suppress(StreamError):  # the list of pipelines may be on a node that is down, or barred by the ACL
            self._others = self._held_by_others()
        whole, taken = self.memory.budget, sum(self._others)
        even = min(whole / self.pipelines, whole * OVERDRAFT - taken)
        own_partitions = sum(map(self._is_beside, self._store.partitions))
        self.bytes = max(whole - taken, even, 0) / max(own_partitions, 1)
        self._measured_at = time.monotonic()

    def _held_by_others(self) -> list[int]:
        held = []
        for name, tags in self._store.all_pipelines().items():
            if name != self._store.name:
                partitions = (Partition(self._store, tag, 0) for tag in tags)
                held.append(sum(map(_held_by, filter(self._is_beside, partitions))))
        return [size for size in held if size > 0]

    def _is_beside(self, other: Partition) -> bool:
        node_of = self._store.server.node_of
        return node_of(other.keys.tweets) == node_of(self._partition.keys.tweets)


def _held_by(partition: Partition) -> int:
    stored = partition.call("HMGET", partition.keys.state, *TAKEN_FIELDS, *FREED_FIELDS)
    counts = [int(count or 0) for count in stored]
    return sum(counts[: len(TAKEN_FIELDS)]) - sum(counts[len(TAKEN_FIELDS) :])
