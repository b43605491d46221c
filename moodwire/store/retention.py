"""How much a partition may hold, and trimming it to that."""

import time
from dataclasses import dataclass

from moodwire.store.pipeline import Partition, Store
from moodwire.store.settings import DAY

MB = 1 << 20
LARGEST_DEFAULT_BUDGET = 4096 * MB
# Of `maxmemory`, the rest is left for the allocator's rounding, models, rollups and client buffers.
SHARE_OF_MAXMEMORY = 0.55
SHARE_OF_SYSTEM = 0.25
SHARES = {"tweets": 0.40, "results": 0.55, "dead": 0.05}
SMALLEST_DEFAULT_CAPS = {"tweets": 8 * MB, "results": 16 * MB, "dead": 5 * MB}
CHECKPOINT_SECONDS = 180 * DAY
REFRESH_SECONDS = 5


@dataclass(frozen=True)
class Trimmed:
    slow_reader: str | None
    """The consumer group whose unread results fill the cap. Workers wait for it."""
    written: int
    """Bytes that commits had written by then."""


class Retention:
    """One partition's caps, which follow the pipeline's settings and its server's memory."""

    def __init__(self, store: Store, partition: Partition) -> None:
        self._store = store
        self._partition = partition
        self._budget = 0.0
        self._measured_at = -float(REFRESH_SECONDS)

    def caps(self, squeezed: bool = False) -> dict[str, int]:
        """Bytes for each stream. When `squeezed`, by a full Redis, the replay window goes and no minimum holds."""
        settings, partitions = self._store.settings, self._store.settings.partitions
        chosen = {"tweets": settings.input_cap, "results": settings.results_cap, "dead": settings.dead_cap}
        budget = self._server_budget()
        caps = {}
        for name, share in SHARES.items():
            default = max(budget * share, 0 if squeezed else SMALLEST_DEFAULT_CAPS[name] / partitions)
            caps[name] = int(chosen[name] / partitions or default)
        return caps | {"tweets": 0} if squeezed else caps

    def trim(self, squeezed: bool = False) -> Trimmed:
        settings = self._store.settings
        windows = {"tweets": settings.window, "results": settings.results_window, "dead": 0}
        limits = {name: {"cap": cap, "window_ms": windows[name] * 1000} for name, cap in self.caps(squeezed).items()}
        more = True
        while more:
            reader, written, more = self._partition.run(
                "trim", {"limits": limits, "checkpoint_ms": CHECKPOINT_SECONDS * 1000}
            )
        return Trimmed(reader and reader.decode(errors="replace"), written)

    def _server_budget(self) -> float:
        if time.monotonic() - self._measured_at >= REFRESH_SECONDS:
            memory = self._partition.info("memory")
            system = int(memory.get("total_system_memory", 0)) * SHARE_OF_SYSTEM or LARGEST_DEFAULT_BUDGET
            budget = int(memory.get("maxmemory", 0)) * SHARE_OF_MAXMEMORY or min(system, LARGEST_DEFAULT_BUDGET)
            nodes = [part.server.node_of(part.keys.tweets) for part in (self._partition, *self._store.partitions)]
            self._budget = budget / max(nodes[1:].count(nodes[0]), 1)
            self._measured_at = time.monotonic()
        return self._budget
