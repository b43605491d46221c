"""The loop that keeps a pipeline's alerts. Of several watchers, leases in Redis let one act at a time."""

import logging
import secrets
import threading
import time
from contextlib import suppress

import msgspec

from moodwire.alerts import book as books
from moodwire.alerts.book import Alert, Book, Event
from moodwire.alerts.mood import HISTORY_MINUTES
from moodwire.alerts.rules import review_moods
from moodwire.alerts.webhook import Webhook
from moodwire.connection.failures import NotSetUpError
from moodwire.errors import MoodwireError, UnavailableError
from moodwire.grouping import moments
from moodwire.store import results, rollups
from moodwire.store.pipeline import Store
from moodwire.store.problems import STALLS
from moodwire.store.selection import Selection
from moodwire.store.state import Status
from moodwire.store.status import status

log = logging.getLogger("moodwire")

LOOK_SECONDS = 2.0
MOOD_SECONDS = 10.0
LEASE_MS = 15_000
SAMPLED_POSTS = 2000
NEW_WEBHOOK_SECONDS = 600
"""A webhook that is given for the first time gets the events of so long before."""


class Watcher:
    def __init__(self, store: Store, stall_after: float, webhook_url: str | None) -> None:
        self._store = store
        self._stall_after = stall_after
        self._webhook = Webhook(webhook_url, store.name) if webhook_url else None
        self._owner = secrets.token_hex(8)
        self._moods_at = 0.0
        self._changing_since: float | None = None
        self._away_since: float | None = None
        self._outage = Book()
        """Redis cannot keep the alert about its own absence."""

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.look(time.time())
            stop.wait(LOOK_SECONDS)
        with suppress(MoodwireError):
            for name in (books.NAME, *([self._webhook.name] if self._webhook else [])):
                self._lease(name, ms=0)

    def look(self, now: float) -> None:
        try:
            report = status(self._store)
            with suppress(NotSetUpError):  # Redis is there, and has no pipeline to watch
                self._review(report, now)
        except MoodwireError as error:
            self._away_since = self._away_since or now
            if not self._outage.active and now - self._away_since >= self._stall_after:
                self._outage.raise_(Alert("stall", "", f"The pipeline has stalled. {error}", now))
                _log(self._outage.events[-1])
        else:
            self._away_since = None
            for key in list(self._outage.active):
                self._outage.clear(key, now)
                _log(self._outage.events[-1])
        while self._outage.events and (not self._webhook or self._webhook.send(self._outage.events[0])):
            del self._outage.events[0]
        if self._webhook and not self._away_since:
            with suppress(MoodwireError):
                self._deliver(self._webhook, now)

    def _review(self, report: Status, now: float) -> None:
        if (stored := self._lease(books.NAME)) is None:
            return
        if (book := books.parse_book(stored)) is None:
            log.error("The record of alerts in Redis is damaged, so it starts afresh.", extra={"event": "alerts_reset"})
            self._lease(books.NAME, book := Book())
        known = book.events[-1].number if book.events else 0
        self._review_stall(book, [problem.message for problem in report.problems if problem.cause in STALLS], now)
        if now - self._moods_at >= MOOD_SECONDS:
            self._moods_at = now
            with suppress(UnavailableError):  # an unreachable partition is a stall, and has its own alert
                series = rollups.read(self._store.partitions, 60, now - 60 * HISTORY_MINUTES, now)
                review_moods(book, series, now, self._negatives)
        if (news := [event for event in book.events if event.number > known]) and self._lease(books.NAME, book):
            for event in news:
                _log(event)

    def _review_stall(self, book: Book, causes: list[str], now: float) -> None:
        """A stall must last to be raised, and so must its end to clear it."""
        if bool(causes) == ("stall:" in book.active):
            self._changing_since = None
            return
        self._changing_since = self._changing_since or now
        if now - self._changing_since >= self._stall_after / (1 if causes else 3):
            self._changing_since = None
            if causes:
                book.raise_(Alert("stall", "", " ".join(["The pipeline has stalled.", *causes]), now))
            else:
                book.clear("stall:", now)

    def _negatives(self, topic: str, minutes: int) -> list[str]:
        choose, since = Selection(("negative",), (topic,) if topic else ()).apply, time.time() - 60 * minutes
        recent = [
            (-confidence, text)
            for batch in results.latest(self._store, SAMPLED_POSTS, choose)
            for moment, confidence, text in zip(
                moments(batch.posts), batch.predictions.confidence, batch.posts.texts, strict=True
            )
            if moment >= since
        ]
        return [text for _, text in sorted(recent)]

    def _deliver(self, webhook: Webhook, now: float) -> None:
        if (stored := self._lease(webhook.name)) is None:
            return
        sent = msgspec.json.decode(stored).get("sent")
        if sent is None:
            self._lease(webhook.name, {"sent": (sent := (now - NEW_WEBHOOK_SECONDS) * 1000)})
        for event in books.read_book(self._store).events:
            if event.number > sent and not (webhook.send(event) and self._lease(webhook.name, {"sent": event.number})):
                return

    def _lease(self, name: str, value: object = None, ms: int = LEASE_MS) -> bytes | None:
        encoded = None if value is None else msgspec.json.encode(value).decode()
        stored: bytes | None = self._store.first.run(
            "lease", {"name": name, "owner": self._owner, "ms": ms, "value": encoded}
        )
        return stored


def _log(event: Event) -> None:
    log.warning("Alert %s: %s", event.state, event.alert.message, extra={"event": f"alert_{event.state}"})
