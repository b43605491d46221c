"""Reading a stretch of a stream without changing it, in bounded memory."""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Literal, Self

import msgspec

from moodwire.errors import IncompleteError, UsageError
from moodwire.grouping import CLOCK_SLACK_SECONDS, moments
from moodwire.posts import TIME_FIELD, Posts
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
    partial: bool = False
    """Whether the reader accepts a part of the window for the whole."""

    @classmethod
    def parse(cls, since: Time | None, until: Time | None, partial: bool = False) -> Self:
        first, last = (0, 0) if since is None else to_id(since), None if until is None else to_id(until, end=True)
        window = cls(first, last, partial)
        if window.until is not None and window.until < window.since:
            raise UsageError(f"The window ends ({until}) before it starts ({since}). Swap since and until.")
        return window

    @property
    def is_everything(self) -> bool:
        return self.since == (0, 0) and self.until is None

    def dates_note(self, posts: Posts) -> str | None:
        """Says so if these posts, which arrived in the window, were written before it."""
        if TIME_FIELD not in posts.columns or not len(posts):
            return None
        earliest = moments(posts).min()
        if earliest >= self.since[0] / 1000 - CLOCK_SLACK_SECONDS:
            return None
        return (
            f"--since goes by when posts arrived, so it also takes posts that were written before it, such as one from "
            f"{show_time(earliest * 1000)}. `moodwire report` goes by when they were written."
        )

    def __contains__(self, entry: Id) -> bool:
        return self.since <= entry and (self.until is None or entry <= self.until)


def last_id(partition: Partition, which: Which) -> Id:
    newest = partition.call("XREVRANGE", getattr(partition.keys, which), "+", "-", "COUNT", 1)
    return parse_id(newest[0][0]) if newest else (0, 0)


def page(partition: Partition, which: Which, start: str, end: str = "+") -> list[Entry]:
    """The next entries, about a megabyte of them.

    A packed entry may be a thousand times the size of a plain one, so a count alone would not bound the memory. The
    page also ends at one of the ledger's marks, which lie a known number of bytes apart.
    """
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
    """Notices if a window's entries were trimmed before they could be read, and knows how far the reading is.

    What is past its retention window is gone by design, and is only worth a warning. What the cap dropped is a hole.
    """

    def __init__(self, store: Store, which: Which, window: Window) -> None:
        self._which, self._window = which, window
        seconds = store.settings.results_window if which == "results" else store.settings.window
        self._expired_before = (int((time.time() - seconds) * 1000), 0)
        self._missed_through: Id | None = None
        self._dropped: dict[int, dict[int, int]] = defaultdict(dict)
        self._is_exact = True
        self._span: list[int] = []
        self.share: float | None = None
        for partition in store.partitions:
            self._look(partition, window.since)
        self._require_whole()

    def check(self, partition: Partition, unread_from: Id) -> None:
        """Call it after each read, with the first id that the read was meant to give."""
        self._look(partition, unread_from)
        self._require_whole()

    def reached(self, first: Id, last: Id, end: Id) -> None:
        self._span = self._span or [first[0], end[0]]
        self.share = min((last[0] - self._span[0] + 1) / (self._span[1] - self._span[0] + 1), 1)

    @property
    def dropped(self) -> int:
        """How many of the window's posts the cap dropped. It may be too high, but never too low."""
        return sum(last - first for spans in self._dropped.values() for first, last in spans.items())

    @property
    def trimmed_until(self) -> str | None:
        return show_time(self._missed_through[0]) if self._missed_through else None

    @property
    def warning(self) -> str | None:
        if self.dropped:
            count = f"{self.dropped:,}" if self._is_exact else f"up to {self.dropped:,}"
            stream = "results" if self._which == "results" else "input"
            return f"The {stream} cap has dropped {count} of the posts asked for, the last from {self.trimmed_until}."
        if self.trimmed_until:
            return f"What came up to {self.trimmed_until} is past the retention window, and has been trimmed."
        return None

    def _look(self, partition: Partition, unread_from: Id) -> None:
        fields = (f"{self._which}_{name}" for name in ("trimmed_to", "capped"))
        cut, capped = partition.call("HMGET", partition.keys.state, *fields)
        if not cut or parse_id(cut) < unread_from:
            return
        self._missed_through = max(parse_id(cut), self._missed_through or (0, 0))
        # Each note of lua/trim.lua has an id, and how many posts the cap had dropped up to there.
        stored = partition.call("HGET", partition.keys.state, f"{self._which}_drops")
        notes = [(parse_id(entry), total) for entry, total in msgspec.json.decode(stored or b"[]")]
        notes = notes or [(parse_id(cut), int(capped or 0))]
        start = max(unread_from, self._expired_before)
        before = max((total for entry, total in notes if entry < start), default=0)
        spans = self._dropped[partition.number]
        overlapping = (first for first, last in spans.items() if first <= before <= last)
        spans[next(overlapping, before)] = notes[-1][1]
        self._is_exact &= unread_from == (0, 0) and self._window.until is None and not before

    def _require_whole(self) -> None:
        if self.dropped and not self._window.partial and self._missed_through:
            after = show_time(self._missed_through[0] + 1000)
            raise IncompleteError(
                f"{self.warning} Ask for what is whole with --since {after}, or take what is left with --partial. "
                "To keep more, raise the cap (`moodwire init`), or save results with `moodwire sink`."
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


def numbered_pages(
    store: Store, which: Which, window: Window, watch: TrimWatch | None = None
) -> Iterator[tuple[int, list[Entry]]]:
    """The pages of all partitions, in about the order of arrival, each with the number of its partition."""
    readers = [zip(repeat(one.number), partition_pages(one, which, window, watch)) for one in store.partitions]
    return read_ahead(iter(heapq.merge(*readers, key=lambda page: parse_id(page[1][0][0]))))
