"""Keeps a feed connected, and turns its frames into batches of posts with no repeats."""

import logging
import queue
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from typing import Any, NamedTuple

from moodwire.errors import PayloadError
from moodwire.posts import Posts
from moodwire.producer.feeds.feed import DroppedError, Feed, Frame
from moodwire.producer.files.json_lines import payload_rows
from moodwire.producer.files.reading import Reading
from moodwire.wire.payloads.platforms import Recogniser

log = logging.getLogger("moodwire")

REMEMBERED_IDS = 50_000
WAITING_EVENTS = 10_000
BATCH_EVENTS = 500
HEALTHY_SECONDS = 10
"""A connection that brought no post must last this long for its end not to count as a failure."""


class Heard(NamedTuple):
    posts: Posts
    """Perhaps none: the cursor moves all the same."""
    cursor: dict[str, Any]
    received: int


class Listener:
    def __init__(self, reading: Reading) -> None:
        name = reading.name
        self.feed: Feed = getattr(import_module(f"{__package__}.{name}"), name.title())(reading)
        self.received = 0
        """Posts that arrived, repeats and filtered ones included."""
        self._reading = reading
        self._recogniser = Recogniser()
        self._recent: OrderedDict[str | None, None] = OrderedDict()
        self._frames = 0
        self._heard: queue.Queue[Heard | Exception | None] = queue.Queue(WAITING_EVENTS)
        self._stop = threading.Event()

    def batches(self) -> Iterator[Heard]:
        """Whatever has arrived, at once. A thread keeps reading meanwhile, as services drop a slow reader."""
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            while True:
                items = [self._heard.get()]
                while len(items) < BATCH_EVENTS and not self._heard.empty():
                    items.append(self._heard.get())
                if heard := [item for item in items if isinstance(item, Heard)]:
                    yield heard[-1]._replace(posts=Posts.join([item.posts for item in heard if item.posts]))
                if isinstance(items[-1], Exception):
                    raise items[-1]
                if items[-1] is None:
                    return
        finally:
            self._stop.set()

    @property
    def is_done(self) -> bool:
        limit = self._reading.options.limit
        return limit is not None and (self.received if self.feed.is_metered else self._reading.posts) >= limit

    def _listen(self) -> None:
        failures = 0
        try:
            while not self.is_done and not self._stop.is_set():
                started, before = time.monotonic(), self._reading.posts + self._reading.filtered
                if (error := self._connect()) is None:
                    break
                was_healthy = self._reading.posts + self._reading.filtered > before
                failures = (
                    0
                    if was_healthy or (not error.status and time.monotonic() - started > HEALTHY_SECONDS)
                    else failures + 1
                )
                pause = max(self.feed.pause(error, failures), error.retry_after or 0)
                log.warning(
                    "Lost %s: %s. Connecting again in %.1f s.",
                    self._reading.name,
                    error,
                    pause,
                    extra={"event": "feed_lost"},
                )
                self._stop.wait(pause)
        except Exception as error:
            self._heard.put(error)
        else:
            self._heard.put(None)

    def _connect(self) -> DroppedError | None:
        """Reads one connection to its end. Returns why that came, or None if no more is wanted."""
        try:
            with closing(self.feed.frames()) as frames:
                for frame in frames:
                    self._heard.put(Heard(self._posts_in(frame), self.feed.cursor, self.received))
                    if self.is_done or self._stop.is_set():
                        return None
        except DroppedError as error:
            return error
        return DroppedError("it closed the connection")

    def _posts_in(self, frame: Frame) -> Posts:
        reading, nothing = self._reading, Posts({"text": []})
        self._frames += bool(frame)
        try:
            found = frame if isinstance(frame, str) else self._recogniser.read(frame)
        except PayloadError as error:
            reading.reject(self._frames, str(error))
            return nothing
        if not isinstance(found, list):
            reading.tally.skip(found or "notice", found != "")
            return nothing
        self.received += len(found)
        fresh = [post for post in found if post[0] is None or post[0] not in self._recent]
        reading.tally.skip("repeat", len(found) - len(fresh))
        self._recent.update(dict.fromkeys(post[0] for post in fresh))
        while len(self._recent) > REMEMBERED_IDS:
            self._recent.popitem(last=False)
        if not fresh:
            return nothing
        return reading.admit(payload_rows(fresh, [self._frames] * len(fresh)))
