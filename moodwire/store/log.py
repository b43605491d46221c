"""Reads a stream forwards, backwards, as it grows or as a consumer group, always within a budget of bytes.

Redis limits a read by its number of entries, and one entry may be ten thousand times the size of another. So a page is
made of short reads, each sized by the one before. If small entries are followed by large ones, a read may still be far
too large. Its reply is then abandoned, and the entries are read again one at a time.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Literal, Protocol

from moodwire.connection.address import BLOCK_MS
from moodwire.connection.failures import NotSetUpError, ReplyTooLargeError, StoppedError, Waiter
from moodwire.connection.server import Argument, Exchange
from moodwire.errors import UnavailableError
from moodwire.store.scripts import script
from moodwire.store.store import Partition
from moodwire.times import FIRST_ID, LAST_ID, Id, id_after, id_before, parse_id, show_id
from moodwire.wire.plain import Entry

Stream = Literal["tweets", "results", "dead", "erased", "directory", "removals", "deletions"]
Run = list[Entry]
"""Entries that follow each other in their stream, with none between them."""

PAGE_BYTES = 1 << 20
PAGE_ENTRIES = 1000
READ_ENTRIES = 32
"""The most in one read. Longer reads would save Redis little, and shorter ones cost it much more for each entry."""
REPLY_BYTES = 4 << 20
"""The reply to a read of several entries is abandoned at this size."""
GROWTH = 4
POLL_SECONDS = 0.05
"""One read cannot wait on several partitions, so those are polled."""


class Log:
    """One stream of one partition."""

    def __init__(self, partition: Partition, stream: Stream, read_entries: int = READ_ENTRIES) -> None:
        self.partition, self.stream, self._read_entries = partition, stream, read_entries
        self.key: str = getattr(partition.keys, stream)
        self._count = 1

    def __len__(self) -> int:
        return int(self.partition.call("XLEN", self.key))

    def first_id(self, first: Id = FIRST_ID, last: Id = LAST_ID) -> Id | None:
        """The id of the oldest entry, or of the oldest between two ids."""
        oldest = self.partition.call("XRANGE", self.key, show_id(first), show_id(last), "COUNT", 1)
        return parse_id(oldest[0][0]) if oldest else None

    def last_id(self) -> Id:
        newest = self.partition.call("XREVRANGE", self.key, "+", "-", "COUNT", 1)
        return parse_id(newest[0][0]) if newest else FIRST_ID

    def trimmed_to(self) -> Id | None:
        """The id up to which retention has dropped the entries."""
        cut = self.partition.call("HGET", self.partition.keys.state, f"{self.stream}_trimmed_to")
        return cut and parse_id(cut)

    def page(self, first: Id = FIRST_ID, last: Id = LAST_ID, backward: bool = False) -> list[Entry]:
        """The oldest entries between two ids, both included. With `backward` it is the newest, newest first."""
        verb, start, end = ("XREVRANGE", last, first) if backward else ("XRANGE", first, last)
        bounds = show_id(start), show_id(end)

        def command(count: int, after: bytes | None) -> Sequence[Argument]:
            return verb, self.key, b"(" + after if after else bounds[0], bounds[1], "COUNT", count

        while True:
            runs, is_abandoned = self.read(command)
            if runs or not is_abandoned:
                return list(chain.from_iterable(runs))

    def forward(self, first: Id = FIRST_ID, last: Id = LAST_ID) -> Iterator[list[Entry]]:
        """The pages between two ids, both included."""
        while first <= last and (entries := self.page(first, last)):
            yield entries
            first = id_after(parse_id(entries[-1][0]))

    def backward(self, first: Id = FIRST_ID, last: Id = LAST_ID) -> Iterator[list[Entry]]:
        """The same entries, starting with the newest page. Within a page they are still oldest first."""
        while first <= last and (entries := self.page(first, last, backward=True)):
            yield entries[::-1]
            last = id_before(parse_id(entries[-1][0]))

    def read(
        self, command: Callable[[int, bytes | None], Sequence[Argument]], most: int = PAGE_ENTRIES
    ) -> tuple[list[Run], bool]:
        """Repeats a read until a page is full. Returns what each read gave, and whether the last one was abandoned.

        `command` is given the number of entries to ask for, and the id of the last one so far.
        """
        runs: list[Run] = []
        room = PAGE_BYTES

        def fill(exchange: Exchange) -> None:
            nonlocal most, room
            while most > 0 and room > 0:
                count = min(self._count, most)
                words = command(count, runs[-1][-1][0] if runs else None)
                reply, size = exchange(words, REPLY_BYTES if count > 1 else None)
                if run := reply[0][1] if reply and words[0] in ("XREAD", "XREADGROUP") else reply:
                    runs.append(run)
                    most, room = most - len(run), room - size
                    self._count = max(min(GROWTH * len(run), PAGE_BYTES * len(run) // size, self._read_entries), 1)
                if not run or len(run) < count:
                    return

        try:
            self.partition.server.converse(self.key, fill)
        except ReplyTooLargeError:
            self._count = 1
            return runs, True
        return runs, False


class Reader(Protocol):
    def read(self, block_ms: int = 0) -> list[Entry]:
        """The next page. If there is none, it waits up to `block_ms` for one."""


class Cursor:
    """Reads the entries after an id, as they come."""

    def __init__(self, log: Log, after: Id) -> None:
        self.log = log
        self.after = after

    def read(self, block_ms: int = 0) -> list[Entry]:
        def command(count: int, after: bytes | None) -> Sequence[Argument]:
            waiting = ("BLOCK", block_ms) if block_ms and not after else ()
            return "XREAD", "COUNT", count, *waiting, "STREAMS", self.log.key, after or show_id(self.after)

        runs, is_abandoned = self.log.read(command)
        if not runs:
            return self.read() if is_abandoned else []
        self.after = parse_id(runs[-1][-1][0])
        return list(chain.from_iterable(runs))


@script("set_up.lua")
def join_group(partition: Partition, /, *, key: str, group: str, after: str) -> None:
    """Makes a consumer group, unless it is there."""


class Consumer:
    """Reads as a member of a consumer group. Retention keeps whatever the group has not acknowledged."""

    def __init__(self, log: Log, group: str, name: str, after: Id = FIRST_ID) -> None:
        """If the group is missing, it is made, and starts after the id `after`."""
        self.log, self.group, self.name = log, group, name
        self.may_have_pending = True
        """Whether it may have been given entries that it has not seen: before a restart, or in a lost reply."""
        self._start = show_id(after)
        self._seen_to = b"0"

    def join(self) -> None:
        join_group(self.log.partition, key=self.log.key, group=self.group, after=self._start)

    def read(self, block_ms: int = 0) -> list[Entry]:
        """The next entries that it has not seen, whether or not it has acknowledged the earlier ones."""
        runs = self.read_pending(after=self._seen_to) if self.may_have_pending else []
        if not runs:
            self.may_have_pending = False
            runs = self.read_new(block_ms=block_ms)
        if not runs:
            return self.read() if self.may_have_pending else []
        self._seen_to = runs[-1][-1][0]
        return list(chain.from_iterable(runs))

    def read_new(self, most: int = PAGE_ENTRIES, block_ms: int = 0) -> list[Run]:
        """Entries that the group has not given to any consumer yet."""
        runs = self._read(lambda count, last: self._command(count, b">", 0 if last else block_ms), most)[0]
        # If someone has put the group back between two reads, the earlier ones no longer count.
        rewinds = [at for at in range(1, len(runs)) if parse_id(runs[at][0][0]) <= parse_id(runs[at - 1][-1][0])]
        return runs[max(rewinds, default=0) :]

    def read_pending(self, most: int = PAGE_ENTRIES, after: bytes = b"0") -> list[Run]:
        """Entries that it has been given and has not acknowledged. One that was deleted since has no fields."""
        while True:
            reads, is_abandoned = self._read(lambda count, last: self._command(count, last or after), most)
            if reads or not is_abandoned:
                return [[entry] for entry in chain.from_iterable(reads)]

    def acknowledge(self, ids: Sequence[bytes]) -> None:
        self.log.partition.call("XACK", self.log.key, self.group, *ids)

    def _command(self, count: int, after: bytes, block_ms: int = 0) -> Sequence[Argument]:
        waiting = ("BLOCK", block_ms) if block_ms else ()
        return "XREADGROUP", "GROUP", self.group, self.name, "COUNT", count, *waiting, "STREAMS", self.log.key, after

    def _read(self, command: Callable[[int, bytes | None], Sequence[Argument]], most: int) -> tuple[list[Run], bool]:
        try:
            runs, is_abandoned = self.log.read(command, most)
        except UnavailableError as error:
            self.may_have_pending = True
            if isinstance(error, NotSetUpError):
                self.join()
            raise
        self.may_have_pending |= is_abandoned
        return runs, is_abandoned


def follow(
    readers: Sequence[Reader], stop: threading.Event, until_empty: bool = False
) -> Iterator[tuple[int, list[Entry]] | None]:
    """Pages from several readers in turn, each with its reader's index. None says that nothing more is waiting.

    It goes on until `stop`, and waits out outages. With `until_empty` it ends instead of waiting, and an outage raises.
    """
    waiter, block_ms = Waiter(stop, patience=0 if until_empty else None), 0
    while not stop.is_set():
        is_idle, failure = True, None
        for index, reader in enumerate(readers):
            try:
                entries = reader.read(block_ms)
            except UnavailableError as error:
                entries, failure = [], error
            if entries:
                is_idle = False
                yield index, entries
        if not failure:
            waiter.succeeded()
        block_ms = BLOCK_MS if is_idle and not failure and len(readers) == 1 else 0
        if not is_idle:
            continue
        if until_empty and not failure:
            return
        yield None
        if failure:
            with suppress(StoppedError):
                waiter.wait(failure)
        elif not block_ms:
            stop.wait(POLL_SECONDS)
