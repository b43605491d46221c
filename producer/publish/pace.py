"""Holding posts back: to a rate, or to the pace at which they were written."""

import threading
import time

from moodwire.connection.failures import StoppedError
from moodwire.errors import SourceError
from moodwire.posts import TIME_FIELD, Posts

TICK_SECONDS = 0.02
CATCH_UP_SECONDS = 1.0
"""Posts that fell due during a slow write go in the next one. After a longer wait, the rate does not make up for it."""


class Pace:
    def __init__(self, rate: float | None, speed: float | None, stop: threading.Event) -> None:
        self._rate, self._speed, self._stop = rate, speed, stop
        self._next_at: float | None = None
        self._origin: tuple[float, float] | None = None

    def restart(self) -> None:
        """Starts on a new source, whose dates have nothing to do with the last one's."""
        self._origin = None

    def due(self, posts: Posts) -> int:
        """Waits until the first post's turn, and returns how many posts' turn it is."""
        self._wait_until(self._next_at or 0)
        count = len(posts)
        if self._rate:
            now = time.monotonic()
            self._next_at = max(self._next_at or now, now - CATCH_UP_SECONDS)
            count = min(max(int(self._rate * (now - self._next_at + TICK_SECONDS)), 1), count)
        if self._speed:
            turns = [self._turn(written) for written in posts.column(TIME_FIELD)[:count]]
            if self._origin is None:
                raise SourceError("--speed needs dated posts, and these have no readable created_at. Use --rate.")
            self._wait_until(turns[0])
            soon = time.monotonic() + TICK_SECONDS
            count = next((row for row, turn in enumerate(turns) if turn > soon), count)
        return count

    def sent(self, count: int) -> None:
        if self._rate and self._next_at:
            self._next_at += count / self._rate

    def _turn(self, written: float | str | None) -> float:
        """When a post is due. Its distance in time from the first post counts, so a newest-first file plays too."""
        if written is None or not self._speed:
            return 0.0
        self._origin = self._origin or (float(written), time.monotonic())
        return self._origin[1] + abs(float(written) - self._origin[0]) / self._speed

    def _wait_until(self, moment: float) -> None:
        pause = min(moment - time.monotonic(), threading.TIMEOUT_MAX)
        if self._stop.wait(pause) if pause > 0 else self._stop.is_set():
            raise StoppedError("Stopped.")
