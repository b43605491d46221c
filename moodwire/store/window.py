"""Reading a stretch of a stream without changing it, in bounded memory."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from moodwire.errors import UsageError
from moodwire.store.pipeline import Partition, Store
from moodwire.threads import read_ahead
from moodwire.times import Id, Time, parse_id, show_id, show_time, to_id
from moodwire.wire.plain import Entry

Which = Literal["tweets", "results", "dead"]
Pages = Iterator[list[Entry]]
PAGE_ENTRIES = 2000
PAGE_MARKS = 8


@dataclass(frozen=True)
class Window:
    since: Id = (0, 0)
    until: Id | None = None

    @classmethod
    def parse(cls, since: Time | None, until: Time | None) -> Self:
        window = cls((0, 0) if since is None else to_id(since), None if until is None else to_id(until, end=True))
        if window.until is not None and window.until < window.since:
            raise UsageError(f"The window ends ({until}) before it starts ({since}). Swap since and until.")
        return window

    def __contains__(self, entry: Id) -> bool:
        return self.since <= entry and (self.until is None or entry <= self.until)


def last_id(partition: Partition, which: Which) -> Id:
    newest = partition.call("XREVRANGE", getattr(partition.keys, which), "+", "-", "COUNT", 1)
    return parse_id(newest[0][0]) if newest else (0, 0)


def page(partition: Partition, which: Which, start: str, end: str = "+") -> list[Entry]:
    """The next entries. Their sizes differ a thousandfold, so the page also ends at one of the stream's marks."""
    keys = partition.keys
    ends = [end]
    for marks in (getattr(keys, f"{which}_ledger"), *([keys.packs] if which == "tweets" else [])):
        if len(ahead := partition.call("XRANGE", marks, start, ends[0], "COUNT", PAGE_MARKS)) == PAGE_MARKS:
            ends.insert(0, ahead[-1][0])
    for last in ends:
        entries: list[Entry] = partition.call("XRANGE", getattr(keys, which), start, last, "COUNT", PAGE_ENTRIES)
        if entries:
            break
    return entries


class TrimWatch:
    """Notices if a window's entries were trimmed before they could be read, and knows how far the reading is."""

    def __init__(self, store: Store, which: Which, window: Window) -> None:
        self._which, self._window = which, window
        self._missed_through: Id | None = None
        self._span: list[int] = []
        self.share: float | None = None
        for partition in store.partitions:
            self.check(partition, window.since)

    def check(self, partition: Partition, unread_from: Id) -> None:
        cut = partition.call("HGET", partition.keys.state, f"{self._which}_trimmed_to")
        if cut and parse_id(cut) >= unread_from:
            self._missed_through = max(parse_id(cut), self._missed_through or (0, 0))

    def reached(self, first: Id, last: Id, end: Id) -> None:
        self._span = self._span or [first[0], end[0]]
        self.share = min((last[0] - self._span[0] + 1) / (self._span[1] - self._span[0] + 1), 1)

    @property
    def trimmed_until(self) -> str | None:
        return show_time(self._missed_through[0]) if self._missed_through else None

    @property
    def warning(self) -> str | None:
        return (
            self.trimmed_until
            and f"Part of the window has been trimmed: what came up to {self.trimmed_until} is missing."
        )


def partition_pages(partition: Partition, which: Which, window: Window, watch: TrimWatch | None = None) -> Pages:
    """What the window holds at this call: entries that arrive during the reading are left out."""
    newest = last_id(partition, which)
    end = min(window.until or newest, newest)

    def read(start: Id) -> Pages:
        while start <= end:
            entries = page(partition, which, show_id(start), show_id(end))
            if watch:
                watch.check(partition, start)
            if not entries:
                return
            last = parse_id(entries[-1][0])
            if watch:
                watch.reached(parse_id(entries[0][0]), last, end)
            yield entries
            start = last[0], last[1] + 1

    return read(window.since)


def pages(store: Store, which: Which, window: Window, watch: TrimWatch | None = None) -> Pages:
    """The same from all partitions, in about the order of arrival."""
    readers = [partition_pages(partition, which, window, watch) for partition in store.partitions]
    return read_ahead(iter(heapq.merge(*readers, key=lambda entries: parse_id(entries[0][0]))))
