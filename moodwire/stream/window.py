"""Reading a stretch of a stream without changing it, in bounded memory."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from moodwire.errors import UsageError
from moodwire.stream.partition import Partition, Stream
from moodwire.stream.plain import Entry
from moodwire.stream.times import Id, Time, parse_id, show_id, show_time, to_id

Which = Literal["tweets", "results", "dead"]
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


def last_id(partition: Partition, which: Which) -> Id:
    newest = partition.call("XREVRANGE", getattr(partition.keys, which), "+", "-", "COUNT", 1)
    return parse_id(newest[0][0]) if newest else (0, 0)


def page(partition: Partition, which: Which, start: str, end: str = "+") -> list[Entry]:
    """The next entries. Their sizes differ a thousandfold, so the page also ends at one of the stream's marks."""
    keys = partition.keys
    marks = keys.packs if which == "tweets" else getattr(keys, f"{which}_ledger")
    ahead = partition.call("XRANGE", marks, start, end, "COUNT", PAGE_MARKS)
    ends = [ahead[-1][0], end] if len(ahead) == PAGE_MARKS else [end]
    for last in ends:
        entries: list[Entry] = partition.call("XRANGE", getattr(keys, which), start, last, "COUNT", PAGE_ENTRIES)
        if entries:
            break
    return entries


def partition_pages(partition: Partition, which: Which, window: Window) -> Iterator[list[Entry]]:
    """What the window holds at this call: entries that arrive during the reading are left out."""
    newest = last_id(partition, which)
    end = show_id(min(window.until or newest, newest))

    def read(start: str) -> Iterator[list[Entry]]:
        while entries := page(partition, which, start, end):
            yield entries
            start = f"({entries[-1][0].decode()}"

    return read(show_id(window.since))


def pages(stream: Stream, which: Which, window: Window) -> Iterator[list[Entry]]:
    """The same from all partitions, in about the order of arrival."""
    readers = [partition_pages(partition, which, window) for partition in stream.partitions]
    return iter(heapq.merge(*readers, key=lambda entries: parse_id(entries[0][0])))


def trimmed_until(stream: Stream, which: Which, window: Window) -> str | None:
    """The time up to which entries of the window have been trimmed, if any have."""
    found = (partition.call("HGET", partition.keys.state, f"{which}_trimmed_to") for partition in stream.partitions)
    furthest = max((parse_id(entry) for entry in found if entry), default=None)
    return show_time(furthest[0]) if furthest and furthest >= window.since else None
