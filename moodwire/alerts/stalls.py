"""When a stall's alert is raised, changed and cleared."""

from collections.abc import Sequence

from msgspec.structs import replace

from moodwire.alerts.book import STALL, Alert, Book
from moodwire.store.state import Problem

SETTLING_SHARE = 1 / 3
"""Of the time that a stall must last to be raised, its end or a new cause must last this share."""


class Stalls:
    """Keeps one book's stall alert in step with the problems, and lets a passing one go by."""

    def __init__(self, stall_after: float) -> None:
        self._stall_after = stall_after
        self._differs_since: float | None = None

    def review(self, book: Book, problems: Sequence[Problem], now: float) -> None:
        active, causes = book.active.get(STALL), sorted({problem.cause for problem in problems})
        if (active is None and not causes) or (active and causes and active.causes == causes):
            self._differs_since = None
            return
        since = self._differs_since = self._differs_since or now
        if now - since < self._stall_after * (SETTLING_SHARE if active else 1):
            return
        self._differs_since = None
        message = " ".join(["The pipeline has stalled.", *(problem.message for problem in problems)])
        if active is None:
            book.raise_(Alert("stall", "", message, now, began=since, causes=causes))
        elif causes:
            book.change(replace(active, message=message, causes=causes), now)
        else:
            book.clear(STALL, now)
