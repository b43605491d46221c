"""Runs a feed into a pipeline, and keeps whatever it has received however it is stopped."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace

from moodwire.connection.failures import StoppedError, Waiter
from moodwire.errors import MoodwireError, SourceError
from moodwire.producer.feeds.backlog import Position
from moodwire.producer.feeds.listener import Listener
from moodwire.producer.publish.events import EventPublisher
from moodwire.producer.publish.feed_reporter import FeedReporter
from moodwire.producer.publish.feed_tasks import Erasing, TopicFollower
from moodwire.producer.publish.publisher import Counts, Publisher, PushSettings
from moodwire.store import unsent
from moodwire.store.feeds import Cursor, received_count, save_received_count
from moodwire.store.pipeline import Store
from moodwire.store.pushes import Input
from moodwire.threads import Background, in_background
from moodwire.wire.events import Event

log = logging.getLogger("moodwire")

REPORT_SECONDS = 0.5
LOOK_SECONDS = 0.01
FLUSH_SECONDS = 3.0
"""How long a feed that is told to stop waits for Redis. Docker kills a process ten seconds after telling it."""


class FeedPublisher:
    """The cursor is saved after its events. So a crash loses none, and those that come again are dropped."""

    def __init__(self, store: Store, settings: PushSettings, listener: Listener) -> None:
        self._store, self._settings, self._listener = store, settings, listener
        self._feed, self._backlog = listener.feed, listener.backlog
        self._halt = threading.Event()
        self._waiter = Waiter(self._halt, settings.patience)
        self._publisher: Publisher | None = None
        self._salt, self._has_queued = "", False
        self._erasing = Erasing(store, self._halt)
        self._topics = TopicFollower(store, listener, self._halt)
        self._reporter: FeedReporter | None = None
        self._counted = 0
        self._failure: str | None = None
        self._loss: str | None = None
        self._flush_until = 0.0
        self._closing, self._is_closed = threading.Lock(), False

    @property
    def counts(self) -> Counts:
        return self._publisher.counts if self._publisher else Counts()

    @property
    def erased(self) -> int:
        return self._erasing.erased

    def run(self) -> None:
        """Returns at the limit or after `hang_up`. Whatever ends it, `close` must follow."""
        try:
            with Background(self._halt, patience=0) as helpers, suppress(StoppedError):
                self._publisher = Publisher(Input(self._store), replace(self._settings, again=False), self._halt)
                self._reporter = self._waiter.persist(
                    lambda: FeedReporter(self._store, self._feed, self._settings.again)
                )
                self._resume(self._reporter, helpers)
                listening = in_background(self._listener.listen)
                for events in self._backlog.batches(self._halt):
                    self._publish(events, self._backlog.latest.received)
                self._erasing.all_queued.set()
                while not self._erasing.is_finished and not self._halt.wait(LOOK_SECONDS):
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
        if self._has_queued and not self._erasing.is_finished:
            log.warning(
                "Some deletes may still wait in Redis. The feed's next start carries them out.",
                extra={"event": "deletes_wait"},
            )
        if self._reporter:
            self._reporter.save(self._backlog.settled.cursor, self.counts.pushed, self._failure, has_ended=True)

    def _resume(self, reporter: FeedReporter, helpers: Background) -> None:
        self._salt, self._counted = reporter.salt, self._waiter.persist(self._stored_count)
        self._listener.start_at(Position(reporter.cursor, self._counted))
        helpers.start(lambda: self._keep_reporting(reporter))
        helpers.start(self._erasing.run)
        self._waiter.persist(self._topics.look)
        helpers.start(self._topics.run)
        for saved in unsent.take(self._store, self._feed.name):
            log.info(
                "Pushing %d events that %s had saved.", len(saved.events), self._feed.name, extra={"event": "unsent"}
            )
            self._publish(saved.events, 0 if self._settings.again else saved.received)
        self._listener.start_at(Position(reporter.cursor, self._counted))
        if self._listener.is_done:
            log.warning(
                "%s has delivered %d posts already. Raise --limit, or add --again.", self._feed.name, self._counted
            )
        elif reporter.cursor != Cursor():
            log.info("Resuming %s where it stopped.", self._feed.name, extra={"event": "resuming"})

    def _stored_count(self) -> int:
        if self._settings.again or not self._feed.is_metered:
            return 0
        return received_count(self._store, self._feed.name)

    def _publish(self, events: list[Event], received: int) -> None:
        if self._feed.is_metered and received > self._counted:  # first, as posts are billed whatever becomes of them
            self._waiter.persist(lambda: save_received_count(self._store, self._feed.name, received))
            self._counted = received
        assert self._publisher
        self._has_queued |= any(event.removes for event in events)
        EventPublisher(self._publisher, self._salt, self._feed.can_resume).apply(events)

    def _keep_reporting(self, reporter: FeedReporter) -> None:
        while not self._halt.wait(REPORT_SECONDS):
            reporter.save(
                self._backlog.settled.cursor, self.counts.pushed, self._listener.trouble or self._topics.trouble
            )

    def _set_aside(self) -> None:
        events, received = self._backlog.remaining(), self._backlog.latest.received
        uncounted = received - self._counted if self._feed.is_metered else 0
        will_come_again = self._reporter is not None and self._reporter.cursor != Cursor()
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
