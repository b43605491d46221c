"""Where one consumer's entries come from: its own pending ones, those of workers that died, and new ones."""

import logging
import math
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, takewhile

from moodwire.store.log import PAGE_BYTES, PAGE_ENTRIES, Run
from moodwire.store.workers import InputConsumer
from moodwire.wire import packed
from moodwire.wire.plain import Entry

log = logging.getLogger("moodwire")

SWEEP_SECONDS = 0.5
SWEPT = b"0-0"
SUSPECT_DELIVERIES = 2
"""An entry that has been handed out this often without a commit may be what stops its workers."""
MOST_POSTS = 4000
"""A batch ends with the entry that brings it to this many posts."""
GROWTH = 4


@dataclass(frozen=True, slots=True)
class Batch:
    """Entries that are committed together."""

    runs: list[Run]
    is_large: bool = False
    """Whether it has a packed entry of more than a page's bytes."""

    @property
    def entries(self) -> list[Entry]:
        return list(chain.from_iterable(self.runs))

    def without(self, ids: Collection[bytes]) -> "Batch":
        return Batch([[entry] for entry in self.entries if entry[0] not in ids])

    def split(self) -> Iterator["Batch"]:
        """Cuts it into batches of about MOST_POSTS. A page of packed entries can hold a hundred times as many."""
        runs: list[Run] = []
        posts = 0
        for run in self.runs:
            has_packed = any(packed.FIELD in (entry[1] or ()) for entry in run)
            for part in ([entry] for entry in run) if has_packed else [run]:
                fields = part[0][1] or ()
                is_large = has_packed and sum(map(len, fields)) > PAGE_BYTES
                runs.append(part)
                posts += packed.count_posts(fields) if has_packed else len(part)
                if posts >= MOST_POSTS or is_large:
                    yield Batch(runs, is_large)
                    runs, posts = [], 0
        if runs:
            yield Batch(runs)


@dataclass(frozen=True, slots=True)
class Suspect:
    """The consumer's oldest pending entry, not read yet."""

    entry: str


class Inbox:
    def __init__(self, consumer: InputConsumer, claim_after: float, block_ms: int) -> None:
        self._consumer = consumer
        self._idle_ms = int(claim_after * 1000)
        self._block_ms = block_ms
        self._cursor = SWEPT
        self._next_sweep = 0.0

    def next_batch(self, most: int) -> Batch | Suspect:
        consumer = self._consumer
        if not consumer.may_have_pending and time.monotonic() >= self._next_sweep:
            self._sweep()
        if consumer.may_have_pending:
            held = consumer.deliveries(most)
            if innocent := list(takewhile(lambda pending: pending[1] < SUSPECT_DELIVERIES, held)):
                return Batch(consumer.read_pending(len(innocent)))
            if held:
                return Suspect(held[0][0])
            consumer.may_have_pending = False
        return Batch(consumer.read_new(most, self._block_ms if self._cursor == SWEPT else 0))

    def _sweep(self) -> None:
        self._cursor, claimed, lost = self._consumer.sweep(self._idle_ms, self._cursor)
        if self._cursor == SWEPT:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
        if claimed:
            log.info("Took over %d unfinished entries.", claimed, extra={"event": "claimed"})
        if lost:
            log.warning("Another client deleted %d unfinished posts.", lost, extra={"event": "lost"})


def next_read_size(entries: int, posts: int, seconds: float, seconds_a_batch: float) -> int:
    """How many entries to read after a batch like this, so that the next ends well within the claim time."""
    with_room = int(entries * min(MOST_POSTS / max(posts, 1), GROWTH))
    # Rounded up: a small batch's time is mostly fixed costs, and rounding down would keep it small for ever.
    in_time = math.ceil(entries * seconds_a_batch / max(seconds, 1e-6))
    return max(min(with_room, in_time, PAGE_ENTRIES), 1)
