"""Runs a feed into a pipeline, and keeps whatever it has received however it is stopped."""

import hashlib
import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from moodwire.connection.failures import StoppedError, Waiter, backoff
from moodwire.errors import MoodwireError, SourceError, UnavailableError
from moodwire.producer.feeds.feed import Feed
from moodwire.producer.feeds.listener import FeedPosition, Listener
from moodwire.producer.publish.events import EventPublisher
from moodwire.producer.publish.publisher import Counts, Publisher, PushSettings
from moodwire.store import unsent
from moodwire.store.erasure.queue import Removals
from moodwire.store.feeds import Cursor, FeedReport, Stored, received_count, reports, save_received_count, save_report
from moodwire.store.pushes import Input
from moodwire.store.store import Store
from moodwire.store.topics import tracked_terms
from moodwire.threads import Background, in_background
from moodwire.wire.events import Event

log = logging.getLogger("moodwire")

ERASE_SECONDS = 2.0
TOPICS_SECONDS = 0.5
OUTAGE_QUIET_SECONDS = 5.0

REPORT_SECONDS = 0.5
LOOK_SECONDS = 0.01
FLUSH_SECONDS = 3.0
"""How long a feed that is told to stop waits for Redis. Docker kills a process ten seconds after telling it."""


class FeedReporter:
    """Keeps a running feed's report, which holds its cursor, in Redis.

    Feeds with different options may run at once, so each has its own report. One that finds none of its own carries
    on from the closest, so that a restart with another `--track` neither misses nor repeats posts.
    """

    def __init__(self, store: Store, feed: Feed, again: bool) -> None:
        self._store = store
        salt = hashlib.sha256(f"{feed.name} {feed.options.identity}".encode(errors="replace")).digest()[:8].hex()
        self._name = ":".join(filter(None, ["feed", feed.name, feed.server, salt]))
        terms = {name: list(terms) for name, terms in feed.options.track.items()}
        self.report = FeedReport(feed=feed.name, server=feed.server, topics=list(terms), terms=terms, salt=salt)
        """The last one that Redis is known to hold."""
        self._troubled_since: float | None = None
        self._saving = threading.Lock()
        closest = max(filter(self._reads_the_same, reports(store)), key=self._closeness, default=None)
        if closest:
            self.report = structs.replace(
                self.report, salt=closest.report.salt, cursor=Cursor() if again else closest.report.cursor
            )
        save_report(store, self._name, self.report, closest.name if closest and self._succeeds(closest) else None)

    def save(self, cursor: Cursor, pushed: int, trouble: str | None, has_ended: bool = False) -> None:
        """Does nothing while Redis is away, or after a report of the feed's end. An end in trouble is a failure."""
        now = time.monotonic()
        self._troubled_since = (self._troubled_since or now) if trouble else None
        lasted = now - (self._troubled_since or now)
        report = structs.replace(self.report, cursor=cursor, pushed=pushed, trouble=trouble, trouble_seconds=lasted)
        if has_ended:
            report.state = "failed" if trouble else "stopped"
        with self._saving, suppress(UnavailableError):
            if self.report.state == "running":
                save_report(self._store, self._name, report)
                self.report = report

    def _reads_the_same(self, other: Stored) -> bool:
        return other.report.feed == self.report.feed and other.report.server in (self.report.server, "")

    def _closeness(self, other: Stored) -> tuple[bool, bool, int]:
        return other.name == self._name, self._succeeds(other), other.at_ms

    def _succeeds(self, other: Stored) -> bool:
        """Whether this is the other feed with topics added or removed. If that one still runs, it reports again."""
        own, others = set(self.report.topics), set(other.report.topics)
        return own <= others or others <= own


class TopicFollower:
    """Gives a feed the pipeline's topics as they change, beside those of its own `--track`."""

    def __init__(self, store: Store, listener: Listener, halt: threading.Event) -> None:
        self._store, self._listener, self._halt = store, listener, halt
        self.trouble: str | None = None

    def look(self) -> None:
        feed = self._listener.feed
        own, shared = feed.options.track, tracked_terms(self._store)
        topics = {name: tuple(dict.fromkeys([*own.get(name, ()), *shared.get(name, ())])) for name in [*own, *shared]}
        if topics == feed.topics:
            return
        self._listener.track(topics)
        if topics:
            following = f"the pipeline's topics: {', '.join(shared)}" if shared else "only its own topics"
            log.info("%s follows %s.", feed.name, following, extra={"event": "topics"})
        else:
            log.warning(
                "%s has no topic left, and stores nothing until one is added.", feed.name, extra={"event": "topics"}
            )

    def run(self) -> None:
        """If the service refuses a change, the feed carries on with the old topics, and reports its trouble."""
        failures = 0
        while not self._halt.wait(backoff(failures, 5, 60) if failures else TOPICS_SECONDS):
            try:
                with suppress(UnavailableError):
                    self.look()
            except SourceError as error:
                failures, self.trouble = failures + 1, f"it cannot follow the pipeline's topics. {error}"
                log.warning("%s: %s", self._listener.feed.name, self.trouble, extra={"event": "topics_refused"})
            else:
                failures, self.trouble = 0, None


class FeedPublisher:
    """Runs one feed. Its cursor is saved after its events, so a crash loses none, and repeats are dropped."""

    def __init__(self, store: Store, settings: PushSettings, listener: Listener) -> None:
        self._store, self._settings, self._listener = store, settings, listener
        self._feed, self._backlog = listener.feed, listener.backlog
        self._halt = threading.Event()
        self._waiter = Waiter(self._halt, settings.patience)
        self.counts = Counts()
        self._has_queued = False
        self._removals = Removals(store)
        self._all_queued = threading.Event()
        """Set when no more deletes will come."""
        self._all_erased = False
        self._topics = TopicFollower(store, listener, self._halt)
        self._reporter: FeedReporter | None = None
        self._counted = 0
        self._failure: str | None = None
        self._loss: str | None = None
        self._flush_until = 0.0
        self._closing, self._is_closed = threading.Lock(), False

    @property
    def erased(self) -> int:
        return self._removals.erased

    def run(self) -> None:
        """Returns at the limit or after `hang_up`. Whatever ends it, `close` must follow."""
        try:
            with Background(self._halt, patience=0) as helpers, suppress(StoppedError):
                publisher = Publisher(Input(self._store), replace(self._settings, again=False), self._halt)
                self._reporter = self._waiter.persist(
                    lambda: FeedReporter(self._store, self._feed, self._settings.again)
                )
                self.counts = publisher.counts
                out = EventPublisher(publisher, self._reporter.report.salt, self._feed.can_resume)
                self._resume(out, self._reporter, helpers)
                listening = in_background(self._listener.listen)
                for events in self._backlog.batches(self._halt):
                    self._publish(out, events, self._backlog.latest.received)
                self._all_queued.set()
                while not self._all_erased and not self._halt.wait(LOOK_SECONDS):
                    pass
                if not self._halt.is_set() and not self._flush_until:
                    listening.result()
        except Exception as error:
            self._failure = str(error) or repr(error)
            raise

    def hang_up(self) -> None:
        self._flush_until = self._flush_until or time.monotonic() + FLUSH_SECONDS
        self._listener.stop()

    def close(self) -> None:
        """After `hang_up`: waits a little for the backlog to reach Redis, and saves the rest. Raises if that fails."""
        with self._closing:
            if not self._is_closed:
                self._is_closed = True
                self._finish()
        if self._loss:
            raise SourceError(self._loss)

    def _finish(self) -> None:
        try:
            self._halt.wait(self._flush_until - time.monotonic())  # the end of `run` sets it
        finally:  # a second Ctrl-C only cuts the wait short
            self._halt.set()
            self._set_aside()
        if self._has_queued and not self._all_erased:
            log.warning(
                "Some deletes may still wait in Redis. The feed's next start carries them out.",
                extra={"event": "deletes_wait"},
            )
        if self._reporter:
            self._reporter.save(self._backlog.settled.cursor, self.counts.pushed, self._failure, has_ended=True)

    def _resume(self, out: EventPublisher, reporter: FeedReporter, helpers: Background) -> None:
        if self._feed.is_metered and not self._settings.again:
            self._counted = self._waiter.persist(lambda: received_count(self._store, self._feed.name))
        self._listener.start_at(FeedPosition(reporter.report.cursor, self._counted))
        helpers.start(lambda: self._keep_reporting(reporter))
        helpers.start(self._keep_erasing)
        self._waiter.persist(self._topics.look)
        helpers.start(self._topics.run)
        for saved in unsent.take(self._store, self._feed.name):
            log.info(
                "Pushing %d events that %s had saved.", len(saved.events), self._feed.name, extra={"event": "unsent"}
            )
            self._publish(out, saved.events, 0 if self._settings.again else saved.received)
        self._listener.start_at(FeedPosition(reporter.report.cursor, self._counted))
        if self._listener.is_done:
            log.warning(
                "%s has delivered %d posts already. Raise --limit, or add --again.", self._feed.name, self._counted
            )
        elif reporter.report.cursor != Cursor():
            log.info("Resuming %s where it stopped.", self._feed.name, extra={"event": "resuming"})

    def _publish(self, out: EventPublisher, events: list[Event], received: int) -> None:
        if self._feed.is_metered and received > self._counted:  # first, as posts are billed whatever becomes of them
            self._waiter.persist(lambda: save_received_count(self._store, self._feed.name, received))
            self._counted = received
        self._has_queued |= any(event.removes for event in events)
        out.apply(events)

    def _keep_erasing(self) -> None:
        """Carries out the queued deletes every few seconds, until the feed has ended and none is left."""
        waiter = Waiter(self._halt)
        with suppress(StoppedError):
            while not self._all_erased and not self._halt.is_set():
                is_last = self._all_queued.is_set()
                waiter.persist(self._removals.finish, OUTAGE_QUIET_SECONDS)
                self._all_erased = is_last
                self._all_queued.wait(ERASE_SECONDS)

    def _keep_reporting(self, reporter: FeedReporter) -> None:
        while not self._halt.wait(REPORT_SECONDS):
            reporter.save(
                self._backlog.settled.cursor, self.counts.pushed, self._listener.trouble or self._topics.trouble
            )

    def _set_aside(self) -> None:
        events, received = self._backlog.remaining(), self._backlog.latest.received
        uncounted = received - self._counted if self._feed.is_metered else 0
        will_come_again = self._reporter is not None and self._reporter.report.cursor != Cursor()
        if (not events and uncounted <= 0) or will_come_again:
            return
        posts = sum(event.post is not None for event in events)
        held = f"{posts:,} posts and {len(events) - posts:,} deletes from {self._feed.name} did not reach Redis"
        try:
            path = unsent.save(self._store, self._feed.name, unsent.Unsent(events=events, received=received))
        except (OSError, MoodwireError) as error:
            billed = f", and {uncounted:,} billed posts are not counted towards --limit" if uncounted > 0 else ""
            self._loss = f"{held}, and are lost{billed}. Saving them failed: {error}"
            raise SourceError(self._loss) from error
        log.warning(
            "%s. They are saved in %s, and the feed's next start pushes them.", held, path, extra={"event": "saved"}
        )
