"""Where one consumer's entries come from: its own pending ones, those of workers that died, and new ones."""

import logging
import math
import time
from dataclasses import dataclass
from itertools import takewhile

from moodwire.store.keys import GROUP
from moodwire.store.pipeline import Partition
from moodwire.wire.plain import Entry

log = logging.getLogger("moodwire")

SWEEP_SECONDS = 0.5
SWEEP_ENTRIES = 2000
SUSPECT_DELIVERIES = 2
"""An entry that has been handed out this often without a commit may be what stops its workers."""

MOST_ENTRIES = 1000
MOST_POSTS = 4000
MOST_BYTES = 2 << 20
BEFORE_PACKS = 12
"""Reads are counted in entries, and a packed entry holds thousands of posts. So reads are short while any is unread."""
GROWTH = 4


@dataclass(frozen=True, slots=True)
class Batch:
    entries: list[Entry]
    fresh: bool = False
    """Whether the entries came from one read of new ones, and so follow each other in the stream."""


@dataclass(frozen=True, slots=True)
class Suspect:
    """The consumer's oldest pending entry, not read yet."""

    entry: str


class Inbox:
    def __init__(self, partition: Partition, consumer: str, claim_after: float, block_ms: int) -> None:
        self._partition = partition
        self._consumer = consumer
        self._idle_ms = int(claim_after * 1000)
        self._block_ms = block_ms
        self._holds_entries = False
        self._cursor = "0-0"
        self._next_sweep = 0.0

    def next_batch(self, count: int) -> Batch | Suspect:
        if not self._holds_entries and time.monotonic() >= self._next_sweep:
            self._sweep()
        if self._holds_entries:
            keys = self._partition.keys
            held = self._partition.call("XPENDING", keys.tweets, GROUP, "-", "+", count, self._consumer)
            innocent = list(takewhile(lambda pending: pending[3] < SUSPECT_DELIVERIES, held))
            if held:
                return self.held(len(innocent)) if innocent else Suspect(held[0][0].decode())
            self._holds_entries = False
        is_sweeping = self._cursor != "0-0"
        return Batch(self._read(">", count, 0 if is_sweeping else self._block_ms), fresh=True)

    def held(self, count: int) -> Batch:
        """The oldest of the consumer's own pending entries."""
        return Batch(self._read("0", count))

    def look_back(self) -> None:
        """Reads the consumer's own pending entries next. After a failure, it may hold entries that it never saw."""
        self._holds_entries = True

    def renew(self) -> None:
        """Keeps other workers from taking over the entries in hand."""
        self._partition.run("renew", {"consumer": self._consumer})

    def leave(self) -> None:
        self._partition.run("leave", {"consumer": self._consumer})

    def _sweep(self) -> None:
        plan = {"consumer": self._consumer, "idle_ms": self._idle_ms, "cursor": self._cursor, "count": SWEEP_ENTRIES}
        cursor, claimed, lost = self._partition.run("sweep", plan)
        self._cursor = cursor.decode()
        if self._cursor == "0-0":
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
        if claimed:
            self._holds_entries = True
            log.info("Took over %d unfinished entries.", claimed, extra={"event": "claimed"})
        if lost:
            log.warning("Another client deleted %d unfinished posts.", lost, extra={"event": "lost"})

    def _read(self, position: str, count: int, block_ms: int = 0) -> list[Entry]:
        return self._partition.read_group(self._partition.keys.tweets, GROUP, self._consumer, position, count, block_ms)


class ReadSize:
    """Sizes reads by what the last batch held and how long it took, so that a batch ends well within the claim time."""

    def __init__(self, seconds_a_batch: float) -> None:
        self._seconds = seconds_a_batch
        self.count = 1
        self._packs_ahead = False

    @property
    def may_be_large(self) -> bool:
        """Whether the next read is sized for plain entries, and could meet packed ones."""
        return self._packs_ahead and self.count > GROWTH

    def learn(self, entries: int, posts: int, size: int, seconds: float, packs_ahead: bool) -> None:
        with_room = int(entries * min(MOST_POSTS / max(posts, 1), MOST_BYTES / max(size, 1), GROWTH))
        # Rounded up: a small batch's time is mostly fixed costs, and rounding down would keep it small for ever.
        in_time = math.ceil(entries * self._seconds / max(seconds, 1e-6))
        self.count = max(min(with_room, in_time, BEFORE_PACKS if packs_ahead else MOST_ENTRIES), 1)
        self._packs_ahead = packs_ahead

    def forget(self) -> None:
        self.count = 1
