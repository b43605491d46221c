"""Keeps a feed connected, and passes its events through admission into a backlog."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from moodwire.admission.admit import Admission
from moodwire.errors import PayloadError
from moodwire.posts import Post, Posts
from moodwire.producer.feeds.feed import DroppedError, Feed, Frame, Recent, Topics
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.store.feeds import Cursor
from moodwire.threads import WAKE_SECONDS, in_background
from moodwire.wire.events import Event

log = logging.getLogger("moodwire")

BATCH_EVENTS = 500


REMEMBERED_EVENTS = 50_000
WAITING_EVENTS, WAITING_WITHOUT_CURSOR = 10_000, 200_000
"""Reading pauses when so many events wait. A feed with no cursor may then miss posts, so it holds more."""
HEALTHY_SECONDS = 10
"""A connection that brought only heartbeats and notices must last this long for its end not to count as a failure."""
UNCOUNTED_POSTS, COUNTING_SECONDS = 20, 2.0
"""A metered feed reads no further than this ahead of its saved count, and waits this long before it hangs up."""


class FeedPosition(NamedTuple):
    cursor: Cursor = Cursor()
    received: int = 0
    """How many posts have arrived, repeats and filtered ones included."""


class Backlog:
    """The events that a feed has received and that are not yet safe in Redis.

    One thread adds them as they arrive, because services drop a slow reader. Another takes them in batches.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._events: deque[tuple[Event, FeedPosition]] = deque()
        """Each with the position before its frame."""
        self._changed = threading.Condition()
        self._has_ended = False
        self.latest = FeedPosition()
        self.settled = FeedPosition()
        """Everything before this position has been dealt with."""

    def start_at(self, position: FeedPosition) -> None:
        self.latest = self.settled = position

    def add(self, events: list[Event], position: FeedPosition) -> None:
        """The position moves even when the filters kept nothing."""
        with self._changed:
            self._events.extend((event, self.latest) for event in events)
            self.latest = position
            self._changed.notify_all()
            self._changed.wait_for(lambda: len(self._events) < self._most or self._has_ended)

    def end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def batches(self, stop: threading.Event) -> Iterator[list[Event]]:
        """Whatever has arrived, perhaps nothing. A batch stays in the backlog until the next is asked for."""
        while not stop.is_set() and not (self._has_ended and self._is_settled()):
            with self._changed:
                if not self._changed.wait_for(lambda: not self._is_settled() or self._has_ended, WAKE_SECONDS):
                    continue
                events = [event for event, _ in islice(self._events, BATCH_EVENTS)]
                reached = self._events[len(events)][1] if len(events) < len(self._events) else self.latest
            yield events
            with self._changed:
                for _ in events:
                    self._events.popleft()
                self.settled = reached
                self._changed.notify_all()

    def wait_until_settled(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(self._is_settled, seconds)

    def remaining(self) -> list[Event]:
        with self._changed:
            return [event for event, _ in self._events]

    def _is_settled(self) -> bool:
        return not self._events and self.settled == self.latest


class Listener:
    def __init__(self, name: str, options: SourceOptions, tally: Tally) -> None:
        self.feed: Feed = getattr(import_module(f"{__package__}.{name}"), name.title())(options, tally)
        self.backlog = Backlog(WAITING_EVENTS if self.feed.can_resume else WAITING_WITHOUT_CURSOR)
        self.trouble: str | None = None
        """Why the feed brings nothing, from a failed connection until the next frame."""
        self._options, self._tally = options, tally
        self._admission: Admission | None = options.admission()
        self._admission_without_topics = replace(options, track={}).admission()
        self._recent = Recent[None](REMEMBERED_EVENTS)
        self._frames = self._events = self._received = self._kept = 0
        self._stop = threading.Event()

    def start_at(self, position: FeedPosition) -> None:
        self.feed.cursor, self._received = position
        self.backlog.start_at(position)

    def track(self, topics: Topics) -> None:
        """Changes the topics. With none left, it keeps no post: nobody who removes a topic wants everything."""
        self.feed.track(topics)
        self._admission = replace(self._options, track=dict(topics)).admission() if topics else None

    @property
    def is_done(self) -> bool:
        limit = self._options.limit
        return limit is not None and (self._received if self.feed.is_metered else self._kept) >= limit

    def listen(self) -> None:
        """Returns at the limit or after `stop`. Raises if the service refuses for good."""
        failures = 0
        try:
            while not self.is_done and not self._stop.is_set():
                started, frames, events = time.monotonic(), self._frames, self._events
                try:
                    self._read_connection()
                except DroppedError as error:
                    has_lasted = self._frames > frames and time.monotonic() - started > HEALTHY_SECONDS
                    failures = 0 if self._events > events or has_lasted else failures + 1
                    if not self._stop.is_set():
                        self._pause(error, failures)
                else:
                    self._wait_until_counted()
        finally:
            self.backlog.end()

    def stop(self) -> None:
        self._stop.set()
        self.backlog.end()

    def posts(self) -> Iterator[Posts]:
        """Yields posts for a command with no pipeline. It cannot take any back, so a post's first version stands."""
        listening, written = in_background(self.listen), Recent[None](REMEMBERED_EVENTS)
        try:
            for events in self.backlog.batches(self._stop):
                rows = []
                for event in events:
                    if event.kind == "restore":
                        continue
                    if event.post and written.keys().isdisjoint(event.replaces):
                        rows.append(event.post)
                        written[event.id] = None
                    elif event.post:
                        self._tally.skip("edit")
                if rows:
                    yield Posts.from_rows(rows)
            listening.result()
        finally:
            self.stop()

    def _read_connection(self) -> None:
        """Returns when no more is wanted, for good or for now."""
        with closing(self.feed.frames()) as frames:
            for frame in frames:
                self._frames, self.trouble = self._frames + 1, None
                if frame.data:
                    events = self._events_in(frame)
                    self.backlog.add(events, FeedPosition(self.feed.cursor, self._received))
                if self.is_done or self._stop.is_set() or self._is_running_up_a_bill():
                    return
        raise DroppedError("it closed the connection")

    def _pause(self, error: DroppedError, failures: int) -> None:
        self.trouble = str(error) if failures else None
        pause = max(self.feed.pause(error, failures), error.retry_after or 0)
        log.warning(
            "Lost %s: %s. Connecting again in %.1f s.", self.feed.name, error, pause, extra={"event": "feed_lost"}
        )
        self._stop.wait(pause)

    def _is_running_up_a_bill(self) -> bool:
        """Whether posts are too far ahead of their saved count. Even unread ones are billed, until it hangs up."""
        is_ahead = self.feed.is_metered and self._received - self.backlog.settled.received >= UNCOUNTED_POSTS
        return is_ahead and not self.backlog.wait_until_settled(COUNTING_SECONDS)

    def _wait_until_counted(self) -> None:
        if not self.is_done and not self._stop.is_set():
            self.trouble = "it has hung up until its posts can be saved, as each is billed"
            log.warning("%s: %s.", self.feed.name, self.trouble, extra={"event": "feed_paused"})
            while not self._stop.is_set() and not self.backlog.wait_until_settled(WAKE_SECONDS):
                pass
            self.trouble = None

    def _events_in(self, frame: Frame) -> list[Event]:
        try:
            found = self.feed.read(frame)
        except PayloadError as error:
            self._tally.reject(self.feed.name, self._frames, str(error))
            return []
        self._events += found != "notice"
        if isinstance(found, str):
            self._tally.skip(found)
            return []
        return [kept for event in found if (kept := self._admitted(event))]

    def _admitted(self, event: Event) -> Event | None:
        self._received += event.post is not None
        if event.name in self._recent:
            self._tally.skip("repeat")
            return None
        self._recent[event.name] = None
        if event.post is None:
            self._tally.skip(event.kind)
            return event
        if event.kind == "restore":  # it is kept if the pipeline had it, whatever the filters are now
            self._tally.skip("old post")
            with_topics = self._admission.admit(Posts.from_rows([event.post])).posts.rows() if self._admission else ()
            return structs.replace(event, post=next(iter(with_topics), event.post))
        post = self._admitted_post(event.post)
        return structs.replace(event, post=post) if post or event.replaces else None

    def _admitted_post(self, post: Post) -> Post | None:
        """Admits a post. One that comes with topics has been matched by the service."""
        admission = self._admission_without_topics if "topics" in post else self._admission
        if admission is None:
            self._tally.filtered += 1
            return None
        admitted = admission.admit(Posts.from_rows([post]))
        for reason in admitted.rejected.values():
            self._tally.reject(self.feed.name, self._frames, reason)
        self._tally.filtered += admitted.filtered
        self._tally.read += len(admitted.posts)
        self._kept += len(admitted.posts)
        return next(admitted.posts.rows(), None)
