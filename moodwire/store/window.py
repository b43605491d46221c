"""A window of time on a pipeline's streams: reading it from all partitions, and noticing holes in it."""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import msgspec

from moodwire.errors import IncompleteError, UsageError
from moodwire.grouping import CLOCK_SLACK_SECONDS, moments
from moodwire.posts import TIME_FIELD, Posts
from moodwire.store.log import Log, Stream
from moodwire.store.store import Partition, Store
from moodwire.threads import read_ahead
from moodwire.times import LAST_ID, Id, Time, id_after, parse_id, show_time, to_id
from moodwire.wire.plain import Entry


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


class TrimWatch:
    """Notices if a window's entries were trimmed before they could be read, and knows how far the reading is.

    What is past its retention window is gone by design, and is only worth a warning. What the cap dropped is a hole.
    """

    def __init__(self, store: Store, stream: Stream, window: Window) -> None:
        self._stream, self._window = stream, window
        self._expired_before = (int((time.time() - store.settings.windows[stream]) * 1000), 0)
        self._missed_through: Id | None = None
        self._dropped: dict[int, dict[int, int]] = defaultdict(dict)
        self._is_exact = True
        self._span: list[int] = []
        self.share: float | None = None
        for partition in store.partitions:
            self._look(partition, window.since)
        self._require_whole()

    def check(self, partition: Partition, unread_from: Id) -> None:
        """Looks for a hole after a read. `unread_from` is the first id that the read was meant to give."""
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
            stream = "results" if self._stream == "results" else "input"
            return f"The {stream} cap has dropped {count} of the posts asked for, the last from {self.trimmed_until}."
        if self.trimmed_until:
            return f"What came up to {self.trimmed_until} is past the retention window, and has been trimmed."
        return None

    def _look(self, partition: Partition, unread_from: Id) -> None:
        fields = (f"{self._stream}_{name}" for name in ("trimmed_to", "capped"))
        cut, capped = partition.call("HMGET", partition.keys.state, *fields)
        if not cut or parse_id(cut) < unread_from:
            return
        self._missed_through = max(parse_id(cut), self._missed_through or (0, 0))
        # Each note of lua/trim.lua has an id, and how many posts the cap had dropped up to there.
        stored = partition.call("HGET", partition.keys.state, f"{self._stream}_drops")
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


def pages(
    store: Store, stream: Stream, window: Window, watch: TrimWatch | None = None
) -> Iterator[tuple[Partition, list[Entry]]]:
    """The pages of all partitions, in about the order of arrival. Entries that arrive after this call are left out."""
    logs = [Log(partition, stream) for partition in store.partitions]
    readers = [_watched(log, window.since, min(window.until or LAST_ID, log.last_id()), watch) for log in logs]
    return read_ahead(iter(heapq.merge(*readers, key=lambda page: parse_id(page[1][0][0]))))


def _watched(log: Log, first: Id, last: Id, watch: TrimWatch | None) -> Iterator[tuple[Partition, list[Entry]]]:
    for entries in log.forward(first, last):
        reached = parse_id(entries[-1][0])
        if watch:
            watch.check(log.partition, first)
            watch.reached(parse_id(entries[0][0]), reached, last)
        yield log.partition, entries
        first = id_after(reached)
    if watch and first <= last:
        watch.check(log.partition, first)
