"""The events that a feed has received and that are not yet safe in Redis."""

import threading
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from moodwire.store.feeds import Cursor
from moodwire.threads import WAKE_SECONDS
from moodwire.wire.events import Event

BATCH_EVENTS = 500


class Position(NamedTuple):
    cursor: Cursor = Cursor()
    received: int = 0
    """How many posts have arrived, repeats and filtered ones included."""


class Backlog:
    """One thread adds events as they arrive, because services drop a slow reader. Another takes them in batches."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._events: deque[tuple[Event, Position]] = deque()
        """Each with the position before its frame."""
        self._changed = threading.Condition()
        self._has_ended = False
        self.latest = Position()
        self.settled = Position()
        """Everything before this position has been dealt with."""

    def start_at(self, position: Position) -> None:
        self.latest = self.settled = position

    def add(self, events: list[Event], position: Position) -> None:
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
