"""A running feed's report in Redis, and which earlier feed it carries on from."""

import hashlib
import threading
import time
from contextlib import suppress

from msgspec.structs import replace

from moodwire.errors import UnavailableError
from moodwire.producer.feeds.feed import Feed
from moodwire.store.feeds import Cursor, FeedReport, Stored, reports, save_report
from moodwire.store.pipeline import Store


class FeedReporter:
    """Feeds with different options may run at once, so each has its own report. One that finds none of its own
    carries on from the closest, so that a restart with another `--track` neither misses nor repeats posts."""

    def __init__(self, store: Store, feed: Feed, again: bool) -> None:
        self._store = store
        salt = hashlib.sha256(f"{feed.name} {feed.options.identity}".encode(errors="replace")).digest()[:8].hex()
        self._name = ":".join(filter(None, ["feed", feed.name, feed.server, salt]))
        terms = {name: list(terms) for name, terms in feed.options.track.items()}
        self._report = FeedReport(feed=feed.name, server=feed.server, topics=list(terms), terms=terms, salt=salt)
        self._troubled_since: float | None = None
        self._saving = threading.Lock()
        earlier = reports(store)
        closest = max(filter(self._reads_the_same, earlier), key=self._closeness, default=None)
        if closest:
            self._report = replace(
                self._report, salt=closest.report.salt, cursor=Cursor() if again else closest.report.cursor
            )
        save_report(store, self._name, self._report, closest.name if closest and self._succeeds(closest) else None)

    @property
    def salt(self) -> str:
        return self._report.salt

    @property
    def cursor(self) -> Cursor:
        """The last one that Redis is known to hold."""
        return self._report.cursor

    def save(self, cursor: Cursor, pushed: int, trouble: str | None, has_ended: bool = False) -> None:
        """Does nothing while Redis is away, or after a report of the feed's end. An end in trouble is a failure."""
        now = time.monotonic()
        self._troubled_since = (self._troubled_since or now) if trouble else None
        lasted = now - (self._troubled_since or now)
        report = replace(self._report, cursor=cursor, pushed=pushed, trouble=trouble, trouble_seconds=lasted)
        if has_ended:
            report.state = "failed" if trouble else "stopped"
        with self._saving, suppress(UnavailableError):
            if self._report.state == "running":
                save_report(self._store, self._name, report)
                self._report = report

    def _reads_the_same(self, other: Stored) -> bool:
        return other.report.feed == self._report.feed and other.report.server in (self._report.server, "")

    def _closeness(self, other: Stored) -> tuple[bool, bool, int]:
        return other.name == self._name, self._succeeds(other), other.at_ms

    def _succeeds(self, other: Stored) -> bool:
        """Whether this is the other feed with topics added or removed. If that one still runs, it reports again."""
        own, others = set(self._report.topics), set(other.report.topics)
        return own <= others or others <= own
