"""How much a partition may hold, and trimming it to that. By default, the pipelines on a server share its memory."""

import time
from contextlib import suppress
from typing import NamedTuple

from moodwire.errors import StreamError
from moodwire.store.fingerprints import release_results
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import FIRST_ID, parse_id, show_id

MB = 1 << 20
LARGEST_DEFAULT = 4096 * MB
SHARE_OF_MAXMEMORY = 0.55
"""The rest is left for the allocator's rounding, fingerprints, models, rollups and client buffers."""
SHARE_OF_SYSTEM = 0.25
OVERDRAFT = 1.25
"""While another pipeline holds more than its even share, all of them together may hold this much of the budget."""
SHARES = {"tweets": 0.40, "results": 0.55, "dead": 0.05}
SMALLEST_DEFAULT_CAPS = {"tweets": 8 * MB, "results": 16 * MB, "dead": 5 * MB}
REPEATS_SHARE = 0.5
"""The fingerprints' cap, as a share of the results'. They are smaller than results, and so outlast them."""
RELIEF = 0.05
"""The share of `maxmemory` that trimming tries to free on a full Redis."""
REFRESH_SECONDS = 0.5
TAKEN_FIELDS = ("waiting_bytes", "tweets_bytes", "results_bytes", "dead_bytes")
FREED_FIELDS = ("tweets_freed", "results_freed", "dead_freed")


class ServerMemory(NamedTuple):
    used: int
    most: int
    """The server's `maxmemory`, or 0."""
    system: int

    @classmethod
    def of(cls, partition: Partition) -> "ServerMemory":
        """Asks a partition's server. Hosted servers leave out any of these."""
        info = partition.info("memory")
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


class Trimmed(NamedTuple):
    slow_reader: str | None
    """The consumer group whose unread results fill the cap. Workers wait for it."""
    written: int
    """Bytes that commits had written by then."""
    unread: int
    """Results that were dropped at the cap although no consumer group had read them."""


@script("fingerprints.lua", "trim.lua")
def trim(
    partition: Partition, /, *, limits: dict[str, dict[str, int]], released_to: str
) -> tuple[bytes | None, int, bool, int, bytes | None]:
    """Trims each stream, and the fingerprints, to a `cap` and a `window_ms` (0 for none).

    Returns `Trimmed`'s reader and bytes, whether there is more to do, and how many results were dropped unread.
    It drops those only as far as their fingerprints are `released_to`, and last returns the id up to which it would.
    """


class Retention:
    """One partition's caps, which follow the pipeline's settings and its server's memory."""

    def __init__(self, store: Store, partition: Partition) -> None:
        self._store = store
        self._partition = partition
        self._measured_at = -REFRESH_SECONDS
        self._memory = ServerMemory(0, 0, 0)
        self._others: list[int] = []
        """The bytes of each other pipeline that holds posts on this partition's server."""
        self._budget = 0.0

    def caps(self, is_full: bool = False) -> dict[str, int]:
        """Bytes for each stream, and for fingerprints. On a full Redis the default caps have no minimum."""
        if time.monotonic() - self._measured_at >= REFRESH_SECONDS:
            self._measure()
        settings, caps = self._store.settings, {}
        chosen = {"tweets": settings.input_cap, "results": settings.results_cap, "dead": settings.dead_cap}
        for name, share in SHARES.items():
            smallest = 1 if is_full else SMALLEST_DEFAULT_CAPS[name] / settings.partitions / (1 + len(self._others))
            caps[name] = int(chosen[name] / settings.partitions or max(self._budget * share, smallest))
        return caps | {"repeats": int(REPEATS_SHARE * max(caps["results"], self._budget * SHARES["results"]))}

    def trim(self, is_full: bool = False) -> Trimmed:
        settings, caps = self._store.settings, self.caps(is_full)
        if is_full:
            caps["tweets"] = min(caps["tweets"], self._input_cap_for_relief() or caps["tweets"])
        windows = settings.windows | {"repeats": settings.results_window}
        limits = {name: {"cap": cap, "window_ms": windows.get(name, 0) * 1000} for name, cap in caps.items()}
        more, unread, released = True, 0, FIRST_ID
        while more:
            reader, written, more, dropped, doomed = trim(self._partition, limits=limits, released_to=show_id(released))
            unread += dropped
            if doomed and (more or released == FIRST_ID):
                more, released = True, parse_id(doomed)
                release_results(self._partition, released)
        return Trimmed(reader.decode(errors="replace") if reader else None, written, unread)

    def _input_cap_for_relief(self) -> int | None:
        """A cap that gives up as much of the replay window as a full Redis needs. None if all of it would not do."""
        taken, freed = self._partition.counters("tweets_bytes", "tweets_freed")
        left = taken - freed - (self._memory.used - self._memory.most)
        return max(int(left - RELIEF * self._memory.most), 1) if left > 0 else None

    def _measure(self) -> None:
        """Works out the budget: what other pipelines leave, with room to grow to an even share as they shrink."""
        self._memory = ServerMemory.of(self._partition)
        with suppress(StreamError):  # the list of pipelines may be on a node that is down, or barred by the ACL
            others = (tags for name, tags in self._store.all_pipelines().items() if name != self._store.name)
            self._others = [size for size in map(self._held_beside, others) if size > 0]
        whole, taken = self._memory.budget, sum(self._others)
        even = min(whole / (1 + len(self._others)), whole * OVERDRAFT - taken)
        own_partitions = sum(map(self._is_beside, self._store.partitions))
        self._budget = max(whole - taken, even, 0) / max(own_partitions, 1)
        self._measured_at = time.monotonic()

    def _held_beside(self, tags: list[str]) -> int:
        held = 0
        for other in filter(self._is_beside, (Partition(self._store, tag, 0) for tag in tags)):
            counts = other.counters(*TAKEN_FIELDS, *FREED_FIELDS)
            held += sum(counts[: len(TAKEN_FIELDS)]) - sum(counts[len(TAKEN_FIELDS) :])
        return held

    def _is_beside(self, other: Partition) -> bool:
        return other.node == self._partition.node
